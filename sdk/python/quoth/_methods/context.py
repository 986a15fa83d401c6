"""The methods of a Scope that give a model what it must know before it replies."""

from collections.abc import Iterable
from typing import Unpack

from quoth import chat
from quoth._convert.context import decode_instruction
from quoth._methods.base import ScopeBase
from quoth._transport.context import fetch_context
from quoth.types import ContextOptions, Instruction, Pack
from quoth.v1 import memory_service_pb2 as pb


class ContextMethods(ScopeBase):
    """The methods of a Scope that fetch a conversation's context, and list and dismiss standing instructions."""

    def context(
        self, messages: Iterable[chat.Message] = (), budget: int | None = None, **options: Unpack[ContextOptions]
    ) -> Pack:
        """Return what a model must know before it replies to a conversation, within `budget` tokens, 800 by default.

        That is the user's standing instructions and the pinned records, the constraints that the user's last message
        could touch, and the quotes that bear on it. Small talk, or no message from the user, gets only the first two.
        """
        return fetch_context(self._connection, [self.name], messages, budget, options)

    def prepare_context(
        self, messages: Iterable[chat.Message] = (), budget: int | None = None, **options: Unpack[ContextOptions]
    ) -> str:
        """Return only the prompt of `context`: the memory block to show a model, or "" if there is nothing to show."""
        return fetch_context(self._connection, [self.name], messages, budget, options, prompt_only=True).prompt

    def instructions(self) -> list[Instruction]:
        """Return what `context` always gives: the standing instructions that hold, oldest first, and then the pins."""
        response = self._call(self._connection.memory.ListInstructions, pb.ListInstructionsRequest)
        return [decode_instruction(instruction) for instruction in response.instructions]

    def dismiss_instruction(self, instruction: str | Instruction, undo: bool = False) -> None:
        """Take a standing instruction out of every later context, or unpin a record. `undo` brings it back.

        It takes an Instruction or its id. The record stays, and can still be recalled. Raises NotFoundError if the id
        names nothing.
        """
        instruction_id = instruction.id if isinstance(instruction, Instruction) else instruction
        self._call(
            self._connection.memory.DismissInstruction, pb.DismissInstructionRequest, id=instruction_id, undo=undo
        )
