"""Fit quotes and annotations into a budget.

A token is four UTF-8 bytes of the prompt, framing included. Any leading quotes are paid for first, and ranked quotes
fill the rest. Annotations, and any further quotes that they cite, then take a limited share of the budget back from the
ranked quotes that were last in line.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from quoth_server.domain.limits import BYTES_PER_TOKEN
from quoth_server.index import chunker, tokenizer
from quoth_server.models.interface import Floats
from quoth_server.recall.candidates import Ints
from quoth_server.recall.prompt import (
    FRAME_BYTES,
    QuoteLine,
    Section,
    annotation_heading,
    parts_bytes,
    render_annotation,
    render_quote,
    section_heading,
)
from quoth_server.recall.types import (
    Annotation,
    AnnotationKind,
    Citation,
    LaterWord,
    Part,
    Quote,
    QuoteKey,
    QuoteReason,
)

QUOTE_OVERHEAD_BYTES = 24
"""What a quote adds to its text on average: its number, its speaker and its part of a heading."""

WIDEST_QUOTE_NUMBER = "[999]"
"""The most room that a quote's number takes, in a pack of under a thousand quotes."""

_STANDING_SHARE = 0.25  # The most of a budget that instructions and pins take, with their later words.
_STANDING_PARTS = (Part.INSTRUCTIONS, Part.PINS)
_ANNOTATION_SHARE = 0.15
_MIN_GAP_BYTES = 200  # A gap this large goes to the start of the next passage, rather than to a poor short one.
_MIN_PASSAGE_BYTES = 400
_MIN_QUOTE_OVERHEAD_BYTES = 10  # The least that a number, a speaker and a line break usually add.
_SPARE_QUOTES = 6  # How many further quotes to try, in case they fill the last gap.
_SHORTEST_NOTE_BYTES = len(" (last year = 2026)")


class Packing(NamedTuple):
    """The quotes on offer for one pack, and the rules by which they fill it."""

    offered: Sequence[QuoteLine]
    """In the order in which they get room."""
    budget: int
    """Tokens."""
    query_terms: Collection[str] = ()
    """What to keep if the first quote has to be cut down."""
    show_scope: bool = False
    no_gaps: bool = False
    """Stop at the first quote that does not fit, as a list of the latest records must."""
    leading: Sequence[QuoteLine] = ()
    """Lines that come before all that is offered, and are never cut or displaced. They must fit."""
    notice_bytes: int = 0
    """The room that the pack's notice takes."""
    limit: float = math.inf
    """The most lines that may follow the leading ones."""
    bindings: Sequence[LaterWord] = ()
    """Later words without which an offered line may not be shown."""

    @property
    def room(self) -> int:
        """The bytes that quotes and annotations share."""
        return room_for_quotes(self.budget) - self.notice_bytes


class _QuoteRoom:
    """The account of the bytes that one pack's quotes take, with their numbers, headings and titles."""

    def __init__(self, max_bytes: int, show_scope: bool) -> None:
        self.left = max_bytes
        self.lines: list[QuoteLine] = []
        self._show_scope = show_scope
        self._sections: set[Section] = set()
        self._parts: set[Part] = set()

    def take(self, line: QuoteLine) -> bool:
        """Pay for a line, and return whether there was room."""
        section = line.section
        cost = len(f"[{len(self.lines) + 1}]") + line.size
        if cost <= self.left and section not in self._sections:
            cost += len(section_heading(section, self._show_scope).encode())
            if section.part not in self._parts:
                cost += parts_bytes({*self._parts, section.part}) - parts_bytes(self._parts)
        if cost > self.left:
            return False
        self.left -= cost
        self.lines.append(line)
        self._sections.add(section)
        self._parts.add(section.part)
        return True

    def take_together(self, lines: Sequence[QuoteLine]) -> bool:
        """Pay for all of some lines or for none, and return whether there was room."""
        if len(lines) == 1:
            return self.take(lines[0])
        before = (self.left, self.lines.copy(), self._sections.copy(), self._parts.copy())
        if all(map(self.take, lines)):
            return True
        self.left, self.lines, self._sections, self._parts = before
        return False


def room_for_standing(budget: int) -> int:
    """Return the most bytes that the standing part may take, with its titles and headings."""
    return int(budget * BYTES_PER_TOKEN * _STANDING_SHARE)


