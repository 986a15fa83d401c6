"""What a runtime provides. Its methods block, and several threads call them at once.

How many processors this process may use, which in a container can be fewer than the machine has.

The interface of a language model whose answer is held to a JSON schema, and the loading of one.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from quoth_server.domain.errors import Reason, ServiceError

Floats = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class RuntimeInfo:
    """Where a model runs, and how it is best fed there."""

    runtime: str
    device: str
    precision: str
    workers: int
    """How many bulk batches may run at once."""
    batch_bytes: int
    """The size of a bulk batch, padding included."""


class Embedder(Protocol):
    placement: RuntimeInfo

    def embed(self, texts: Sequence[str], *, query: bool) -> Floats:
        """One row a text, of any length. Prefixes are already in place."""

    def close(self) -> None: ...


class CrossEncoder(Protocol):
    def score(self, query: str, texts: Sequence[str]) -> Floats:
        """Higher is more relevant, on any scale."""


CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Prompt(NamedTuple):
    instructions: str
    data: str
    """Users' text, as JSON, so that none of it can pass for an instruction's framing."""
    schema: Mapping[str, Any]
    most_tokens: int
    examples: Sequence[tuple[str, str]] = ()
    """Data, and the right answer to it."""

    @property
    def messages(self) -> list[Any]:
        shown = (turn for example in self.examples for turn in zip(("user", "assistant"), example, strict=True))
        turns = (("system", self.instructions), *shown, ("user", self.data))
        return [{"role": role, "content": content} for role, content in turns]


class Reply(NamedTuple):
    text: str
    prompt_tokens: int
    completion_tokens: int


class NoAnswer(ServiceError):
    """The request went out and nothing came back, so it may have been carried out and paid for."""

    def __init__(self, message: str) -> None:
        super().__init__(Reason.MODEL_UNAVAILABLE, message)


class LanguageModel(Protocol):
    name: str
    paid: bool
    """Whether repeating a call may cost money."""

    async def complete(self, prompt: Prompt) -> Reply: ...

    async def close(self) -> None: ...


class LanguageSpec(NamedTuple):
    name: str
    """A GGUF file, or a model's name at `url`."""
    url: str
    key: str
    timeout: float

    @classmethod
    def parse(cls, setting: str, url: str, key: str, timeout: float) -> "LanguageSpec":
        """The key goes only to `url`, and never to an endpoint that the setting itself names."""
        if named := re.fullmatch(r"(.+?)@(https?://.+)", setting):
            return cls(named[1], named[2], key if named[2].rstrip("/") == url.rstrip("/") else "", timeout)
        return cls(setting, "" if setting.lower().endswith(".gguf") else url, key, timeout)
