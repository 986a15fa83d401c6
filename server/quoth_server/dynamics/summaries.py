"""Which sentences no longer hold, going by the facts.

A summary without a language model: the few of its records' own sentences that say most of what they share.

Summaries as a reader gets them: with the text, speakers and ids of their records.

Writing a theme's summary: by a plug-in or a language model if there is one, or else by extraction.
"""

import asyncio
import itertools
import math
from collections import Counter
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from typing import NamedTuple

from quoth_server.domain import times
from quoth_server.domain.claims import Action
from quoth_server.domain.jobs import Job
from quoth_server.domain.models import SUMMARISER
from quoth_server.domain.record_state import FEWEST_MEMBERS, Summary, SummaryLine, SummaryMember
from quoth_server.domain.records import Role, StoredRecord
from quoth_server.domain.scopes import SpeakerMap
from quoth_server.index import chunker, tokenizer
from quoth_server.index.chunker import Span
from quoth_server.knowledge.fact_view import FactView, Slot
from quoth_server.knowledge.facts import Status
from quoth_server.knowledge.llm import summariser
from quoth_server.knowledge.llm.client import LlmClient, Resumable
from quoth_server.models.plugins import Plugins
from quoth_server.store import records, summaries
from quoth_server.store.database import Database
from quoth_server.store.summaries import Members

_BETWEEN_PAUSES = 200  # Claims, which are read on the event loop.


def outdated_ranges(ledger: FactView, seq: int, at: int) -> list[Span]:
    """The spans of a record that state what has been superseded, resolved, retracted or outweighed."""
    return [
        (claim.start, claim.end)
        for claim in ledger.claims.by_record.get(seq, {}).values()
        if claim.action is Action.STATE and ledger.slot_of(claim) and not ledger.stands_alone(claim)
        if (fact := ledger.fact_of(claim)) is None or fact.status(at) is not Status.ACTIVE
    ]


async def contradicted(ledger: FactView) -> AsyncIterator[int]:
    """The consolidated records that state something which a newer claim has ended, contested or edited."""
    scope, seen = ledger.scope, set[Slot]()
    for seq in range(scope.consolidated_claim + 1, scope.last_claim + 1) if scope.consolidated_seq else ():
        if seq % _BETWEEN_PAUSES == 0:
            await asyncio.sleep(0)
        new = ledger.claims.by_seq.get(seq)
        claim = ledger.claims.by_seq.get(new.target) if new and new.target else new
        if not (new and claim and (slot := ledger.slot_of(claim))) or slot in seen or ledger.stands_alone(claim):
            continue
        if new.target or any(fact.end is not None or fact.rivals for fact in ledger.facts(slot)):
            seen.add(slot)
            for record_seq in [other.record_seq for other in ledger.claims_in(slot)]:
                if 0 < record_seq <= scope.consolidated_seq:
                    yield record_seq


_MOST_LINES = 4
_READ_CHARACTERS = 1_200  # Of each record.
_LONGEST = 240
_REPEATS = 0.7  # The share of a sentence's words that, if already said, make it a repeat.


class Sentence(NamedTuple):
    record: StoredRecord
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.record.text[self.start : self.end]