def room_for_quotes(budget: int) -> int:
    """Return how many bytes of a budget are left once the prompt's opening and closing are paid for."""
    return budget * BYTES_PER_TOKEN - FRAME_BYTES


def lines_that_fit(quotes: Iterable[Quote], max_bytes: int, *, show_scope: bool) -> list[QuoteLine]:
    """Return the lines of those quotes that fit whole in so many bytes, taking each in turn."""
    room = _QuoteRoom(max_bytes, show_scope)
    for quote in quotes:
        room.take(render_quote(quote))
    return room.lines


def leading_that_fit(quotes: Sequence[Quote], budget: int, *, show_scope: bool) -> list[Quote]:
    """Return those of a pack's leading quotes that fit whole. No later word takes the standing part over its share."""
    standing = [quote for quote in quotes if quote.part in _STANDING_PARTS]
    if later_keys := {quote.key for quote in standing if quote.reason is QuoteReason.LATER_WORD}:
        within_share = lines_that_fit(standing, room_for_standing(budget), show_scope=show_scope)
        surplus_keys = later_keys - {line.quote.key for line in within_share}
        quotes = [quote for quote in quotes if quote.key not in surplus_keys]
    return [line.quote for line in lines_that_fit(quotes, room_for_quotes(budget), show_scope=show_scope)]


def lines_bytes(lines: Sequence[QuoteLine], show_scope: bool) -> int:
    """Return the bytes that these lines take in a prompt, with their numbers, headings and titles."""
    sections = {line.section for line in lines}
    headings = [section_heading(section, show_scope) for section in sections]
    numbered = [f"[{number}]{line.text}" for number, line in enumerate(lines, 1)]
    return len("".join(headings + numbered).encode()) + parts_bytes({section.part for section in sections})


def room_for_annotations(budget: int) -> int:
    """Return the most bytes that annotations may take, with any quotes that are there only because they are cited."""
    return int(budget * BYTES_PER_TOKEN * _ANNOTATION_SHARE)


def packing_order(scores: Floats, sizes: Ints) -> Ints:
    """Return the order in which candidates get room: the best one, then the rest by value for their size."""
    priority = scores - np.log(sizes + QUOTE_OVERHEAD_BYTES)  # A score is a log of odds, so this is value per byte.
    priority[scores.argmax()] = np.inf
    return np.argsort(-priority, kind="stable")


def shortlist(order: Ints, sizes: Ints, budget: int, *, no_gaps: bool = False) -> list[int]:
    """Return the positions in `order` that stand a chance of fitting, so that only their text need be read."""
    room = room_for_quotes(budget)
    costs = sizes[order] + _MIN_QUOTE_OVERHEAD_BYTES
    fitting_count = max(int(costs.cumsum().searchsorted(room)), 1)
    if no_gaps:
        return list(order[: fitting_count + _SPARE_QUOTES].tolist())

    # The costs are only estimates, so the last gap may be somewhat larger than they suggest.
    gap = max(room - int(costs[:fitting_count].sum()), 0) + room // 10
    head_count = fitting_count + 1  # The next may be cut to fill that gap.
    spares = order[head_count:][costs[head_count:] <= gap][:_SPARE_QUOTES]
    return [*order[:head_count].tolist(), *spares.tolist()]


def fill_budget(packing: Packing, *, promoted: Sequence[Quote] = (), reserved_bytes: int = 0) -> list[QuoteLine]:
    """Return the leading lines, and then the offered lines that fit in turn. The first of those may be cut down.

    A passage that does not fit gives its start, if much room is left.
    A line gets room only together with the later words that bind it. `promoted` quotes get room straight after the
    best one, whether or not they were on offer.
    """
    offered = _promote(packing.offered, promoted) if promoted else packing.offered
    room = _QuoteRoom(packing.room - reserved_bytes, packing.show_scope)
    leading = packing.leading
    for line in leading:
        room.take(line)

    leading_seqs = {line.quote.record.seq for line in leading}
    leading_wordings = {line.quote.wording for line in leading}
    bound_seqs = {quote.record.seq for word in packing.bindings for quote in (word.earlier, word.later)}
    max_lines = len(leading) + packing.limit

    def place(line: QuoteLine) -> bool:
        """Return whether a line, or a leading copy of it, is in the pack, putting it there if there is room."""
        quote = line.quote
        seq = quote.record.seq
        if leading and (quote.wording in leading_wordings or (seq in leading_seqs and _holds(leading, quote))):
            return True
        if seq not in bound_seqs:
            return room.take(line)

        missing = [] if _holds(room.lines, quote) else [line]
        later = {word.later.key: word.later for word in packing.bindings if word.is_needed_by(quote)}
        missing += [render_quote(other) for other in later.values() if not _holds(room.lines, other)]
        return len(room.lines) + len(missing) <= max_lines and room.take_together(missing)

    for whole_line in offered:
        if len(room.lines) >= max_lines:
            break
        if len(room.lines) == len(leading):
            is_placed = any(map(place, _ever_shorter_cuts(whole_line, packing.query_terms)))
        elif leading or whole_line.quote.record.seq in bound_seqs:
            is_placed = place(whole_line)
        else:
            is_placed = room.take(whole_line)
        if not is_placed and packing.no_gaps:
            break
        is_passage = whole_line.size >= _MIN_PASSAGE_BYTES and whole_line.quote.record.seq not in bound_seqs
        if not is_placed and is_passage and room.left >= _MIN_GAP_BYTES:
            any(map(room.take, _ever_shorter_starts(whole_line.quote)))
    return room.lines


