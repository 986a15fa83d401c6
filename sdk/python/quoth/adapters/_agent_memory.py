"""What the adapters share: fetching the context before an agent's turn, and storing the turn afterwards."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from quoth import chat
from quoth._convert.fields import as_list, check_keywords
from quoth.adapters._outages import OUTAGE_ERRORS, guard_for
from quoth.aio import AsyncMemory
from quoth.errors import QuothError, invalid
from quoth.memory import Memory
from quoth.types import Ack, RecordFields

Scopes = str | Sequence[str]
"""The name of one scope, or of several. All are recalled from, and the first is written to."""

OnError = Callable[[QuothError], object]
"""A function that takes an error in place of its being raised, so that the agent goes on without its memory."""


class AgentMemory:
    """A Memory together with an adapter's options.

    Its methods block. An async framework awaits them on a thread, as AsyncMemory does with those of a Memory.
    """

    def __init__(
        self,
        memory: Memory | AsyncMemory,
        *,
        budget: int | None,
        on_error: OnError | None,
        raise_on_outage: bool,
        outbox: str | os.PathLike[str] | None,
        keep_secrets: bool,
        fields: RecordFields,
    ) -> None:
        if not isinstance(memory, Memory | AsyncMemory):
            raise invalid(f"memory must be a Memory or an AsyncMemory, not {type(memory).__name__}")
        check_keywords(fields, RecordFields)

        self._memory = memory
        self._budget = budget
        self._on_error = on_error
        self._raise_on_outage = raise_on_outage
        self._outbox_path = None if outbox is None else Path(outbox).expanduser()
        self._keep_secrets = keep_secrets
        self._fields = fields

    def recall(self, scopes: Sequence[str], messages: Sequence[chat.Message]) -> str:
        """Return the memory block for a conversation, or an empty one in an outage or if `on_error` took an error."""
        with self._handling_errors(), self._calling() as memory:
            sent = messages if self._keep_secrets else chat.masked_recent_messages(messages)
            return memory.prepare_context(sent, self._budget, scopes=scopes)
        return ""

    def remember(self, scopes: Sequence[str], messages: Sequence[chat.Message], defaults: RecordFields) -> list[Ack]:
        """Store the last turn in the first scope, and return its acks, or none if it was queued or an error was taken.

        `defaults` are the adapter's own fields for each record, which the user's fields override.
        """
        fields = defaults | self._fields
        with self._handling_errors():
            records = chat.last_turn(messages, keep_secrets=self._keep_secrets, **fields)
            if self._raise_on_outage:
                return self._blocking_memory.scope(scopes[0])._store_turn(records)
            return guard_for(self._blocking_memory, self._outbox_path).store(scopes[0], records)
        return []

    def _calling(self) -> contextlib.AbstractContextManager[Memory]:
        """Return the context of one call. Unless an outage is to be raised, its client gives up soon."""
        if self._raise_on_outage:
            return contextlib.nullcontext(self._blocking_memory)
        return guard_for(self._blocking_memory, self._outbox_path).calling()

    @property
    def _blocking_memory(self) -> Memory:
        """The Memory to call. It is looked up each time, since an AsyncMemory may be opened after it is given here."""
        return self._memory if isinstance(self._memory, Memory) else self._memory._blocking

    @contextlib.contextmanager
    def _handling_errors(self) -> Iterator[None]:
        """Give a QuothError from the block to `on_error` if there is one. Otherwise raise it, unless an outage."""
        try:
            yield
        except QuothError as error:
            if self._on_error is not None:
                self._on_error(error)
            elif self._raise_on_outage or not isinstance(error, OUTAGE_ERRORS):
                raise


def scope_names(scopes: Scopes) -> tuple[str, ...]:
    """Return a run's scopes as a tuple, or raise InvalidRequestError if any name is missing.

    There is no default, because a missing user id must not send that user's words to some shared scope.
    """
    names = as_list(scopes) if isinstance(scopes, str | Sequence) else []
    if not names or not all(name and isinstance(name, str) for name in names):
        raise invalid(f"the scope of this run is {scopes!r}; give a name, or a list of names")
    return tuple(names)
