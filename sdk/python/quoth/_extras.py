"""The error for a package that only an extra installs."""

import contextlib
from collections.abc import Iterator

from quoth.errors import QuothError


@contextlib.contextmanager
def needs_extra(extra: str, subject: str, *, otherwise: str = "") -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"install the {extra} extra (pip install 'quoth[{extra}]')" + (otherwise and f", or {otherwise}")
        raise QuothError(f"{subject} needs the module {error.name}; {advice}", "MISSING_EXTRA") from None
