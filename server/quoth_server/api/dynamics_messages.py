"""Summaries and strengths as proto messages."""

from quoth.v1 import dynamics_service_pb2 as pb
from quoth.v1 import recall_pb2 as recall_pb
from quoth_server.domain import times
from quoth_server.domain.standing import Usage
from quoth_server.dynamics import strength as curves
from quoth_server.dynamics.digests import Digest

_CURVE_POINTS, _POINTS_TO_FADING = 25, 20


def summary(digest: Digest) -> recall_pb.Summary:
    first, last, author = digest.members[0], digest.members[-1], digest.summary.author
    return recall_pb.Summary(
        id=digest.id,
        scope=digest.scope,
        lines=[
            recall_pb.SummaryLine(
                text=text,
                record_ids=[record.record_id for record in cited],
                speaker=speaker,
                time="" if author else times.text(cited[0].time, cited[0].utc_offset),
            )
            for text, cited, speaker in digest.lines
        ],
        record_ids=[member.record_id for member in digest.members],
        first_time=times.text(first.time, first.utc_offset),
        last_time=times.text(last.time, last.utc_offset),
        author=author,
        written_at=times.text(digest.summary.written) if digest.summary.written else "",
    )


def strength(arrived: int, usage: Usage, at: int) -> pb.Strength:
    def retention(time: int) -> float:
        return float(curves.retention(arrived, usage.last_used, usage.stability, time))

    start, fades = max(arrived, usage.last_used), curves.fades_at(arrived, usage)
    moments = (start + (fades - start) * n // _POINTS_TO_FADING for n in range(_CURVE_POINTS))
    return pb.Strength(
        uses=usage.uses,
        last_used_at=times.text(usage.last_used) if usage.uses else "",
        activation=float(curves.activation(arrived, usage.uses, usage.last_used, at)),
        retention=retention(at),
        stability_days=usage.stability,
        fades_at=times.text(fades),
        curve=[pb.RetentionPoint(time=times.text(time), retention=retention(time)) for time in moments],
    )
