"""The interface of a language model whose answer is held to a JSON schema, and the loading of one."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from quoth_server.domain.errors import Reason, ServiceError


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


async def load_language_model(spec: LanguageSpec, device: str) -> LanguageModel:
    if spec.url:
        from quoth_server.models.chat_endpoint import ChatEndpoint

        return ChatEndpoint(spec)
    from quoth_server.models.llama import LocalModel

    return await asyncio.to_thread(LocalModel, Path(spec.name).expanduser(), device)
