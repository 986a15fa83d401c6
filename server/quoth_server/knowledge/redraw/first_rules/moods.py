"""Whether a clause is a question, wish, condition, hedge, quotation or the like."""

from quoth_server.knowledge.redraw.first_rules.grammar import pattern
from quoth_server.knowledge.redraw.first_rules.passage import REACH, Passage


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