def sentences(record: StoredRecord, outdated: Collection[Span]) -> list[Sentence]:
    """Its first ones, less those that no longer hold."""
    found = []
    for start, end in chunker.sentences(record.text, (0, min(len(record.text), _READ_CHARACTERS + _LONGEST))):
        if start < _READ_CHARACTERS and not any(a < end and b > start for a, b in outdated):
            space = record.text.rfind(" ", start + 1, start + _LONGEST)
            found.append(Sentence(record, start, end if end - start <= _LONGEST else max(space, start + _LONGEST // 2)))
    return found


def extract(told: Sequence[Sentence]) -> tuple[SummaryLine, ...]:
    """`told` are in order of time, and so is the result."""
    words = [set(tokenizer.of_text(sentence.text)) for sentence in told]
    by_record: dict[int, set[str]] = {}
    for sentence, own in zip(told, words, strict=True):
        by_record.setdefault(sentence.record.seq, set()).update(own)
    holders = Counter(word for own in by_record.values() for word in own)
    # A word that only one record has is worth a little, since it is what that record adds.
    worth = {word: (count - 0.7) / len(by_record) for word, count in holders.items()}
    left = {place: _standing(sentence, told[-1]) for place, sentence in enumerate(told) if words[place]}
    chosen, said = list[int](), set[str]()
    while left and len(chosen) < min(_MOST_LINES, max(2, len(by_record) - 1)):
        best = max(
            left, key=lambda p: left[p] * sum(sorted(map(worth.__getitem__, words[p]))) / math.sqrt(len(words[p]) + 4)
        )
        chosen.append(best)
        said |= words[best]
        worth.update((word, worth[word] / 2) for word in words[best])
        left = {
            place: weight
            for place, weight in left.items()
            if told[place].record is not told[best].record and len(words[place] & said) < _REPEATS * len(words[place])
        }
    return tuple(SummaryLine(((told[p].record.seq, told[p].start, told[p].end),)) for p in sorted(chosen))


def _standing(sentence: Sentence, last: Sentence) -> float:
    """People's statements count most, and the latest word on a matter more than any."""
    record = sentence.record
    weight = 0.5 + (0.5 if record.importance is None else record.importance) + 0.5 * (record is last.record)
    return weight * (0.3 if sentence.text.endswith(("?", "？")) else 1) * (0.6 if record.role == Role.ASSISTANT else 1)


class SummarySentence(NamedTuple):
    text: str
    records: list[StoredRecord]
    speaker: str


class ResolvedSummary(NamedTuple):
    scope: str
    summary: Summary
    lines: list[SummarySentence]
    members: list[SummaryMember]

    @property
    def id(self) -> str:
        return f"summary-{self.summary.theme}"


async def resolve_summaries(
    database: Database, ledger: FactView, roster: SpeakerMap, found: Sequence[Summary], members: Members | None = None
) -> list[ResolvedSummary]:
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
                lines.append(SummarySentence(text or own[0].text[start:end], own, speaker))
        if lines:
            digests.append(ResolvedSummary(scope.name, summary, lines, members[summary.theme]))
    return digests


def _holds(ledger: FactView, seq: int, start: int, end: int, at: int) -> bool:
    return not any(a < end and b > start for a, b in outdated_ranges(ledger, seq, at))


_SHOWN_CHARACTERS = 400  # Of each record, to a model.

Told = dict[int, list[Sentence]]
"""By theme, in order of time."""


async def read(database: Database, ledger: FactView, members: Members) -> Told:
    """The sentences that still hold, for those of the themes that are large enough."""
    current = {theme: own for theme, own in members.items() if len(own) >= FEWEST_MEMBERS}
    seqs = [member.seq for own in current.values() for member in own if not member.stale]
    stored, now = await records.by_seq(database, ledger.scope, seqs), times.now()
    outdated = {seq: outdated_ranges(ledger, seq, now) for seq in stored}

    def cut() -> Told:
        return {
            theme: [s for m in own if m.seq in stored for s in sentences(stored[m.seq], outdated[m.seq])]
            for theme, own in current.items()
        }

    return await asyncio.to_thread(cut)


async def extracted(told: Told) -> dict[int, Summary]:
    def extract_all() -> dict[int, Summary]:
        return {theme: Summary(theme, lines) for theme, own in told.items() if (lines := extract(own))}

    return await asyncio.to_thread(extract_all)


class Author:
    def __init__(self, panel: LlmClient, plugins: Plugins) -> None:
        self._panel, self._plugins = panel, plugins
        model = panel.models.get(SUMMARISER)
        self.name = plugins.name_of(plugins.summariser) or (model.name if model else "")
        """Empty if there is none."""

    async def write(self, job: Job, roster: SpeakerMap, told: Told) -> dict[int, Summary]:
        """Where the records support none of its sentences, the summary is extractive, and says so."""
        fresh = await extracted(told)
        for theme in fresh if self.name else ():
            by_record = [list(own) for _, own in itertools.groupby(told[theme], lambda sentence: sentence.record.seq)]
            if lines := tuple([line async for line in self._lines(job, roster, by_record)]):
                fresh[theme] = Summary(theme, lines, self.name)
        return fresh

    async def _lines(
        self, job: Job, roster: SpeakerMap, by_record: Sequence[Sequence[Sentence]]
    ) -> AsyncIterator[SummaryLine]:
        texts = {
            own[0].record._replace(speaker=roster.attribute(own[0].record.seq, own[0].record.speaker)[1]): " ".join(
                sentence.text for sentence in own
            )
            for own in by_record
        }
        if self._plugins.summariser:
            said = await self._plugins.summarise([record._replace(text=text) for record, text in texts.items()])
        else:
            within = Resumable(job, [record.seq for record in texts])
            said = await summariser.sum_up(self._panel, job.scope_id, _shown(texts), within)
        for text, places in said:
            cited = (sentence for place in places for sentence in by_record[place])
            yield SummaryLine(tuple((one.record.seq, one.start, one.end) for one in cited), text)


def _shown(texts: Mapping[StoredRecord, str]) -> list[str]:
    return [
        f"{times.local_date(record.time, record.utc_offset)} {record.speaker or 'Someone'}: {text[:_SHOWN_CHARACTERS]}"
        for record, text in texts.items()
    ]
