"""Users' own code, as `quoth.plugins` describes it. Whatever it raises or returns is checked here."""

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
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.records import Role, StoredRecord
from quoth_server.models.interface import Floats, RuntimeInfo

T = TypeVar("T")

PREFIX = "plugin:"
"""Of the name by which the database knows a plug-in's vectors."""

_PARTS: dict[str, type] = {
    "embedder": plugins.Embedder,
    "scorer": plugins.ImportanceScorer,
    "extractor": plugins.Extractor,
    "summariser": plugins.Summariser,
}


@dataclass(frozen=True, slots=True)
class Plugins:
    embedder: plugins.Embedder | None = None
    scorer: plugins.ImportanceScorer | None = None
    extractor: plugins.Extractor | None = None
    summariser: plugins.Summariser | None = None

    @classmethod
    def of(cls, given: Sequence[object]) -> "Plugins":
        """Raises ValueError."""
        parts: dict[str, Any] = {}
        for one in given:
            if not (own := [part for part, protocol in _PARTS.items() if isinstance(one, protocol)]):
                wanted = "embed (and a name), score_importance, extract or summarise"
                raise ValueError(f"{cls.name_of(one)} has none of the methods {wanted}")
            if taken := parts.keys() & own:
                raise ValueError(f"two plug-ins would be the {min(taken)}; keep one")
            parts |= dict.fromkeys(own, one)
        return cls(**parts)

    @staticmethod
    def name_of(plugin: object) -> str:
        if plugin is None:
            return ""
        return PREFIX + str(getattr(plugin, "name", None) or getattr(plugin, "__name__", type(plugin).__name__))

    async def score(self, records: Sequence[StoredRecord]) -> list[float]:
        def run(scorer: Any) -> list[float]:
            scores = list(map(float, scorer.score_importance(list(map(_public, records)))))
            _expect(
                scorer,
                len(scores) == len(records) and all(0 <= s <= 1 for s in scores),
                "a number from 0 to 1 a record",
            )
            return scores

        return await asyncio.to_thread(_guarded, self.scorer, run)

    def extract(self, record: StoredRecord) -> list[plugins.Statement]:
        """Blocks."""

        def run(extractor: Any) -> list[plugins.Statement]:
            found = list(extractor.extract(_public(record)))
            for one in found:
                _expect(extractor, one.quote.strip() and one.quote in record.text, "quotes that are in the record")
                said = (one.predicate, one.value, one.subject or "-")
                _expect(extractor, all(map(_is_text, said)), "a predicate and a value of up to 4,000 characters")
            return found

        return _guarded(self.extractor, run) if self.extractor else []

    async def summarise(self, records: Sequence[StoredRecord]) -> list[tuple[str, list[int]]]:
        def run(summariser: Any) -> list[tuple[str, list[int]]]:
            said = [(text, sorted(set(own))) for text, own in summariser.summarise(list(map(_public, records)))]
            for text, own in said:
                cites = own and all(type(place) is int and place in range(len(records)) for place in own)
                _expect(summariser, _is_text(text) and cites, "sentences that each cite some of the records")
            return said

        return await asyncio.to_thread(_guarded, self.summariser, run)


class PluginEmbedder:
    placement = RuntimeInfo("plugin", "unknown", "", workers=1, batch_bytes=16_000)

    def __init__(self, plugin: plugins.Embedder) -> None:
        self._plugin = plugin

    def embed(self, texts: Sequence[str], *, query: bool) -> Floats:
        def run(embedder: Any) -> Floats:
            vectors = np.asarray(embedder.embed(list(texts), query), np.float32)
            _expect(embedder, vectors.ndim == 2 and len(vectors) == len(texts), "one vector a text")
            return vectors

        return _guarded(self._plugin, run)

    def close(self) -> None:
        """The plug-in is its owner's to close."""


def _public(record: StoredRecord) -> Record:
    labels = {name: getattr(record, name) or None for name in ("speaker", "session", "source", "external_id", "kind")}
    role: Any = Role(record.role).name.lower() if record.role else None
    return Record(
        record.text,
        role=role,
        time=datetime.fromisoformat(times.text(record.time, record.utc_offset)),
        tags=list(record.tags),
        importance=record.importance,
        metadata=json.loads(record.metadata_json or "{}"),
        **labels,
    )


def _is_text(text: str) -> bool:
    return bool(text.strip().encode()) and len(text) <= limits.VALUE_CHARACTERS and "\0" not in text


def _expect(plugin: object, met: object, what: str) -> None:
    if not met:
        raise ServiceError(Reason.MODEL_UNAVAILABLE, f"{Plugins.name_of(plugin)} must return {what}")


def _guarded(plugin: object, run: Callable[[Any], T]) -> T:
    try:
        return run(plugin)
    except ServiceError:
        raise
    except Exception as error:  # It is someone else's code. Its message is left out, since that may quote a record.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        message = f"{Plugins.name_of(plugin)} failed with {type(error).__name__} at {frame.filename}:{frame.lineno}"
        raise ServiceError(Reason.MODEL_UNAVAILABLE, message) from error
