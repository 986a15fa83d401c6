"""Conversions of a request for context, of the pack that answers it, and of standing instructions."""

from collections.abc import Iterable
from datetime import datetime

from quoth import chat
from quoth._convert.fields import as_list, build_message, check_keywords
from quoth._convert.recall import decode_pack, decode_reading, encode_pack_options
from quoth.errors import invalid
from quoth.types import ContextOptions, Instruction, Pack
from quoth.v1 import memory_service_pb2 as memory_pb
from quoth.v1 import recall_pb2 as recall_pb


def encode_context_request(
    scopes: Iterable[str],
    messages: Iterable[chat.Message],
    budget: int | None,
    options: ContextOptions,
    *,
    prompt_only: bool,
) -> memory_pb.ContextRequest:
    """Return the request for a conversation's context. It holds only the end of a long conversation."""
    check_keywords(options, ContextOptions)
    return build_message(
        memory_pb.ContextRequest,
        scopes=as_list(scopes),
        messages=[memory_pb.ChatMessage(role=role, content=text) for role, text in chat.recent_messages(messages)],
        budget=budget,
        prompt_only=prompt_only,
        resume=_encode_resume(options.get("resume")),
        **encode_pack_options(options),
    )


def decode_context(message: recall_pb.Pack) -> Pack:
    """Convert the pack of a Context call, which comes with no reading."""
    return decode_pack(message, [], decode_reading(recall_pb.Reading()))


def decode_instruction(message: memory_pb.Instruction) -> Instruction:
    """Convert a standing instruction or a pinned record."""
    return Instruction(
        id=message.id,
        text=message.text,
        pinned=message.pinned,
        record_id=message.record_id,
        speaker=message.speaker or None,
        time=datetime.fromisoformat(message.time),
    )


def _encode_resume(resume: object) -> memory_pb.Resume | None:
    if resume is None or resume is False:
        return None
    if resume is True:
        return memory_pb.Resume()
    if not resume or not isinstance(resume, str):
        raise invalid("resume must be True for the latest session, or a session's name")
    return build_message(memory_pb.Resume, session=resume)
