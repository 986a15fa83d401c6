"""The later words that put facts in doubt, chosen and quoted for a prompt or a client."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from quoth_server.domain.claims import Claim, ClaimAction
from quoth_server.domain.scopes import Scope
from quoth_server.knowledge.facts import Fact, FactStatus
from quoth_server.store import records
from quoth_server.store.database import Database

_MAX_DOUBTS_PER_FACT = 3
_MAX_SENTENCE_CHARACTERS = 500


class QuotedDoubt(NamedTuple):
    """A claim that may have ended a fact, with the sentence that it was drawn from."""

    claim: Claim
    sentence: str


DoubtsByFact = Mapping[int, Sequence[QuotedDoubt]]
"""The quoted doubts of some facts, by the sequence number of each fact's first claim."""


def is_possibly_out_of_date(fact: Fact, at: int) -> bool:
    """Return whether a fact is active at an instant, though words said by then may have ended it."""
    return bool(fact.doubts_at(at)) and fact.status_at(at) is FactStatus.ACTIVE


def main_doubt(fact: Fact, at: int, may_quote: Callable[[Claim], bool]) -> Claim | None:
    """Return the later words that are likeliest to have ended a fact, of those that may be quoted."""
    return next(iter(_likeliest(filter(may_quote, fact.doubts_at(at)))), None)


async def quote_doubts(
    database: Database,
    scope: Scope,
    facts: Iterable[Fact],
    at: int,
    may_quote: Callable[[Claim], bool] = lambda _: True,
) -> DoubtsByFact:
    """Return the likeliest few doubts that `may_quote` accepts, for each fact that is possibly out of date.

    A change holds its own sentence. A rival holds only its value, so its record is read.
    """
    doubts_by_fact = {
        fact.claims[0].seq: _likeliest(filter(may_quote, fact.doubts_at(at)))
        for fact in facts
        if is_possibly_out_of_date(fact, at)
    }
    all_doubts = [doubt for doubts in doubts_by_fact.values() for doubt in doubts]
    sentences = {doubt.seq: doubt.value for doubt in all_doubts if doubt.action is ClaimAction.CHANGE}
    rivals = [doubt for doubt in all_doubts if doubt.seq not in sentences]
    records_by_seq = await records.by_seq(database, scope, list({rival.record_seq for rival in rivals}))
    for rival in rivals:
        if record := records_by_seq.get(rival.record_seq):  # It may have been erased since the facts were derived.
            sentences[rival.seq] = record.text[rival.start : min(rival.end, rival.start + _MAX_SENTENCE_CHARACTERS)]

    return {
        fact_seq: [QuotedDoubt(doubt, sentences[doubt.seq]) for doubt in doubts if doubt.seq in sentences]
        for fact_seq, doubts in doubts_by_fact.items()
    }


def _likeliest(doubts: Iterable[Claim]) -> list[Claim]:
    """Return the doubts that are likeliest to have ended their fact, in that order, with no sentence twice."""
    by_sentence: dict[tuple[int, int], Claim] = {}
    for doubt in sorted(doubts, key=lambda doubt: (doubt.confidence, doubt.said), reverse=True):
        by_sentence.setdefault((doubt.record_seq, doubt.start), doubt)
    return list(by_sentence.values())[:_MAX_DOUBTS_PER_FACT]
