"""Conversions of inspections, strengths, and the results of consolidating and tuning."""

from datetime import datetime
from typing import Any

from quoth._convert.facts import decode_fact
from quoth._convert.fields import EnumNames
from quoth._convert.recall import decode_summary
from quoth._convert.records import decode_stored_record
from quoth.dynamics import Consolidation, Feedback, Inspection, Link, Strength, Tuning
from quoth.v1 import dynamics_service_pb2 as dynamics_pb

_VERDICTS = EnumNames(dynamics_pb.Verdict)
_TUNE_OUTCOMES = EnumNames(dynamics_pb.TuneOutcome)


def decode_strength(message: dynamics_pb.Strength) -> Strength:
    """Convert the strength of a record or a fact."""
    return Strength(**_decode_strength_fields(message))


def decode_inspection(message: dynamics_pb.InspectResponse) -> Inspection:
    """Convert the inspection of a record."""
    return Inspection(
        **_decode_strength_fields(message.strength),
        record=decode_stored_record(message.record),
        importance=message.importance,
        importance_from=message.importance_from,
        kept_for=message.kept_for[:],
        links=[_decode_link(link) for link in message.links],
        facts=[decode_fact(fact) for fact in message.facts],
        summary=decode_summary(message.summary) if message.HasField("summary") else None,
        feedback=[_decode_feedback(feedback) for feedback in message.feedback],
    )


def decode_consolidation(message: dynamics_pb.ConsolidateResponse) -> Consolidation:
    """Convert the result of consolidating a scope."""
    return Consolidation(
        records=message.records,
        written=message.written,
        summaries=[decode_summary(summary) for summary in message.summaries],
        remaining=message.remaining,
    )


def decode_tuning(message: dynamics_pb.TuneResponse) -> Tuning:
    """Convert the result of tuning a tenant's ranker."""
    return Tuning(
        outcome=_TUNE_OUTCOMES[message.outcome],
        explanation=message.explanation,
        questions=message.questions,
        current_hits=message.current_hits,
        rival_hits=message.rival_hits,
        p_value=message.p_value,
    )


def _decode_strength_fields(message: dynamics_pb.Strength) -> dict[str, Any]:
    """Return the keyword arguments that a Strength and an Inspection share."""
    return {
        "uses": message.uses,
        "last_used_at": datetime.fromisoformat(message.last_used_at) if message.uses else None,
        "activation": message.activation,
        "retention": message.retention,
        "stability_days": message.stability_days,
        "fades_at": datetime.fromisoformat(message.fades_at),
        "curve": [(datetime.fromisoformat(point.time), point.retention) for point in message.curve],
    }


def _decode_link(message: dynamics_pb.Link) -> Link:
    return Link(
        record_id=message.record_id,
        text=message.text,
        strength=message.strength,
        similar=message.similar,
        shared_name=message.shared_name,
        used_together=message.used_together,
    )


def _decode_feedback(message: dynamics_pb.Feedback) -> Feedback:
    return Feedback(
        query=message.query,
        verdict=_VERDICTS[message.verdict],
        given_at=datetime.fromisoformat(message.given_at),
    )
