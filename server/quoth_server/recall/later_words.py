"""Find the later words that change a pack's quotes, and make quotes of them.

They are found in two ways: as the record that supersedes a fact, and as a sentence that `matching` finds. `ties` judges
how much follows from each, and `placing` puts them in the pack.
"""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from quoth_server.domain.records import StoredRecord
from quoth_server.index import chunker
from quoth_server.recall.annotations import Succession
from quoth_server.recall.matching import Bar, Match, find_matches
from quoth_server.recall.placing import LATER_WORD
from quoth_server.recall.query import ParsedQuery
from quoth_server.recall.quoting import RecordsByScope, make_quote
from quoth_server.recall.ranker import with_change
from quoth_server.recall.ties import POSSIBLE_BAR, SURE_BAR, Tie, answers_instead, judge
from quoth_server.recall.types import IndexedScope, LaterWord, Order, Part, Quote, QuoteReason, RecallRequest

_LOWER_QUOTES_BAR = Bar(log_odds=1.5, chance=0.2)  # They are many, so their false matches would fill the pack.
_MIN_RELEVANCE = (
    0.05  # A lower quote that is less relevant only fills the pack, and is held to the bar of a sure match.
)
_MAX_ROUNDS = 3  # How long a chain is followed, as from a plan to its new date, and on to its cancellation.
_MAX_WHOLE_SPAN_CHARACTERS = 120  # Of a longer span, only the sentence is brought in.
_MAX_SUCCESSOR_CHARACTERS = 240


class _Found(NamedTuple):
    """Later words whose record may not have been read yet."""

    earlier: Quote
    is_top: bool
    changed: chunker.Span
    seq: int
    sentence: chunker.Span
    extent: chunker.Span
    """What to quote, if no quote holds the sentence."""
    match: Match | None
    """None if the words supersede a fact."""


