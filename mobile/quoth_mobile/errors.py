"""Turns any exception into one line for the user, where it would otherwise end a thread unseen."""

import logging
import traceback

from quoth import QuothError

_log = logging.getLogger("quoth.app")


def describe_error(error: Exception) -> str:
    """Return a message that is safe to show. An unexpected kind of error is logged, and described only by its type."""
    if isinstance(error, QuothError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror

    # Only the stack is logged, since the message could hold a key or something that was said.
    stack = "".join(traceback.format_tb(error.__traceback__))
    _log.error("unexpected %s\n%s", type(error).__name__, stack)
    return f"something went wrong inside Quoth ({type(error).__name__})"
