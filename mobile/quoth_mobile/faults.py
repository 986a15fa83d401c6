"""Any exception as one line to show, for the places where it would otherwise end a thread unseen."""

import logging
import traceback

from quoth import QuothError

_log = logging.getLogger("quoth.app")


def explain(error: Exception) -> str:
    if isinstance(error, QuothError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    # Only the frames, since the message could hold a key or something that was said.
    _log.error("unexpected %s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return f"something went wrong inside Quoth ({type(error).__name__})"