class LaterWordSearch:
    """The search for the later words of a pack's quotes, in rounds that follow chains of changes.

    While `is_done` is false, call `find`, fetch the records that it names, and pass them to `add`.
    """

    def __init__(
        self,
        scopes: Sequence[IndexedScope],
        request: RecallRequest,
        query: ParsedQuery,
        *,
        leading: Sequence[Quote],
        ranked: Sequence[Quote],
        top: Sequence[Quote],
        successions: Iterable[Succession],
        valid_at: int,
        baseline: float,
    ) -> None:
        """`top` are the best of the ranked quotes, and `successions` the superseded facts in them."""
        self.later_words: list[LaterWord] = []
        self._scopes = scopes
        self._request = request
        self._query = query
        self._valid_at = valid_at
        self._baseline = baseline
        self._found = [_from_succession(succession) for succession in successions]
        self._rounds = 0
        self._known: dict[tuple[str, int], list[Quote]] = {}  # By scope and record.
        for quote in (*leading, *ranked):
            self._known.setdefault((quote.scope, quote.record.seq), []).append(quote)
        self._lowest = min(ranked or leading, key=attrgetter("score"), default=None)

        # An instruction is replaced by other rules, and the latest records come with whatever followed them.
        checked = [quote for quote in leading if quote.part is not Part.INSTRUCTIONS]
        if request.order is not Order.RECENT:
            checked += ranked

        # A reader relies most on the top quotes and the constraints, so a missed change costs most there.
        constraints = [quote for quote in leading if quote.part is Part.CONSTRAINTS]
        self._main_constraint = max(constraints, key=attrgetter("relevance"), default=None)
        top_ids = set(map(id, (*top, *constraints)))
        self._unchecked = [(quote, id(quote) in top_ids) for quote in checked]

    @property
    def is_done(self) -> bool:
        """Whether every quote has been looked at, or the chains have been followed far enough."""
        return not self._unchecked or self._rounds == _MAX_ROUNDS

    def find(self) -> list[list[int]]:
        """Look for the changes of the quotes that are new. Return, for each scope, the records that must be fetched."""
        self._rounds += 1
        successions = {(found.earlier.key, found.seq) for found in self._found}
        for scope, index in self._scopes:
            unchecked = [(quote, is_top) for quote, is_top in self._unchecked if quote.scope == scope.name]
            barred = [(quote, _bar_for(quote, is_top)) for quote, is_top in unchecked]
            matches_by_quote = find_matches(index, barred, self._request, self._baseline)
            for (quote, is_top), matches in zip(unchecked, matches_by_quote, strict=True):
                for match in matches:
                    if (quote.key, match.seq) not in successions:
                        self._found.append(_from_match(quote, is_top, match))
        self._unchecked = []

        unread = {(found.earlier.scope, found.seq) for found in self._found} - self._known.keys()
        return [[seq for name, seq in unread if name == scope.name] for scope, _ in self._scopes]

    def add(self, records: RecordsByScope) -> None:
        """Quote what `find` found, given the records that it asked for. Any that has been erased is passed over."""
        by_name = {indexed.scope.name: (indexed, by_seq) for indexed, by_seq in zip(self._scopes, records, strict=True)}
        for found in self._found:
            scope, records_by_seq = by_name[found.earlier.scope]
            known = self._known.get((found.earlier.scope, found.seq))
            if record := known[0].record if known else records_by_seq.get(found.seq):
                self._add_one(scope, record, found)
        self._found = []

    def _add_one(self, scope: IndexedScope, record: StoredRecord, found: _Found) -> None:
        earlier = found.earlier
        tie = judge(found.match, earlier, record) if found.match else Tie.NOTED
        if tie is Tie.NONE or (tie is Tie.POSSIBLE and not found.is_top):
            return
        # A wrong guess would be in every block, and a long pin that is cut must not give way to its own end.
        if earlier.part is Part.PINS and (tie is Tie.LIKELY or record.seq == earlier.record.seq):
            return
        # A block may have many constraints, so only the one that bears most on the message is worth a guess.
        if earlier.part is Part.CONSTRAINTS and tie is not Tie.SURE and earlier is not self._main_constraint:
            return
        later = self._quote(scope, record, found)
        # A quote that is bound may have to give way, and an allergy must not do so to a mere likelihood.
        binds = tie is Tie.SURE or (tie is Tie.LIKELY and earlier.part is Part.RELEVANT)
        is_current = tie is Tie.NOTED or (tie is Tie.SURE and record.time <= self._valid_at)
        outranks = (
            is_current
            and self._request.order is Order.RELEVANCE
            and not self._query.is_about_past
            and answers_instead(self._request.query, self._query, earlier, found.changed, later, tie)
        )
        self.later_words.append(LaterWord(earlier, found.changed, later, found.extent, binds, outranks))

    def _quote(self, scope: IndexedScope, record: StoredRecord, found: _Found) -> Quote:
        """Return the quote that holds some later words: one that the pack has on offer, or else a new one."""
        start, end = found.sentence
        known = self._known.setdefault((found.earlier.scope, record.seq), [])
        for quote in known:
            if quote.start <= start and end <= quote.end:
                return quote

        lowest = self._lowest or found.earlier
        signals = with_change((), LATER_WORD, lowest.score) if self._request.explain else ()
        quote = make_quote(
            scope, record, *found.extent, score=lowest.score, relevance=lowest.relevance, signals=signals
        )
        quote = quote._replace(reason=QuoteReason.LATER_WORD)
        known.append(quote)
        self._unchecked.append((quote, False))
        return quote


def _bar_for(quote: Quote, is_top: bool) -> Bar:
    if is_top:
        return POSSIBLE_BAR
    return _LOWER_QUOTES_BAR if quote.relevance >= _MIN_RELEVANCE else SURE_BAR


def _from_match(quote: Quote, is_top: bool, match: Match) -> _Found:
    start, end = match.span
    extent = match.span if end - start <= _MAX_WHOLE_SPAN_CHARACTERS else match.sentence
    return _Found(quote, is_top, match.changed, match.seq, match.sentence, extent, match)


def _from_succession(succession: Succession) -> _Found:
    quote, claim, successor = succession
    changed = (max(claim.start, quote.start), min(claim.end, quote.end))
    sentence = (successor.start, min(successor.end, successor.start + _MAX_SUCCESSOR_CHARACTERS))
    return _Found(quote, True, changed, successor.record_seq, sentence, sentence, match=None)
