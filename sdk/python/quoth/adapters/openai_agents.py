"""Long-term memory for the OpenAI Agents SDK.

The turn is stored from the run's result rather than by a hook, because `on_agent_end` fires before the output
guardrails have passed the reply.
"""

from typing import Any, Unpack

from quoth._convert.fields import new_id
from quoth._extras import needs_extra
from quoth.adapters._loop import Loop, OnError, Scopes, scope_names
from quoth.aio import AsyncMemory, _off_loop
from quoth.errors import invalid
from quoth.memory import Memory
from quoth.types import Ack, RecordFields

with needs_extra("openai-agents", "the OpenAI Agents adapter"):
    from agents import Agent, ItemHelpers, MessageOutputItem, RunResult, RunResultStreaming
    from agents.run import CallModelData, ModelInputData


class QuothTurn:
    """The memory of one run at a time. Give `recall` to its RunConfig, and its result to `remember`.

    The fields go on each record. A QuothError is raised, unless there is an `on_error` to take it.
    """

    def __init__(
        self,
        memory: Memory | AsyncMemory,
        scope: Scopes,
        *,
        budget: int | None = None,
        on_error: OnError | None = None,
        **fields: Unpack[RecordFields],
    ) -> None:
        self._loop, self._scopes = Loop(memory, budget, on_error, fields), scope_names(scope)
        self._first_agent: Agent[Any] | None = None
        self._id, self._block, self._asked = new_id(), "", list[Any]()

    async def recall(self, data: CallModelData[Any]) -> ModelInputData:
        """A `call_model_input_filter`. Later steps, handoffs and agents used as tools get the first step's block.

        It goes in the instructions, since input items stay in a conversation that OpenAI's servers keep.
        """
        items, instructions = data.model_data.input, data.model_data.instructions
        if self._first_agent is None or (data.agent is self._first_agent and items and _is_users(items[-1])):
            asked = _up_to_user(items) or self._asked  # A resumed run may send the server only what is new.
            self._block = await _off_loop(lambda: self._loop.recall(self._scopes, asked))
            self._first_agent, self._id, self._asked = data.agent, new_id(), asked
        return ModelInputData(items, "\n\n".join(filter(None, (instructions, self._block))) or instructions)

    async def remember(self, result: RunResult | RunResultStreaming) -> list[Ack]:
        """Store the user's message and the agents' replies. A run that was paused or stopped stores nothing."""
        return await _off_loop(lambda: self.remember_sync(result))

    def remember_sync(self, result: RunResult | RunResultStreaming) -> list[Ack]:
        """`remember`, for the result of `Runner.run_sync`."""
        if isinstance(result, RunResultStreaming) and not result.is_complete:
            raise invalid("the run is still streaming; read stream_events() to its end, then remember it")
        self._first_agent = None
        # A streamed run can have its output before a slower input guardrail has refused it.
        refused = any(check.output.tripwire_triggered for check in result.input_guardrail_results)
        if refused or result.final_output is None:
            return []
        # A handoff's filter can rewrite the result's input, so what the first model call saw comes first.
        asked = self._asked or _up_to_user(ItemHelpers.input_to_new_input_list(result.input))
        replies = [item.raw_item for item in result.new_items if isinstance(item, MessageOutputItem)]
        defaults: RecordFields = {"external_id": self._id, "session": self._id, "source": "openai-agents"}
        return self._loop.remember(self._scopes, [*asked, *replies], defaults)


def _is_users(item: Any) -> bool:
    return bool(item.get("role") == "user")


def _up_to_user(items: list[Any]) -> list[Any]:
    """A resumed run's input also holds what the agent said before the pause, which its result lists again."""
    return items[: max((n + 1 for n, item in enumerate(items) if _is_users(item)), default=0)]
