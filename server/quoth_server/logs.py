"""The server's log, as text or as one JSON object a line. It never holds keys or memory text."""

import contextvars
import json
import logging
from datetime import UTC, datetime

request_id = contextvars.ContextVar("request_id", default="")
"""The id of the call that is being served. Each line that the call logs carries it."""


def configure(log_format: str) -> None:
    """Send the log to standard error, in the format "text" or "json"."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter() if log_format == "json" else _TextFormatter())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("quoth_server").setLevel(logging.INFO)


class _JsonFormatter(logging.Formatter):
    """Writes a log record as one JSON object."""

    def format(self, record: logging.LogRecord) -> str:
        """Return the record's time, level, logger, message and extra fields as JSON."""
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": super().format(record),
        }
        return json.dumps(line | _extra_fields(record))


class _TextFormatter(logging.Formatter):
    """Writes a log record for a person to read."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        """Return the record's time, level and message, and then its extra fields as `name=value`."""
        fields = "".join(f" {name}={json.dumps(value)}" for name, value in _extra_fields(record).items())
        return f"{self.formatTime(record)} {record.levelname} {record.message}{fields}"


def _extra_fields(record: logging.LogRecord) -> dict[str, object]:
    """Return the request id, if there is one, and whatever was logged as `extra={"fields": ...}`."""
    fields: dict[str, object] = {}
    if current_id := request_id.get():
        fields["request_id"] = current_id
    fields.update(getattr(record, "fields", {}))
    return fields
