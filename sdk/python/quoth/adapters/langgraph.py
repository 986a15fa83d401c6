"""Long-term memory for LangGraph: middleware for `create_agent`, and two runnables for a graph of your own."""

import hashlib
import threading
import time
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from typing import Any, Unpack

from quoth import chat
from quoth._extras import needs_extra
from quoth.adapters._loop import Loop, OnError, Scopes, scope_names
from quoth.aio import AsyncMemory, _off_loop
from quoth.memory import Memory
from quoth.types import RecordFields

with needs_extra("langgraph", "the LangGraph adapter"):
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
    from langchain_core.messages import BaseMessage, HumanMessage, convert_to_messages
    from langchain_core.runnables import Runnable, RunnableLambda
    from langgraph.config import get_config
    from langgraph.runtime import Runtime, get_runtime

_MOST_TURNS = 1000
_FRESH_SECONDS = 300  # A turn that waited for someone's approval must not show what was deleted meanwhile.


class QuothMiddleware(AgentMiddleware[AgentState[Any], Any]):
    """Recalls before a turn's first model call, and stores the turn when the agent ends.

    `scope` may be a function of the run's Runtime, to choose it by user. The fields go on each record, where
    `session` is the thread's id unless given. A QuothError ends the run, unless there is an `on_error` to take it.
    """

    recall: Runnable[Any, list[BaseMessage]]
    """Messages in, messages with the block out. Inside a node, call `recall | model` in place of the model."""
    remember: Runnable[Any, None]
    """A node that stores the last turn of the state's "messages"."""

    def __init__(
        self,
        memory: Memory | AsyncMemory,
        scope: Scopes | Callable[[Runtime[Any]], Scopes],
        *,
        budget: int | None = None,
        on_error: OnError | None = None,
        **fields: Unpack[RecordFields],
    ) -> None:
        self._loop, self._scope, self._blocks = Loop(memory, budget, on_error, fields), scope, _Blocks()
        self.recall = RunnableLambda(self._recall, self._arecall, name="quoth_recall")
        self.remember = RunnableLambda(self._remember, self._aremember, name="quoth_remember")

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(request.override(messages=self._recall(request.messages)))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(request.override(messages=await self._arecall(request.messages)))

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        self._remember(state)

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await self._aremember(state)

    def _recall(self, given: Any) -> list[Any]:
        """The block opens a copy of the user's latest message, so a provider's cache of earlier ones still serves."""
        messages, scopes = convert_to_messages(given), self._scopes()
        at = max((n for n, message in enumerate(messages) if isinstance(message, HumanMessage)), default=None)
        if at is None:
            return messages
        asked = messages[at]
        turn = scopes, asked.id, chat.query(messages)
        if asked is messages[-1] or (block := self._blocks.get(turn)) is None:
            self._blocks.put(turn, block := self._loop.recall(scopes, messages))
        if not block:
            return messages
        said = asked.content
        content = f"{block}\n\n{said}" if isinstance(said, str) else [{"type": "text", "text": block}, *said]
        return [*messages[:at], asked.model_copy(update={"content": content}), *messages[at + 1 :]]

    async def _arecall(self, given: Any) -> list[Any]:
        return await _off_loop(lambda: self._recall(given))

    def _remember(self, state: Any) -> None:
        messages = convert_to_messages(state["messages"] if isinstance(state, Mapping) else state.messages)
        # SummarizationMiddleware writes its summary as the user's.
        said = [message for message in messages if message.additional_kwargs.get("lc_source") != "summarization"]
        thread = get_config().get("configurable", {}).get("thread_id")
        session = str(thread) if thread is not None else _first_id(said)
        self._loop.remember(self._scopes(), list(map(_versioned, said)), {"session": session, "source": "langgraph"})

    async def _aremember(self, state: Any) -> None:
        await _off_loop(lambda: self._remember(state))

    def _scopes(self) -> tuple[str, ...]:
        return scope_names(self._scope(get_runtime()) if callable(self._scope) else self._scope)


class _Blocks:
    """The blocks of the turns under way. They are kept out of the graph's state, which is saved and streamed."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[float, str]] = {}
        self._lock = threading.Lock()

    def get(self, turn: Hashable) -> str | None:
        since, block = self._kept.get(turn, (0.0, None))
        return block if time.monotonic() - since < _FRESH_SECONDS else None

    def put(self, turn: Hashable, block: str) -> None:
        with self._lock:
            self._kept.pop(turn, None)
            self._kept[turn] = time.monotonic(), block
            if len(self._kept) > _MOST_TURNS:
                del self._kept[next(iter(self._kept))]


def _first_id(messages: Sequence[BaseMessage]) -> str | None:
    """Without a thread, a conversation is known by the user's first message."""
    return next((message.id for message in messages if isinstance(message, HumanMessage)), None)


def _versioned(message: BaseMessage) -> BaseMessage:
    """A replay stores nothing twice. An edited message keeps its id in LangGraph, but needs a new one in Quoth."""
    if not message.id:
        return message
    digest = hashlib.sha256(message.text.encode(errors="replace")).hexdigest()[:12]
    return message.model_copy(update={"id": f"{message.id}:{digest}"})
