"""Making a Context call."""

from collections.abc import Iterable

from quoth import chat
from quoth._convert.context import decode_context, encode_context_request
from quoth._transport.connection import Connection
from quoth.types import ContextOptions, Pack


def fetch_context(
    connection: Connection,
    scopes: Iterable[str],
    messages: Iterable[chat.Message],
    budget: int | None,
    options: ContextOptions,
    *,
    prompt_only: bool = False,
) -> Pack:
    """Return the pack for a conversation. With `prompt_only` the server leaves out its evidence and facts."""
    request = encode_context_request(scopes, messages, budget, options, prompt_only=prompt_only)
    timeout = options.get("timeout", connection.timeout)
    response = connection.call_with_timeout(connection.memory.Context, request, timeout=timeout)
    return decode_context(response.pack)
