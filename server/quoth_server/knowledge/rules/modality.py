"""How a clause is put: asserted, denied, or neither."""

from enum import Enum

from quoth_server.index.chunker import Span
from quoth_server.knowledge.rules.clauses import REACH, Passage
from quoth_server.knowledge.rules.grammar import pattern


class Mood(Enum):
    PLAIN = "plain"
    NEGATED = "negated"
    """Simply denied, or ended."""
    UNSURE = "unsure"
    """A question, wish, condition, hedge, quotation or the like."""


def mood(text: str, start: int, end: int) -> Mood:
    """How the clause that holds `text[start:end]` is put. A span over clauses that differ is `UNSURE`."""
    passage = Passage(text)
    found = {_mood(passage, *clause) for clause in _clauses(passage, max(start, 0), min(end, len(text)))}
    return found.pop() if len(found) == 1 else Mood.UNSURE


def is_unsure(passage: Passage, start: int, verb_end: int, end: int, *, note: bool = False) -> bool:
    """For the clause from `start` to `end`. A hedge counts up to `verb_end`: "decided to think it over" is none.

    A `note` is kept whole, so a condition in it is not lost.
    """
    lower = passage.lower
    first, last = passage.sentence(start)
    return bool(
        pattern("{hedge}").search(lower, start, verb_end)
        or pattern("{before}").search(lower, first, verb_end)
        or (not note and pattern("{after}").match(lower, verb_end, end + REACH))
        or _is_asked(lower, first, end, last)
        or passage.is_borrowed(start)
        or passage.is_borrowed(max(start, verb_end - 1))
    )


def _is_asked(lower: str, first: int, end: int, last: int) -> bool:
    if pattern("{question}").match(lower, first, last) and not lower.endswith((".", "!"), first, last):
        return True
    # "I live in Oslo, so what should I wear?" asks only its second half.
    return "?" in lower[max(first, last - 3) : last] and not pattern("{next_question}").search(lower, end, last)


def _clauses(passage: Passage, start: int, end: int) -> list[Span]:
    """Each clause that the span touches, from its own start to no further than the span's end."""
    lower = passage.lower
    found = []
    while visible := pattern(r"\w").search(lower, start, max(start, end)):
        start = visible.start()
        first, last = passage.sentence(start)
        turns = [turn.span() for turn in pattern("{turn}").finditer(lower, first, last)]
        opening = max((after for _, after in turns if after <= start), default=first)
        closing = min((before for before, _ in turns if before > start), default=last)
        if not pattern(r"\W*{lead}\W*").fullmatch(f"{lower[opening:closing]} "):
            found.append((opening, min(closing, end)))
        start = min((after for _, after in turns if after > start), default=max(last, start + 1))
    return found


def _mood(passage: Passage, start: int, end: int) -> Mood:
    lower = passage.lower
    start = end - len(lower[start:end].lstrip())
    end = start + len(lower[start:end].rstrip(".!? "))
    # A span may stop short of the verb, or run on over what undoes it.
    rest = pattern("{turn}|[.!?,\n]|$").search(lower, end, end + REACH)
    verb_end = rest.start() if rest and not pattern(" ").search(lower, start, end) else end
    if is_unsure(passage, start, verb_end, end) or pattern("{after}").match(lower, start, end + REACH):
        return Mood.UNSURE
    denials = len(pattern("{negation}").findall(lower, start, verb_end))
    return (Mood.PLAIN, Mood.NEGATED, Mood.UNSURE)[min(denials, 2)]
