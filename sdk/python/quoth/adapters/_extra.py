"""The error for a host's package that is not installed."""

import contextlib
from collections.abc import Iterator

from quoth.errors import QuothError


@contextlib.contextmanager
def needs_extra(extra: str, subject: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"install the {extra} extra (pip install 'quoth[{extra}]')"
        raise QuothError(f"{subject} needs the module {error.name}; {advice}", "MISSING_EXTRA") from None
