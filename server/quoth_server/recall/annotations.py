"""What a pack says besides its quotes: notes beside them, facts, a timeline, calculations and a summary."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from quoth_server.domain import identifiers, times
from quoth_server.domain.claims import Action, Claim
from quoth_server.domain.days import Days, Precision
from quoth_server.domain.records import Role
from quoth_server.dynamics.summaries import ResolvedSummary
from quoth_server.knowledge import prompt, timeline
from quoth_server.knowledge.calculations import Calculation, Operation
from quoth_server.knowledge.fact_view import FactView
from quoth_server.knowledge.facts import Status
from quoth_server.recall.prompt import Annotation, AnnotationKind, Citation, Quote
from quoth_server.recall.query import Intent, ParsedQuery
from quoth_server.recall.relevant_facts import ScoredFact

LEADING = 4
"""The best quotes, whose notes are worth the room of the last. The others get theirs only from room that is left."""

_MOST_FACTS, _MOST_EVENTS, _QUOTES_READ = 8, 12, 16
_ITEM_CHARACTERS, _HINT_CHARACTERS = 50, 200
_EVENT_MARGIN = 4.0  # In the ranker's log odds: a quote fifty times less likely than the best is not on the subject.
_ABOUT_TIME = frozenset((Intent.ORDER, Intent.HISTORY))


class SupersededBy(NamedTuple):
    """What a quote says no longer holds."""

    by: str
    """The id of the record that says so, if one does."""


def cite(scope: str, claim: Claim) -> Citation:
    return Citation(scope, claim.record_id, claim.start, claim.end, claim.record_seq)


def leading(reading: ParsedQuery) -> int:
    """How many quotes have their dates noted at the cost of evidence."""
    return LEADING * (1 if _ABOUT_TIME.isdisjoint(reading.intents) and not reading.period else 2)


def date_notes(quotes: Iterable[Quote]) -> Iterator[Annotation]:
    for quote in quotes:
        if not quote.dates:
            continue
        said, today = quote.record.text, times.local_date(quote.record.time, quote.record.utc_offset)
        phrases = {said[m.start : m.end]: m for m in quote.dates if m.relative and m.days[:2] != (today, today)}
        for phrase, mention in phrases.items():
            text = f"{prompt.one_line(phrase)} = {mention.days}"
            yield Annotation(AnnotationKind.NOTE, text, beside=quote.place)


def change_notes(
    quotes: Sequence[Quote], ledgers: Mapping[str, FactView], at: int, allowed: Callable[[str, Claim], bool]
) -> Iterator[Annotation]:
    """For each quote that states what has since been superseded, retracted or resolved."""
    for rank, quote in enumerate(quotes):
        ledger = ledgers[quote.scope]
        if not (own := ledger.claims.by_record.get(quote.record.seq)):
            continue
        stated = [c for c in own.values() if c.action is Action.STATE and c.start < quote.end and c.end > quote.start]
        for claim in {(c.predicate, c.value): c for c in stated if not ledger.stands_alone(c)}.values():
            # In a quote that says more than this, the note must say which part it is about.
            whole = len(stated) == 1 and claim.end - claim.start > len(quote.text) / 2
            which = "" if whole else f"{prompt.one_line(claim.value[:40])}: "
            if (fact := ledger.fact_of(claim)) is None:
                if any(edit.action is Action.RETRACT for edit in ledger.edits_of(claim)):
                    yield Annotation(
                        AnnotationKind.NOTE, f"{which}retracted", beside=quote.place, subject=SupersededBy("")
                    )
            elif fact.status(at) is Status.RESOLVED:
                yield Annotation(AnnotationKind.NOTE, f"{which}resolved", beside=quote.place)
            elif fact.end is not None and fact.end <= at:
                # Not whatever ended it, which may itself have ended since.
                latest = next(one for one in reversed(ledger.facts(ledger.slot_of(claim))) if one.start <= at)
                by = latest.claims[0] if latest.holds_at(at) else latest.ended_by
                by = by if by and by.record_seq not in (0, claim.record_seq) and allowed(quote.scope, by) else None
                cites = (cite(quote.scope, by),) if by and rank < LEADING else ()
                overtaken = SupersededBy(by.record_id if by else "")
                yield Annotation(AnnotationKind.NOTE, f"{which}superseded", cites, quote.place, overtaken)


def standing_notes(quotes: Iterable[Quote]) -> Iterator[Annotation]:
    for quote in quotes:
        if quote.stale or quote.archived:
            marks = (("marked stale", quote.stale), ("archived", quote.archived))
            yield Annotation(AnnotationKind.NOTE, ", ".join(text for text, given in marks if given), beside=quote.place)


def summary_line(digest: ResolvedSummary, quotes: Sequence[Quote], most_bytes: int) -> Iterator[Annotation]:
    """With as many of its latest sentences as fit. It cites the best of its records among the quotes."""
    members = {member.record_id for member in digest.members}
    cited = [quote for quote in quotes if quote.record.record_id in members][:LEADING]
    cites = tuple({q.record.record_id: Citation(q.scope, q.record.record_id, q.start, q.end) for q in cited}.values())
    first, last = (times.local_date(m.time, m.utc_offset) for m in (digest.members[0], digest.members[-1]))
    opening = f"Of {len(members)} records, {first}{f' to {last}' * (last != first)}"
    said = []
    for text, (record, *_), speaker in digest.lines:
        whose = ", ".join(filter(None, (speaker, str(times.local_date(record.time, record.utc_offset)))))
        said.append(text if digest.summary.author else f"{text} ({whose})")
    for start in range(len(said)) if cites else ():
        text = prompt.one_line(
            f"{opening}{', in a model’s words' * bool(digest.summary.author)}: {' '.join(said[start:])}"
        )
        if len(f"{AnnotationKind.SUMMARY.heading}- {text} \n".encode()) + len(cites) * len("[999]") <= most_bytes:
            yield Annotation(AnnotationKind.SUMMARY, text, cites, subject=digest._replace(lines=digest.lines[start:]))
            return


def hint_notes(quotes: Iterable[Quote], hints: Mapping[tuple[str, str], str]) -> Iterator[Annotation]:
    """Beside the best quote of each document. `hints` are by scope and external id."""
    best = {(quote.scope, quote.record.source): quote for quote in reversed(list(quotes))}
    for quote in sorted(best.values(), key=lambda quote: -quote.score):
        for path in identifiers.lineage(quote.record.source):
            if hint := hints.get((quote.scope, identifiers.hint_id(path))):
                text = hint[:_HINT_CHARACTERS] + " …" * (len(hint) > _HINT_CHARACTERS)
                yield Annotation(AnnotationKind.NOTE, f"hint: {prompt.one_line(text)}", beside=quote.place)


def fact_lines(found: Sequence[ScoredFact], at: int, allowed: Callable[[str, Claim], bool]) -> Iterator[Annotation]:
    for one in sorted(found, key=lambda one: -one.score)[:_MOST_FACTS]:
        fact, scope = one.fact, one.ledger.scope.name
        stating = [claim for claim in fact.claims if claim.record_seq and allowed(scope, claim)]
        # The claim that gives its date, and any that ends it without putting another fact in its place.
        cited = [min(stating, key=lambda claim: claim.since)] if stating else []
        if (by := fact.ended_by) and by.action is Action.DENY and by.record_seq and allowed(scope, by):
            cited.append(by)
        text = prompt.described(one.ledger, fact, at) + ("" if stating else " (asserted)")
        yield Annotation(AnnotationKind.FACTS, text, tuple(cite(scope, claim) for claim in cited), subject=one)


def from_sentences(quotes: Sequence[Quote], query: str, reading: ParsedQuery, today: date) -> Iterator[Annotation]:
    """The answer to a plain date question, and for one about order or history the timeline."""
    wants_timeline = Intent.HISTORY in reading.intents
    if not (quotes and (wants_timeline or timeline.is_one(query))):
        return
    told = [
        (quote, sentence)
        for quote in [quote for quote in quotes if quote.record.role in (Role.NONE, Role.USER)][:_QUOTES_READ]
        for sentence in timeline.sentences(quote.scope, quote.record, quote.speaker, (quote.start, quote.end))
    ]
    if named := {person.name for people in reading.people for person in people}:  # What others did is not theirs.
        told = [(quote, one) for quote, one in told if one.speaker in named or any(name in one.text for name in named)]
    if calculation := timeline.answer(query, today, [sentence for _, sentence in told]):
        yield calculation_line(calculation)
    if wants_timeline:
        relevant = [sentence for quote, sentence in told if quote.score > quotes[0].score - _EVENT_MARGIN]
        period = reading.period and Days(reading.period.first, reading.period.last, Precision.DAY)
        events = timeline.events(relevant, reading.terms, period)[:_MOST_EVENTS]
        for event in events if len(events) > 1 else ():
            when = f"{'by ' * (event.days.precision is Precision.SAID)}{event.days}"
            cites = (Citation(event.scope, event.record_id, event.start, event.start + 1),)
            yield Annotation(AnnotationKind.TIMELINE, f"{when}: {prompt.one_line(event.text)}", cites, subject=event)


def calculation_line(calculation: Calculation) -> Annotation:
    operands = list(calculation.operands)
    if calculation.operation in (Operation.ORDER, Operation.LATEST):
        operands.sort(key=lambda operand: operand.value)
    cites = tuple(Citation(one.scope, one.record_id, one.start, one.start + 1) for one in operands if one.record_id)
    name, values = calculation.operation.name.lower().replace("_", " "), ", ".join(one.value[:40] for one in operands)
    result = calculation.result[:200]
    if calculation.operation is Operation.ORDER:
        result = ", then ".join(
            textwrap.shorten(item, _ITEM_CHARACTERS, placeholder=" …") for item in calculation.items
        )
    return Annotation(
        AnnotationKind.CALCULATIONS, prompt.one_line(f"{name} ({values}) = {result}"), cites, subject=calculation
    )
