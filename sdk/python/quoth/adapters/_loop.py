"""The two calls of the agent loop, with an adapter's options."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from quoth import chat
from quoth._convert.fields import as_list, check_keywords
from quoth.aio import AsyncMemory
from quoth.errors import QuothError, invalid
from quoth.memory import Memory
from quoth.types import Ack, RecordFields

Scopes = str | Sequence[str]
"""All are recalled from, and the first is written to."""

OnError = Callable[[QuothError], object]


class Loop:
    """Its methods block. An async host awaits them through `aio._off_loop`, as AsyncMemory does."""

    def __init__(
        self, memory: Memory | AsyncMemory, budget: int | None, on_error: OnError | None, fields: RecordFields
    ) -> None:
        if not isinstance(memory, Memory | AsyncMemory):
            raise invalid(f"memory must be a Memory or an AsyncMemory, not {type(memory).__name__}")
        check_keywords(fields, RecordFields)
        self._given, self._budget, self._on_error, self._fields = memory, budget, on_error, fields

    def recall(self, scopes: Sequence[str], messages: Sequence[chat.Message]) -> str:
        with self._reporting():
            return self._memory.prepare_context(messages, self._budget, scopes=scopes)
        return ""

    def remember(self, scopes: Sequence[str], messages: Sequence[chat.Message], defaults: RecordFields) -> list[Ack]:
        with self._reporting():
            return self._memory.scope(scopes[0]).remember_turn(messages, **(defaults | self._fields))
        return []

    @property
    def _memory(self) -> Memory:
        return self._given if isinstance(self._given, Memory) else self._given._blocking

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except QuothError as error:
            if self._on_error is None:
                raise
            self._on_error(error)


def scope_names(scopes: Scopes) -> tuple[str, ...]:
    """A user's id that is missing must not send their words to some shared scope."""
    names = as_list(scopes) if isinstance(scopes, str | Sequence) else []
    if not names or not all(name and isinstance(name, str) for name in names):
        raise invalid(f"the scope of this run is {scopes!r}; give a name, or a list of names")
    return tuple(names)