def missing_citations(
    packing: Packing, lines: Sequence[QuoteLine], annotations: Sequence[Annotation]
) -> list[Citation]:
    """Return what the annotations cite that the lines do not quote, for the caller to fetch.

    A pack without gaps takes no quote out of its order, so it has nothing to fetch.
    """
    if packing.no_gaps:
        return []
    quotes = [line.quote for line in lines]
    citations = (citation for annotation in annotations for citation in annotation.citations)
    return [citation for citation in citations if not citation.find_quote(quotes)]


def fit_annotations(
    packing: Packing,
    lines: Sequence[QuoteLine],
    annotations: Sequence[Annotation],
    *,
    fetched_quotes: Sequence[Quote] = (),
    optional_notes: Iterable[Annotation] = (),
) -> tuple[Sequence[QuoteLine], list[Annotation]]:
    """Make room for annotations in a full pack, and return the lines and the annotations that fit together.

    `lines` fill the budget without annotations, and `annotations` come most important first. `fetched_quotes` are the
    quotes for `missing_citations`. `optional_notes` are not worth the room of any quote, so they are iterated only if
    some room is left over.
    """
    available_quotes = [line.quote for line in lines] + list(fetched_quotes)
    room_after_leading = packing.room - lines_bytes(packing.leading, packing.show_scope)
    max_bytes = min(room_for_annotations(packing.budget), room_after_leading)
    room = _AnnotationRoom(max_bytes, quote_count=len(available_quotes))
    cited_quotes: dict[QuoteKey, Quote] = {}
    free_places = packing.limit - len(lines) + len(packing.leading)  # A citation never displaces a quote of a limit.
    paid_for = []
    for annotation in annotations:
        matches = [citation.find_quote(available_quotes) for citation in annotation.citations]
        quotes = [quote for quote in matches if quote]
        new_quotes = {
            quote.key: quote
            for quote in quotes
            if quote.key not in cited_quotes and any(quote is fetched for fetched in fetched_quotes)
        }
        new_quote_bytes = sum(_max_quote_bytes(quote, packing.show_scope) for quote in new_quotes.values())
        if len(quotes) == len(matches) and len(new_quotes) <= free_places and room.take(annotation, new_quote_bytes):
            free_places -= len(new_quotes)
            cited_quotes.update((quote.key, quote) for quote in quotes)
            paid_for.append(annotation)
        elif annotation.beside and annotation.citations:
            # A note is still worth having without its citations: "superseded", if not by what.
            bare_note = annotation._replace(citations=())
            if room.take(bare_note):
                paid_for.append(bare_note)

    if paid_for:
        # Cited quotes get room first, unless that would leave a gap in an order that must have none.
        promoted = [] if packing.no_gaps else list(cited_quotes.values())
        lines = fill_budget(packing, promoted=promoted, reserved_bytes=room.used)
    quotes = [line.quote for line in lines]
    quote_keys = {quote.key for quote in quotes}
    shown = _drop_unsupported(paid_for, quotes, quote_keys)

    unused_bytes = packing.room - lines_bytes(lines, packing.show_scope) - room.used
    room.left = min(room.left, unused_bytes)
    if room.left >= _SHORTEST_NOTE_BYTES:
        for note in optional_notes:
            if note.beside in quote_keys and room.take(note):
                shown.append(note)
    return lines, shown


