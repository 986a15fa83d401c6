"""What the database knows about an embedder.

Calls to language models.
"""

import hashlib
import json
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class ModelSpec:
    name: str
    """A hub name, a folder, or the model's name at the endpoint."""
    query_prefix: str = ""
    document_prefix: str = ""
    url: str = ""
    """An OpenAI-compatible endpoint, if the model does not run in this process."""

    @property
    def fingerprint(self) -> str:
        """Equal for specs whose vectors can be mixed. Where and how precisely a model runs is no part of it."""
        return hashlib.sha256(json.dumps([self.name, self.query_prefix, self.document_prefix]).encode()).hexdigest()

    def __str__(self) -> str:
        prefixes = (self.query_prefix, self.document_prefix)
        return f"{self.name} (prefixes {prefixes[0]!r} and {prefixes[1]!r})" if any(prefixes) else self.name


@dataclass(frozen=True, slots=True)
class StoredModel:
    id: int
    spec: ModelSpec
    probe: bytes
    """The vector of a fixed sentence, which gives away other weights or pooling under the same name."""


WRITER, REVIEWER, PLANNER, SUMMARISER = ROLES = ("writer", "reviewer", "planner", "summariser")


class CallState(IntEnum):
    STARTED = 1
    ANSWERED = 2
    FAILED = 3
    UNKNOWN = 4


class ModelCall(NamedTuple):
    id: str
    role: str
    model: str
    job_id: str
    started: int
    state: int = CallState.STARTED
    prompt_tokens: int = 0
    completion_tokens: int = 0
