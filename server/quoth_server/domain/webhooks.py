"""Webhooks and their deliveries."""

import json
from enum import IntEnum
from typing import NamedTuple

from quoth_server.domain import times
from quoth_server.domain.keys import covered
from quoth_server.domain.scopes import Change, ChangeKind

_TYPES = {
    ChangeKind.STORED: "records.stored",
    ChangeKind.INDEXED: "records.indexed",
    ChangeKind.ERASED: "records.erased",
    ChangeKind.SPEAKERS: "speakers.changed",
    ChangeKind.SCOPE_DELETED: "scope.deleted",
    ChangeKind.FACTS: "facts.changed",
    ChangeKind.MARKED: "records.marked",
    ChangeKind.SUMMARIES: "summaries.changed",
}


class Webhook(NamedTuple):
    id: str
    tenant_id: int
    url: str
    secret: str
    patterns: list[str]
    kinds: list[int]
    """Empty for all."""
    created: int

    def wants(self, scope: str, kind: ChangeKind) -> bool:
        return (not self.kinds or kind in self.kinds) and covered(scope, self.patterns)


class DeliveryState(IntEnum):
    PENDING = 1
    DELIVERED = 2
    FAILED = 3


class Delivery(NamedTuple):
    id: str
    webhook_id: str
    body: str
    created: int
    due: int
    """When it may next be tried. While it is being sent, when its sender is taken for dead."""
    state: int = DeliveryState.PENDING.value
    attempts: int = 0
    error: str = ""


def body(scope: str, change: Change) -> str:
    data = {"scope": scope, "revision": change.revision, "record_ids": change.record_ids}
    return json.dumps({"type": _TYPES[change.kind], "timestamp": times.text(change.time), "data": data})
