"""The way into the server package, which only the `server` extra makes usable."""

import contextlib
from collections.abc import Iterator

from quoth._extras import needs_extra
from quoth.errors import for_reason


@contextlib.contextmanager
def server_package() -> Iterator[None]:
    """Turn a missing dependency and the server's own errors into the client's."""
    with needs_extra("server", "running a server", otherwise="connect to a server"):
        from quoth_server.domain.errors import ServiceError

        try:
            yield
        except ServiceError as error:
            raise for_reason(error.reason.name, str(error)) from error.__cause__
