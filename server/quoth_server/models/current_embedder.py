"""The embedder that the database names, kept loaded, and replaced when a reindex names another."""

import asyncio
import logging
import shlex
from collections.abc import Collection
from dataclasses import dataclass

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.models import ModelSpec, StoredModel
from quoth_server.domain.scopes import Scope
from quoth_server.models.embedder_pool import EmbedderPool
from quoth_server.models.loader import DEFAULT_EMBEDDER, RuntimeOptions, load_embedder, specify
from quoth_server.models.plugins import PREFIX
from quoth_server.models.usage_meter import UsageMeter
from quoth_server.store import vectors
from quoth_server.store.database import Database

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class LoadedEmbedder:
    model_id: int
    encoder: EmbedderPool
    meter: UsageMeter

    def count(self, scope: Scope, texts: Collection[str]) -> None:
        """Note that these are embedded for a scope."""
        self.meter.add(self.encoder.spec.name, scope, texts)


class CurrentEmbedder:
    def __init__(self, database: Database, host: RuntimeOptions, loaded: LoadedEmbedder) -> None:
        self._database, self._host, self.meter = database, host, loaded.meter
        self.loaded = loaded
        """The model last used, which a reindex may have replaced since."""
        self._loading = asyncio.Lock()

    @classmethod
    async def open(
        cls, database: Database, wanted: ModelSpec | None, host: RuntimeOptions, meter: UsageMeter
    ) -> "CurrentEmbedder":
        """Load `wanted`, which must be the database's model; if None, load whichever that is."""
        stored = await vectors.active_model(database)
        spec = wanted or (stored.spec if stored else ModelSpec(DEFAULT_EMBEDDER))
        if stored and stored.spec.fingerprint != spec.fingerprint:
            raise _mismatch(database, stored, spec)
        encoder = await load_encoder(spec, host)
        stored = stored or await vectors.adopt_model(database, spec, encoder.probe)
        return cls(database, host, _checked(database, stored, encoder, meter))

    async def current(self, model_id: int | None = None) -> LoadedEmbedder:
        """The database's model. Pass a scope's `model_id` to skip asking the database when nothing has changed."""
        if model_id != self.loaded.model_id:
            async with self._loading:
                stored = await vectors.active_model(self._database)
                if stored and stored.id != self.loaded.model_id:
                    log.info("A reindex changed the embedder to %s; loading it", stored.spec)
                    # The old encoder is left to its last users. Its threads end when it is collected.
                    encoder = await load_encoder(stored.spec, self._host)
                    self.loaded = _checked(self._database, stored, encoder, self.meter)
        return self.loaded

    def close(self) -> None:
        self.loaded.encoder.close()


async def load_encoder(spec: ModelSpec, host: RuntimeOptions) -> EmbedderPool:
    return await asyncio.to_thread(lambda: EmbedderPool(load_embedder(spec, host), spec))


def _checked(database: Database, stored: StoredModel, encoder: EmbedderPool, meter: UsageMeter) -> LoadedEmbedder:
    if stored.spec.fingerprint != encoder.spec.fingerprint or not encoder.agrees_with(stored.probe):
        encoder.close()
        raise _mismatch(database, stored, encoder.spec)
    return LoadedEmbedder(stored.id, encoder, meter)


def _mismatch(database: Database, stored: StoredModel, wanted: ModelSpec) -> ServiceError:
    named = ["--plugin", "MODULE:OBJECT"] if wanted.name.startswith(PREFIX) else ["--embedder", wanted.name]
    command = ["quoth", "reindex", *named]
    if wanted.url:
        command += ["--embedder-url", wanted.url]
    if wanted != specify(wanted.name, None, None, wanted.url):
        command += ["--query-prefix", wanted.query_prefix, "--document-prefix", wanted.document_prefix]
    if database.file:
        command += ["--data", str(database.file.parent)]
    if stored.spec.fingerprint == wanted.fingerprint:
        problem = f"{wanted} no longer gives the vectors that this data was indexed with; restore that model"
    else:
        problem = f"this data was indexed with {stored.spec}, not {wanted}; leave the embedder unset to keep it"
    return ServiceError(Reason.MODEL_MISMATCH, f"{problem}, or run: {shlex.join(command)}")
