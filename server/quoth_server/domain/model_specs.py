"""What the database keeps about models: which embedder made its vectors, and each call to a language model."""

import hashlib
import json
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

# The roles that a language model can be given.
WRITER_ROLE = "writer"
REVIEWER_ROLE = "reviewer"
PLANNER_ROLE = "planner"
SUMMARISER_ROLE = "summariser"
LLM_ROLES = (WRITER_ROLE, REVIEWER_ROLE, PLANNER_ROLE, SUMMARISER_ROLE)


@dataclass(frozen=True, slots=True)
class EmbedderSpec:
    """Which embedder to use, and the prefixes to give it."""

    name: str
    """A hub name, a folder, or the model's name at the endpoint."""
    query_prefix: str = ""
    document_prefix: str = ""
    url: str = ""
    """An OpenAI-compatible endpoint, if the model does not run in this process."""

    @property
    def fingerprint(self) -> str:
        """A hash that is equal for specs whose vectors can be mixed.

        Where the model runs, and at what numeric precision, are no part of it.
        """
        identity = json.dumps([self.name, self.query_prefix, self.document_prefix])
        return hashlib.sha256(identity.encode()).hexdigest()

    def __str__(self) -> str:
        if self.query_prefix or self.document_prefix:
            return f"{self.name} (prefixes {self.query_prefix!r} and {self.document_prefix!r})"
        return self.name


@dataclass(frozen=True, slots=True)
class StoredEmbedder:
    """An embedder that the database has registered."""

    id: int
    spec: EmbedderSpec
    probe: bytes
    """The vector of a fixed sentence, which reveals a change of weights or pooling under the same name."""


class ModelCallState(IntEnum):
    """How a call to a language model ended, if it has."""

    STARTED = 1
    ANSWERED = 2
    FAILED = 3
    """It was refused, or its answer could not be used."""
    UNKNOWN = 4
    """It was sent and no answer came, so it may have been paid for."""


class ModelCall(NamedTuple):
    """One entry in the log of calls to language models."""

    id: str
    role: str
    model: str
    job_id: str
    started: int
    state: int = ModelCallState.STARTED
    prompt_tokens: int = 0
    completion_tokens: int = 0
