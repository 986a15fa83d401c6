"""Summaries as a reader gets them: with the text, speakers and ids of their records."""

from collections.abc import Sequence
from typing import NamedTuple

from quoth_server.domain import times
from quoth_server.domain.records import StoredRecord
from quoth_server.domain.speakers import Roster
from quoth_server.domain.summaries import Member, Summary
from quoth_server.dynamics import outdating
from quoth_server.knowledge.ledger import Ledger
from quoth_server.store import records, summaries
from quoth_server.store.database import Database
from quoth_server.store.summaries import Members


class Said(NamedTuple):
    text: str
    records: list[StoredRecord]
    speaker: str


class Digest(NamedTuple):
    scope: str
    summary: Summary
    lines: list[Said]
    members: list[Member]

    @property
    def id(self) -> str:
        return f"summary-{self.summary.theme}"


async def of(
    database: Database, ledger: Ledger, roster: Roster, found: Sequence[Summary], members: Members | None = None
) -> list[Digest]:
    """A line that has gone out of date since it was written is left out, without waiting for the revision."""
    scope, now, digests = ledger.scope, times.now(), []
    if not found:
        return []
    members = members or await summaries.members(database, scope, [summary.theme for summary in found])
    cited = {cite[0] for summary in found for line in summary.lines for cite in line.cites}
    stored = await records.by_seq(database, scope, list(cited))
    for summary in found:
        current, lines = {m.seq for m in members[summary.theme] if not m.stale and m.seq in stored}, []
        for cites, text in summary.lines:
            if all(seq in current and _holds(ledger, seq, start, end, now) for seq, start, end in cites):
                (seq, start, end), own = cites[0], list({cite[0]: stored[cite[0]] for cite in cites}.values())
                speaker = "" if text else roster.attribute(seq, own[0].speaker)[1]
                lines.append(Said(text or own[0].text[start:end], own, speaker))
        if lines:
            digests.append(Digest(scope.name, summary, lines, members[summary.theme]))
    return digests


def _holds(ledger: Ledger, seq: int, start: int, end: int, at: int) -> bool:
    return not any(a < end and b > start for a, b in outdating.outdated(ledger, seq, at))
