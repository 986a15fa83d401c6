"""The outbox, which makes writes durable on this device at once, and sends them when the server can be reached."""

from quoth.outbox.entries import OutboxEntry, OutboxStatus
from quoth.outbox.queueing import Outbox, OutboxScope

__all__ = ["Outbox", "OutboxEntry", "OutboxScope", "OutboxStatus"]