class _AnnotationRoom:
    """The account of the bytes that one pack's annotations may take."""

    def __init__(self, max_bytes: int, quote_count: int) -> None:
        self.left = max_bytes
        self.used = 0
        """The bytes of the annotations themselves, without the quotes that they brought in."""
        self._highest_number = quote_count + 1
        self._kinds_with_heading = {AnnotationKind.NOTE}  # Notes need none.

    def take(self, annotation: Annotation, new_quote_bytes: int = 0) -> bool:
        """Pay for an annotation and the quotes that it brings in, and return whether there was room."""
        heading = "" if annotation.kind in self._kinds_with_heading else annotation_heading(annotation.kind)
        # The quotes have no numbers yet, so allow for the widest.
        text = render_annotation(annotation, [self._highest_number] * len(annotation.citations))
        annotation_bytes = len(f"{heading}{text}".encode())
        if annotation_bytes + new_quote_bytes > self.left:
            return False
        self.left -= annotation_bytes + new_quote_bytes
        self.used += annotation_bytes
        self._kinds_with_heading.add(annotation.kind)
        return True


def _drop_unsupported(
    annotations: Sequence[Annotation], quotes: Sequence[Quote], quote_keys: Collection[QuoteKey]
) -> list[Annotation]:
    """Return the annotations whose quotes are all still in the pack, without a timeline of only one event."""
    supported = []
    for annotation in annotations:
        if annotation.beside and annotation.beside not in quote_keys:
            continue
        if all(citation.find_quote(quotes) for citation in annotation.citations):
            supported.append(annotation)
    if sum(annotation.kind is AnnotationKind.TIMELINE for annotation in supported) == 1:
        return [annotation for annotation in supported if annotation.kind is not AnnotationKind.TIMELINE]
    return supported


def _promote(offered: Sequence[QuoteLine], promoted: Sequence[Quote]) -> list[QuoteLine]:
    """Return the offered lines with the promoted quotes straight after the first, and no quote twice."""
    front = {line.quote.key: line for line in (*offered[:1], *map(render_quote, promoted))}
    rest = [line for line in offered if line.quote.key not in front]
    return [*front.values(), *rest]


def _max_quote_bytes(quote: Quote, show_scope: bool) -> int:
    """Return an upper bound on the bytes that a quote adds to a prompt, heading and number included."""
    line = render_quote(quote)
    return len(f"{section_heading(line.section, show_scope)}{WIDEST_QUOTE_NUMBER}{line.text}".encode())


def _holds(lines: Iterable[QuoteLine], quote: Quote) -> bool:
    """Return whether one of the lines is this quote, even if cut short, or has all of its text."""
    seq = quote.record.seq
    same_record = [line.quote for line in lines if line.quote.record.seq == seq]
    return any(other.covers(quote) or other.key == quote.key for other in same_record)


def _ever_shorter_cuts(whole_line: QuoteLine, query_terms: Collection[str]) -> Iterator[QuoteLine]:
    """Yield a line and then ever shorter cuts of it, first by sentences and then by words.

    Each cut drops a part from the end that is further from the part which matches the query best.
    """
    yield whole_line
    quote = whole_line.quote
    text = quote.record.text
    wanted_terms = set(query_terms)

    span = (quote.start, quote.end)
    for divide in (chunker.split_sentences, chunker.split_words):
        parts = divide(text, span)
        match_counts = [len(wanted_terms & _terms_in(text[start:end])) for start, end in parts]
        best = match_counts.index(max(match_counts))
        first = 0
        last = len(parts) - 1
        while first < last:
            if best - first > last - best:
                first += 1
            else:
                last -= 1
            span = (parts[first][0], parts[last][1])
            yield render_quote(quote.cut(*span))


def _ever_shorter_starts(quote: Quote) -> Iterator[QuoteLine]:
    """Yield the lines of a quote's first sentences, ever fewer, as long as they are enough to be worth reading."""
    for _, end in reversed(chunker.split_sentences(quote.record.text, (quote.start, quote.end))[:-1]):
        if end - quote.start >= _MIN_GAP_BYTES // 2:
            yield render_quote(quote.cut(quote.start, end))


def _terms_in(text: str) -> set[str]:
    """Return every term by which a query could match a text."""
    terms: set[str] = set()
    for piece in map(tokenizer.analyse, text.split()):
        terms.update(tokenizer.stems(piece.words), piece.exact, piece.symbols)
    return terms
