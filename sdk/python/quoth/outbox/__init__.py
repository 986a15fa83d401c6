"""Writes that are safe on this device at once, and reach the server when it can be reached."""

from quoth.outbox.entries import OutboxEntry, OutboxStatus
from quoth.outbox.queueing import Outbox, OutboxScope

__all__ = ["Outbox", "OutboxEntry", "OutboxScope", "OutboxStatus"]
