"""Read all that a server holds as JSON, and compare that with what a release read.

A release's `write.py` and today's tests both run this module, so it uses only the SDK's public names.
"""

import contextlib
import dataclasses
import io
import itertools
import json
import time
from unittest import mock

_FACT_STATUSES = ("active", "superseded", "resolved", "archived")
_STORED_STRENGTH_FIELDS = ("uses", "last_used_at", "stability_days")
"""The rest of a strength is computed from these, by a formula that a later release may change."""


@contextlib.contextmanager
def clock_starting_at(moment):
    """Make the servers in this process count time from `moment`, so that nothing stored has expired or faded."""
    real_time_ns = time.time_ns
    offset = int(moment.timestamp()) * 10**9 - real_time_ns()
    with mock.patch("time.time_ns", lambda: real_time_ns() + offset):
        yield


def to_json(value):
    """Return a value as dicts, lists, strings and numbers."""

    def convert(item):
        return dataclasses.asdict(item) if dataclasses.is_dataclass(item) else item.isoformat()

    return json.loads(json.dumps(value, default=convert))


def read_tenant(memory):
    """Return all that an admin's key can read of its tenant. This exports each scope, which adds to the audit log."""
    tenant = {
        "keys": memory.keys(),
        "quotas": memory.quotas(),
        "usage": list(memory.usage()),
        "audit": list(memory.audit()),
        "jobs": list(memory.jobs()),
        "predicates": {predicate.name: predicate for predicate in memory.predicates()},
        "webhooks": memory.webhooks(),
        "deliveries": [list(memory.deliveries(webhook.id)) for webhook in memory.webhooks()],
        "scopes": [],
    }
    for info in memory.scopes():
        scope = memory.scope(info.name)
        with contextlib.closing(scope.watch("start")) as changes:
            change_log = list(itertools.islice(changes, info.revision))
        tenant["scopes"].append(
            {"info": info, "changes": change_log, "model_calls": list(scope.model_calls()), **read_scope(scope)}
        )
    return to_json(tenant)


def read_scope(scope):
    """Return a scope's records, speakers, facts, summaries and documents, and the lines of its export."""
    records = list(scope.records())
    facts = scope.facts(all_time=True, status=_FACT_STATUSES)
    export = io.BytesIO()
    scope.export(export)
    _header, *export_lines = export.getvalue().splitlines()

    return to_json(
        {
            "records": records,
            "record_states": [_read_record_state(scope, record) for record in records],
            "speakers": scope.speakers(),
            "facts": facts,
            "fact_histories": [scope.fact_history(fact.id) for fact in facts],
            "fact_uses": [_select(scope.inspect_fact(fact.id), _STORED_STRENGTH_FIELDS) for fact in facts],
            "conflicts": scope.conflicts(),
            "summaries": list(scope.summaries()),
            "documents": [scope.get_documents(document.path) for document in scope.documents()],
            "export": [json.loads(line) for line in export_lines],
        }
    )


def _read_record_state(scope, record):
    inspection = scope.inspect(record)
    state = _select(inspection, (*_STORED_STRENGTH_FIELDS, "importance_from", "feedback"))
    link_fields = ("record_id", "similar", "shared_name", "used_together")
    state["links"] = [_select(link, link_fields) for link in inspection.links]
    return state


def _select(item, names):
    return {name: getattr(item, name) for name in names}


def find_differences(released, current):
    """Return a line for each value that was lost, changed or added since the release read it.

    Only a field whose name appears nowhere in `released` is ignored, since a later release may add fields.
    """
    before = dict(_flatten(released))
    known_names = {step for path in before for step in path}
    after = {
        path: value
        for path, value in _flatten(to_json(current))
        if all(isinstance(step, int) or step in known_names for step in path)
    }
    return [
        f"{'/'.join(map(str, path))}: {before.get(path, 'missing')} became {after.get(path, 'missing')}"
        for path in before | after
        if before.get(path) != after.get(path)
    ]


def _flatten(value, path=()):
    """Yield the path of everything in a JSON value, with its text."""
    if isinstance(value, dict):
        yield path, "an object"
        children = value.items()
    elif isinstance(value, list):
        yield path, f"a list of {len(value)}"
        children = enumerate(value)
    else:
        yield path, json.dumps(value)
        children = ()
    for step, child in children:
        yield from _flatten(child, (*path, step))
