"""The state that every group of a Scope's methods shares."""

from typing import Any

from quoth._convert.fields import build_message
from quoth._transport.connection import Connection


class ScopeBase:
    """A scope's name, and a connection to its server."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self.name = name
        """The scope's name."""

    def _request(self, request_type: Any, /, **fields: Any) -> Any:
        """Return a request about this scope, with these other fields."""
        return build_message(request_type, scope=self.name, **fields)

    def _call(self, method: Any, request_type: Any, /, **fields: Any) -> Any:
        """Make a unary call about this scope, with the connection's timeout and retries, and return its response."""
        return self._connection.call(method, self._request(request_type, **fields))
