"""Bring the words that came later into a pack, beside the quotes that they change.

They are found in two ways: as the record that supersedes a fact, and as a sentence that `matching` finds. The
surer the match, the more follows from it: see `_Tie`.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from quoth_server.domain.records import StoredRecord
from quoth_server.index import chunker, tokenizer, wordings
from quoth_server.recall.annotations import Succession
from quoth_server.recall.matching import NAME, Match, find_matches
from quoth_server.recall.query import ParsedQuery
from quoth_server.recall.quoting import RecordsByScope, make_quote
from quoth_server.recall.ranker import with_change
from quoth_server.recall.types import IndexedScope, LaterWord, Order, Part, Quote, QuoteKey, QuoteReason, RecallRequest

LATER_WORD = "later_word"
"""The name under which `explain` shows what a quote gains by changing a better one."""

# Thresholds on a match's log odds. `docs/reference/recall.md` has the error rates that they give.
_BINDING_LOG_ODDS = 0.0
_OUTRANKING_LOG_ODDS = 1.0
_OFFERED_LOG_ODDS = -2.0  # Only for the top quotes and the constraints, on which a reader relies most.
# A remark on the same subject matches as well as a change does, so closeness alone neither binds nor outranks.
# These chances are waived for a sentence that is worded as a correction.
_BINDING_CHANCE = 0.15
_OUTRANKING_CHANCE = 0.45

_MAX_ROUNDS = 3  # How long a chain is followed, as from a plan to its new date, and on to its cancellation.
_MAX_WHOLE_SPAN_CHARACTERS = 120  # Of a longer span, only the sentence is brought in.
_MAX_SUCCESSOR_CHARACTERS = 240
_MAX_BOUND_CHARACTERS = 400  # A longer passage says many things, and it is not known which has changed.
_SCORE_STEP = 1e-3  # Enough to order two quotes.

_NUMBER = re.compile(r"\w*\d\w*")
_OPENING = re.compile(r"(?:the|my|our) (?P<subject>\w+) (?P<next>\w+ \w+)")
# A pronoun among the first few words, or a word that takes something back.
_POINTS_BACK = re.compile(
    r"^\W*(?:no\b|(?:[\w'’]+\W+){0,3}(?:it|that|they|them|those|he|she)\b)"
    r"|\b(?:actually|sorry|oops|wait|meant|correction|instead|never ?mind|after all|second thoughts?|(?:my|our) minds?"
    r"|change of plans?)\b",
    re.IGNORECASE,
)


class _Tie(Enum):
    """How surely some later words change a quote."""

    NONE = auto()
    POSSIBLE = auto()
    """They are offered room beside a top quote."""
    LIKELY = auto()
    """The quote is never shown without them."""
    SURE = auto()
    """They also rank above it."""
    NOTED = auto()
    """They supersede a fact. They rank above the quote, which may stand alone because a note says so."""


class _Found(NamedTuple):
    """Later words whose record may not have been read yet."""

    earlier: Quote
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
        self._known = [*leading, *ranked]
        constraints = [quote for quote in leading if quote.part is Part.CONSTRAINTS]
        self._top_keys = {quote.key for quote in (*top, *constraints)}
        self._found = [_from_succession(succession) for succession in successions]
        self._rounds = 0

        # An instruction is replaced by other rules, and the latest records come with whatever followed them.
        self._unchecked = [quote for quote in leading if quote.part is not Part.INSTRUCTIONS]
        if request.order is not Order.RECENT:
            self._unchecked += ranked

    @property
    def is_done(self) -> bool:
        """Whether every quote has been looked at, or the chains have been followed far enough."""
        return not self._unchecked or self._rounds == _MAX_ROUNDS

    def find(self) -> list[list[int]]:
        """Look for the changes of the quotes that are new. Return, for each scope, the records that must be fetched."""
        self._rounds += 1
        successions = {(found.earlier.key, found.seq) for found in self._found}
        for scope, index in self._scopes:
            if quotes := [quote for quote in self._unchecked if quote.scope == scope.name]:
                thresholds = [self._min_log_odds(quote) for quote in quotes]
                matches = find_matches(index, quotes, thresholds, self._request, self._baseline)
                self._found += [_from_match(one) for one in matches if (one.quote.key, one.seq) not in successions]
        self._unchecked = []

        unread = [found for found in self._found if not self._record_of(found)]
        return [list({found.seq for found in unread if found.earlier.scope == scope.name}) for scope, _ in self._scopes]

    def add(self, records: RecordsByScope) -> None:
        """Quote what `find` found, given the records that it asked for. Any that has been erased is passed over."""
        by_name = {indexed.scope.name: (indexed, by_seq) for indexed, by_seq in zip(self._scopes, records, strict=True)}
        for found in self._found:
            scope, records_by_seq = by_name[found.earlier.scope]
            if record := records_by_seq.get(found.seq) or self._record_of(found):
                self._add_one(scope, record, found)
        self._found = []

    def _add_one(self, scope: IndexedScope, record: StoredRecord, found: _Found) -> None:
        tie = _judge(found.match, record) if found.match else _Tie.NOTED
        if tie is _Tie.NONE or (tie is _Tie.POSSIBLE and found.earlier.key not in self._top_keys):
            return
        later = self._quote(scope, record, found)
        # A pin that is bound may have to give way, and the user asked for it in every block.
        binds = tie is _Tie.SURE or (tie is _Tie.LIKELY and found.earlier.part is not Part.PINS)
        outranks = tie in (_Tie.SURE, _Tie.NOTED) and self._asks_what_holds_now(found, later)
        self.later_words.append(LaterWord(found.earlier, found.changed, later, found.extent, binds, outranks))

    def _min_log_odds(self, quote: Quote) -> float:
        return _OFFERED_LOG_ODDS if quote.key in self._top_keys else _BINDING_LOG_ODDS

    def _record_of(self, found: _Found) -> StoredRecord | None:
        """Return the record of some later words, if it is quoted already."""
        quotes = (quote for quote in self._known if quote.record.seq == found.seq)
        return next((quote.record for quote in quotes if quote.scope == found.earlier.scope), None)

    def _quote(self, scope: IndexedScope, record: StoredRecord, found: _Found) -> Quote:
        """Return the quote that holds some later words: one that the pack has on offer, or else a new one."""
        sentence = make_quote(scope, record, *found.sentence, score=0)
        if known := next((quote for quote in self._known if quote.covers(sentence)), None):
            return known
        lowest = min(self._known, key=lambda quote: (quote.part is not Part.RELEVANT, quote.score))
        signals = with_change((), LATER_WORD, lowest.score) if self._request.explain else ()
        quote = make_quote(
            scope, record, *found.extent, score=lowest.score, relevance=lowest.relevance, signals=signals
        )
        quote = quote._replace(reason=QuoteReason.LATER_WORD)
        self._known.append(quote)
        self._unchecked.append(quote)
        return quote

    def _asks_what_holds_now(self, found: _Found, later: Quote) -> bool:
        """Return whether the query is about the words that were changed, and about how that matter stands now."""
        query = self._query
        if self._request.order is not Order.RELEVANCE or query.is_about_past:
            return False
        if later.record.time > self._valid_at and found.match:
            return False

        text = found.earlier.record.text
        start, end = found.changed
        changed = text[start:end]
        rest = f"{text[found.earlier.start : start]} {text[end : found.earlier.end]}"
        if _count_terms(query, rest) > _count_terms(query, changed):
            return False
        if query.is_lookup and found.match and not _count_terms(query, later.text):
            return False

        # "The Oslo flight is off" is close to "I fly to Rome", but must not answer a question that names Rome.
        for pattern in (NAME, _NUMBER):
            named = set(pattern.findall(f"of {self._request.query}" if query.is_lookup else self._request.query))
            has_its_own = found.match and any(word not in changed for word in pattern.findall(later.text))
            if any(word in changed and word not in later.text for word in named) and (has_its_own or query.is_lookup):
                return False
        return True


def with_later_words(quotes: Sequence[Quote], later_words: Sequence[LaterWord], *, rescore: bool) -> list[Quote]:
    """Return ranked quotes in the order in which they get room, each with its later words beside it.

    With `rescore`, later words that bind or outrank a quote rise to just below or just above it.
    """
    if not later_words:
        return list(quotes)
    by_earlier = _by_earlier(later_words)
    ordered: dict[QuoteKey, Quote] = {}
    visited: set[QuoteKey] = set()

    def place(quote: Quote) -> None:
        if quote.key in visited:
            return
        visited.add(quote.key)
        words = by_earlier.get(quote.key, ())
        for word in words:
            if word.outranks:
                place(word.later)
        ordered[quote.key] = quote
        for word in words:
            place(word.later)

    for quote in quotes:
        place(quote)

    for word in sorted(later_words, key=lambda word: word.earlier.record.time):  # So that a rise passes along a chain.
        if (word.binds or word.outranks) and word.earlier.key in ordered:
            later = ordered[word.later.key]
            if rescore or later.reason is QuoteReason.LATER_WORD:
                ordered[later.key] = _raise_to(later, ordered[word.earlier.key], above=word.outranks)

    ceiling = 1.0  # Relevance must still fall with the score.
    for quote in sorted(ordered.values(), key=lambda quote: (-quote.score, -quote.relevance)):
        if quote.relevance > ceiling:
            ordered[quote.key] = quote._replace(relevance=ceiling)
        ceiling = min(ceiling, quote.relevance)
    return list(ordered.values())


def lead_with_later_words(
    leading: Sequence[Quote], later_words: Sequence[LaterWord], fit: Callable[[Sequence[Quote]], Sequence[Quote]]
) -> Sequence[Quote]:
    """Return the leading quotes, and after them their later words, each in the part of the quote that it changes.

    `fit` returns those of some quotes that have room. One is left out if the words that bind it have none.
    """
    by_earlier = _by_earlier(later_words)
    kept = list(leading)
    while True:
        words = [(quote, word) for quote in kept for word in _follow(quote, by_earlier, only_binding=False)]
        quotes = list(kept)
        for quote, word in words:
            if not any(other.covers(word.later_alone) for other in quotes):
                reason = QuoteReason.LATER_WORD
                quotes.append(word.later_alone._replace(part=quote.part, reason=reason, relevance=quote.relevance))

        fitted = fit(quotes)
        unmet = [
            quote
            for quote in kept
            for word in _follow(quote, by_earlier, only_binding=True)
            if not any(other.covers(word.later_alone) for other in fitted)
        ]
        if not unmet:
            return fitted
        kept.remove(unmet[-1])


def binding_words(later_words: Sequence[LaterWord], quotes: Sequence[Quote]) -> list[LaterWord]:
    """Return the later words without which each of some quotes may not be shown, with every chain followed to its end.

    Each names the later quote as it stands among `quotes`.
    """
    by_earlier = _by_earlier(later_words)
    by_key = {quote.key: quote for quote in quotes}
    bindings = []
    for first in later_words:
        if first.binds and first.earlier.key in by_key:
            for word in (first, *_follow(first.later, by_earlier, only_binding=True)):
                bindings.append(first._replace(later=by_key[word.later.key]))
    return bindings


def _judge(match: Match, record: StoredRecord) -> _Tie:
    """Return how surely a match changes its quote, now that the record of its later words has been read."""
    sentence = record.text[slice(*match.sentence)]
    points_back = match.next_turn_bonus and _POINTS_BACK.search(sentence)
    log_odds = match.log_odds + (match.next_turn_bonus if points_back else 0)
    changed = match.quote.record.text[slice(*match.changed)]
    if log_odds < _OFFERED_LOG_ODDS or wordings.count_asked_terms(changed):
        return _Tie.NONE
    if not match.corrects and _says_same_of_other(sentence, changed):
        return _Tie.NONE

    chance = 1 if points_back or match.corrects else match.chance
    if log_odds < _BINDING_LOG_ODDS or chance < _BINDING_CHANCE or len(changed) > _MAX_BOUND_CHARACTERS:
        return _Tie.POSSIBLE
    return _Tie.SURE if log_odds >= _OUTRANKING_LOG_ODDS and chance >= _OUTRANKING_CHANCE else _Tie.LIKELY


def _says_same_of_other(sentence: str, changed: str) -> bool:
    """Return whether two sentences differ in their subjects and then go on alike, which makes them close but apart."""
    first, second = _OPENING.match(changed.lower()), _OPENING.match(sentence.lower())
    return bool(first and second and first["subject"] != second["subject"] and first["next"] == second["next"])


def _from_match(match: Match) -> _Found:
    start, end = match.span
    extent = match.span if end - start <= _MAX_WHOLE_SPAN_CHARACTERS else match.sentence
    return _Found(match.quote, match.changed, match.seq, match.sentence, extent, match)


def _from_succession(succession: Succession) -> _Found:
    quote, claim, successor = succession
    changed = (max(claim.start, quote.start), min(claim.end, quote.end))
    sentence = (successor.start, min(successor.end, successor.start + _MAX_SUCCESSOR_CHARACTERS))
    return _Found(quote, changed, successor.record_seq, sentence, sentence, match=None)


def _by_earlier(later_words: Iterable[LaterWord]) -> dict[QuoteKey, list[LaterWord]]:
    """Return the later words of each quote, the latest first."""
    by_earlier: dict[QuoteKey, list[LaterWord]] = {}
    for word in sorted(later_words, key=lambda word: (word.later.record.time, word.later.record.seq), reverse=True):
        by_earlier.setdefault(word.earlier.key, []).append(word)
    return by_earlier


def _follow(
    quote: Quote, by_earlier: Mapping[QuoteKey, Sequence[LaterWord]], *, only_binding: bool
) -> Iterator[LaterWord]:
    """Yield a quote's later words, and theirs in turn, each once."""
    seen = {quote.key}
    waiting = [quote]
    while waiting:
        for word in by_earlier.get(waiting.pop().key, ()):
            if word.later.key not in seen and (word.binds or not only_binding):
                seen.add(word.later.key)
                waiting.append(word.later)
                yield word


def _raise_to(later: Quote, earlier: Quote, *, above: bool) -> Quote:
    """Return a later quote with a score just above or just below that of an earlier one, unless its own is higher."""
    score = earlier.score + (_SCORE_STEP if above else -_SCORE_STEP)
    if later.score >= score:
        return later
    signals = with_change(later.signals, LATER_WORD, score - later.score) if earlier.signals else ()
    return later._replace(score=score, relevance=max(later.relevance, earlier.relevance), signals=signals)


def _count_terms(query: ParsedQuery, text: str) -> int:
    return len(set(query.terms).intersection(tokenizer.content_stems(text)))
