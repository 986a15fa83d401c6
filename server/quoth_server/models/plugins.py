"""Calling users' plug-ins, whose protocols are in `quoth.plugins`. Whatever one raises or returns is checked here."""

import asyncio
import json
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

import numpy as np

from quoth import plugins
from quoth.types import Record
from quoth_server.domain import limits, times
from quoth_server.domain.errors import ServiceError
from quoth_server.domain.records import Role, StoredRecord
from quoth_server.models.interface import Floats, RuntimeInfo, unavailable_error

T = TypeVar("T")

PLUGIN_PREFIX = "plugin:"
"""The start of the name under which the database knows a plug-in."""

# The protocol that a plug-in must meet for each field of `Plugins`.
_PROTOCOLS: dict[str, type] = {
    "embedder": plugins.Embedder,
    "scorer": plugins.ImportanceScorer,
    "extractor": plugins.Extractor,
    "summariser": plugins.Summariser,
}


@dataclass(frozen=True, slots=True)
class Plugins:
    """The plug-in for each job, if there is one. One object may have several jobs."""

    embedder: plugins.Embedder | None = None
    scorer: plugins.ImportanceScorer | None = None
    extractor: plugins.Extractor | None = None
    summariser: plugins.Summariser | None = None

    @classmethod
    def from_objects(cls, objects: Sequence[object]) -> "Plugins":
        """Give each object the jobs that it has methods for. Raise ValueError if it has none, or if two share a job."""
        by_job: dict[str, Any] = {}
        for plugin in objects:
            jobs = [job for job, protocol in _PROTOCOLS.items() if isinstance(plugin, protocol)]
            if not jobs:
                methods = "embed (and a name), score_importance, extract or summarise"
                raise ValueError(f"{cls.name_of(plugin)} has none of the methods {methods}")
            if taken := by_job.keys() & jobs:
                raise ValueError(f"two plug-ins would be the {min(taken)}; keep one")
            by_job |= dict.fromkeys(jobs, plugin)
        return cls(**by_job)

    @staticmethod
    def name_of(plugin: object) -> str:
        """Return the name under which a plug-in is stored and shown, or an empty string for None."""
        if plugin is None:
            return ""
        name = getattr(plugin, "name", None) or getattr(plugin, "__name__", type(plugin).__name__)
        return PLUGIN_PREFIX + str(name)

    async def score_importance(self, records: Sequence[StoredRecord]) -> list[float]:
        """Return each record's importance from 0 to 1, according to the scorer, which must be set."""

        def call(scorer: Any) -> list[float]:
            scores = [float(score) for score in scorer.score_importance(_to_sdk_records(records))]
            if len(scores) != len(records) or not all(0 <= score <= 1 for score in scores):
                raise _bad_result_error(scorer, "a number from 0 to 1 a record")
            return scores

        return await asyncio.to_thread(_call_guarded, self.scorer, call)

    def extract(self, record: StoredRecord) -> list[plugins.Statement]:
        """Return the statements that the extractor finds in a record, or none if there is no extractor. This blocks."""
        if not self.extractor:
            return []

        def call(extractor: Any) -> list[plugins.Statement]:
            statements = list(extractor.extract(_to_sdk_record(record)))
            for statement in statements:
                if not statement.quote.strip() or statement.quote not in record.text:
                    raise _bad_result_error(extractor, "quotes that are in the record")
                texts = [statement.predicate, statement.value]
                if statement.subject:
                    texts.append(statement.subject)
                if not all(map(_is_storable, texts)):
                    raise _bad_result_error(extractor, "a predicate and a value of up to 4,000 characters")
            return statements

        return _call_guarded(self.extractor, call)

    async def summarise(self, records: Sequence[StoredRecord]) -> list[tuple[str, list[int]]]:
        """Return the sentences of the summariser, which must be set, each with the positions of the records cited."""

        def call(summariser: Any) -> list[tuple[str, list[int]]]:
            sentences = [(text, sorted(set(cited))) for text, cited in summariser.summarise(_to_sdk_records(records))]
            for text, cited in sentences:
                cites_records = all(type(position) is int and 0 <= position < len(records) for position in cited)
                if not (_is_storable(text) and cited and cites_records):
                    raise _bad_result_error(summariser, "sentences that each cite some of the records")
            return sentences

        return await asyncio.to_thread(_call_guarded, self.summariser, call)


class PluginEmbedder:
    """An embedder that is a user's plug-in."""

    runtime_info = RuntimeInfo(runtime="plugin", device="unknown", precision="", workers=1, batch_bytes=16_000)

    def __init__(self, plugin: plugins.Embedder) -> None:
        self._plugin = plugin

    def embed(self, texts: Sequence[str], *, query: bool) -> Floats:
        """Return the plug-in's vector for each text."""

        def call(embedder: Any) -> Floats:
            vectors = np.asarray(embedder.embed(list(texts), query), np.float32)
            if vectors.ndim != 2 or len(vectors) != len(texts):
                raise _bad_result_error(embedder, "one vector a text")
            return vectors

        return _call_guarded(self._plugin, call)

    def close(self) -> None:
        """Do nothing, since the plug-in is its owner's to close."""


def _to_sdk_records(records: Sequence[StoredRecord]) -> list[Record]:
    return [_to_sdk_record(record) for record in records]


def _to_sdk_record(record: StoredRecord) -> Record:
    """Convert a stored record to the public type that plug-ins are given."""
    role: Any = Role(record.role).name.lower() if record.role else None
    return Record(
        record.text,
        speaker=record.speaker or None,
        role=role,
        session=record.session or None,
        time=datetime.fromisoformat(times.to_rfc3339(record.time, record.utc_offset)),
        source=record.source or None,
        external_id=record.external_id or None,
        kind=record.kind or None,
        tags=list(record.tags),
        importance=record.importance,
        metadata=json.loads(record.metadata_json or "{}"),
    )


def _is_storable(text: str) -> bool:
    """Return whether a text is not blank, not too long and free of NUL. Raise if it cannot be encoded as UTF-8."""
    return bool(text.strip().encode()) and len(text) <= limits.VALUE_CHARACTERS and "\0" not in text


def _bad_result_error(plugin: object, expected: str) -> ServiceError:
    return unavailable_error(f"{Plugins.name_of(plugin)} must return {expected}")


def _call_guarded(plugin: object, call: Callable[[Any], T]) -> T:
    """Return `call(plugin)`, and turn any exception into an error that says where it was raised.

    The exception's message is left out, since it may quote a record.
    """
    try:
        return call(plugin)
    except ServiceError:
        raise
    except Exception as error:  # It is someone else's code, which may raise anything.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        message = f"{Plugins.name_of(plugin)} failed with {type(error).__name__} at {frame.filename}:{frame.lineno}"
        raise unavailable_error(message) from error
