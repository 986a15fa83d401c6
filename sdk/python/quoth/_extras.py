"""The error for a missing package that one of Quoth's extras would install."""

import contextlib
from collections.abc import Iterator

from quoth.errors import QuothError


@contextlib.contextmanager
def needs_extra(extra: str, subject: str, *, otherwise: str = "") -> Iterator[None]:
    """Turn a failed import inside the block into a QuothError that says which extra to install.

    `subject` names the feature that needs it, and `otherwise` is something that the user could do instead.
    """
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"install the {extra} extra (pip install 'quoth[{extra}]')"
        if otherwise:
            advice += f", or {otherwise}"
        raise QuothError(f"{subject} needs the module {error.name}; {advice}", "MISSING_EXTRA") from None
