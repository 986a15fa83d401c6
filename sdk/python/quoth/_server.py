"""The way into the server package, which only the `server` extra makes usable."""

import contextlib
from collections.abc import Iterator

from quoth.errors import QuothError, for_reason


@contextlib.contextmanager
def server_package() -> Iterator[None]:
    """Turn a missing dependency and the server's own errors into the client's."""
    try:
        from quoth_server.domain.errors import ServiceError

        try:
            yield
        except ServiceError as error:
            raise for_reason(error.reason.name, str(error)) from error.__cause__
    except ModuleNotFoundError as error:
        advice = "install the server extra (pip install 'quoth[server]'), or connect to a server"
        raise QuothError(f"running a server needs the module {error.name}; {advice}", "MISSING_EXTRA") from None
