"""The server's log, as text or as one JSON object a line. It never holds keys or memory text."""

import contextvars
import json
import logging
from datetime import UTC, datetime

request_id = contextvars.ContextVar("request_id", default="")
"""Of the call that is being served."""


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname, "logger": record.name, "message": super().format(record)}
        return json.dumps(line | _fields(record))


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = "".join(f" {name}={json.dumps(value)}" for name, value in _fields(record).items())
        return f"{self.formatTime(record)} {record.levelname} {record.message}{fields}"


def start(log_format: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if log_format == "json" else _Text())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("quoth_server").setLevel(logging.INFO)


def _fields(record: logging.LogRecord) -> dict[str, object]:
    return ({"request_id": own} if (own := request_id.get()) else {}) | getattr(record, "fields", {})
