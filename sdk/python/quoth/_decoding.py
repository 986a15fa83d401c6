"""From proto messages to the client's types."""

import json
from datetime import date, datetime
from typing import Any

from quoth import _fact_decoding, types
from quoth._enums import Names
from quoth.v1 import admin_service_pb2, job_service_pb2, memory_service_pb2, recall_pb2, record_pb2

_ROLES = Names(record_pb2.Role)
_INDEX_STATES = Names(record_pb2.IndexState)
_INTENTS = Names(recall_pb2.Intent)
_STAGES = Names(recall_pb2.Stage)
_CHANGE_KINDS = Names(memory_service_pb2.ChangeKind)
_JOB_STATES = Names(job_service_pb2.JobState)
_PERMISSIONS = Names(admin_service_pb2.Permission)
_STATUSES = {record_pb2.AckStatus.Value(f"ACK_STATUS_{status}"): status for status in types.AckStatus}

_time = datetime.fromisoformat


def ack(m: record_pb2.Ack, fresh_id: bool) -> types.Ack:
    """An external id that this client made up can be a duplicate only of its own earlier attempt."""
    status = _STATUSES[m.status]
    return types.Ack(
        types.AckStatus.STORED if fresh_id and status is types.AckStatus.DUPLICATE else status,
        m.record_id or None,
        m.external_id or None,
        _INDEX_STATES[m.index_state],
        m.revision,
        m.error or None,
        m.job_id or None,
    )


def record(m: record_pb2.Record) -> types.Record:
    return types.Record(*_record_fields(m))


def stored_record(m: record_pb2.StoredRecord) -> types.StoredRecord:
    return types.StoredRecord(
        *_record_fields(m.record),
        record_id=m.record_id,
        speaker_id=m.speaker_id or None,
        original_speaker=m.original_speaker or None,
        arrived_at=_time(m.arrived_at),
        sequence=m.sequence,
        pinned=m.pinned,
        archived=m.archived,
    )


def _record_fields(m: record_pb2.Record) -> list[Any]:
    """In the order of Record's own."""
    return [
        m.text,
        m.speaker or None,
        _ROLES[m.role],
        m.session or None,
        _time(m.time),
        m.source or None,
        m.external_id or None,
        m.kind or None,
        m.tags[:],
        m.importance if m.HasField("importance") else None,
        json.loads(m.metadata_json or "{}"),
    ]


def evidence(m: recall_pb2.Evidence) -> types.Evidence:
    return types.Evidence(
        m.text,
        m.start,
        m.end,
        m.scope,
        m.record_id,
        m.external_id or None,
        m.speaker or None,
        m.speaker_id or None,
        _ROLES[m.role],
        m.source or None,
        m.session or None,
        _time(m.time),
        m.kind or None,
        m.tags[:],
        json.loads(m.metadata_json) if m.metadata_json else {},
        m.score,
        [types.Signal(signal.name, signal.value, signal.contribution) for signal in m.signals[:]],
        list(map(_fact_decoding.mention, m.dates[:])),
        m.superseded,
        m.superseded_by or None,
        m.archived,
        m.stale,
    )


def summary(m: recall_pb2.Summary) -> types.Summary:
    lines = [
        types.SummaryLine(line.text, line.record_ids[:], line.speaker or None, _time(line.time) if line.time else None)
        for line in m.lines
    ]
    span, written = (_time(m.first_time), _time(m.last_time)), _time(m.written_at) if m.written_at else None
    return types.Summary(m.id, m.scope, lines, m.record_ids[:], *span, m.author or None, written)


def reading(m: recall_pb2.Reading) -> types.Reading:
    first, last = (date.fromisoformat(day) if day else None for day in (m.first_day, m.last_day))
    return types.Reading(m.terms[:], m.speakers[:], first, last, [_INTENTS[intent] for intent in m.intents])


def pack(m: recall_pb2.Pack, items: list[types.Evidence], read: types.Reading) -> types.Pack:
    trace = {timing.stage: timing.milliseconds for timing in m.trace}
    known = (
        list(map(_fact_decoding.fact, m.facts)),
        list(map(_fact_decoding.event, m.timeline)),
        list(map(_fact_decoding.calculation, m.calculations)),
        list(map(summary, m.summaries)),
        [types.Fate(fate.record_id, _STAGES[fate.lost_at], fate.rank or None) for fate in m.fates],
    )
    return types.Pack(m.prompt, items, m.weak, dict(m.revisions), m.tokens, read, trace, m.unindexed, m.draft, *known)


def change(m: memory_service_pb2.Change) -> types.Change:
    return types.Change(_CHANGE_KINDS[m.kind], m.revision, m.record_ids[:], _time(m.time), m.cursor)


def speaker(m: record_pb2.Speaker) -> types.Speaker:
    return types.Speaker(m.id, m.name, m.aliases[:], m.owner, m.merged_ids[:], m.record_count)


def scope(m: memory_service_pb2.Scope) -> types.ScopeInfo:
    return types.ScopeInfo(
        m.name, m.revision, m.record_count, _time(m.created_at), m.stored_bytes, m.retention_days or None
    )


def job(m: job_service_pb2.Job) -> types.Job:
    state, error = _JOB_STATES[m.state], m.error or None
    return types.Job(m.id, m.kind, m.scope, state, m.attempts, error, _time(m.created_at), _time(m.updated_at))


def tenant(m: admin_service_pb2.Tenant) -> types.Tenant:
    return types.Tenant(m.name, _time(m.created_at))


def key(m: admin_service_pb2.Key, secret: str | None = None) -> types.Key:
    return types.Key(
        id=m.id,
        name=m.name or None,
        tenant=m.tenant,
        permissions=[_PERMISSIONS[permission] for permission in m.permissions],
        scopes=m.scopes[:],
        created_at=_time(m.created_at),
        expires_at=_time(m.expires_at) if m.expires_at else None,
        revoked_at=_time(m.revoked_at) if m.revoked_at else None,
        parent_id=m.parent_id or None,
        secret=secret,
    )


def status(m: admin_service_pb2.GetStatusResponse) -> types.Status:
    return types.Status(
        version=m.version,
        database=m.database,
        embedder=m.embedder,
        runtime=m.runtime,
        device=m.device,
        precision=m.precision or None,
        reranker=m.reranker or None,
        key=key(m.key),
        scope_count=m.scope_count,
        record_count=m.record_count,
        pending_jobs=m.pending_jobs,
        failed_jobs=m.failed_jobs,
        listener=types.Listener(
            m.listener.address or None,
            m.listener.tls,
            m.listener.certificate or None,
            m.listener.server_name or None,
            m.listener.console_url or None,
        ),
        language_models=dict(m.language_models),
    )
