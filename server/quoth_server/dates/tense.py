"""What the clause around a phrase says of it: whether it is past, to come, or a habit."""

import re

from quoth_server.domain.days import DateDirection

_REACH = 100  # Characters each way. A bound keeps a text without full stops linear.
_SENTENCE_END = re.compile(r"[.!?;](?:\s|$)|\n")
_CLAUSE_ENDS = (". ", "! ", "? ", ";", "\n", " but ", ", and ", ", so ")
_ASIDES = (*_CLAUSE_ENDS, ",", ")", ":", " - ")
_LETTERS = bytes(c if c in b"abcdefghijklmnopqrstuvwxyz'" else ord(" ") for c in range(256))

_PAST = frozenset(
    """was were wasn't weren't had did didn't went got saw met made took came bought left said told gave found began
    ran won lost wrote spent felt ate drank flew drove sent paid sold heard broke fell kept brought caught taught
    thought threw wore woke spoke slept sang swam rode built became chose held sat knew forgot been born""".split()
)
_FUTURE = frozenset(
    """will won't shall gonna going plan plans planning due upcoming coming deadline let's lets hope hoping want wants
    wanna need needs must should can could expect expected expecting scheduled intend aim forward soon remind
    thinking considering preparing starts begins ends leaves arrives opens expires see schedule""".split()
)
_BE = frozenset("am is are i'm im we're you're they're he's she's it's be being get isn't aren't".split())
_NOT_VERBS = frozenset("excited interested tired worried bed red speed indeed hundred feed based supposed".split())
_HABITUAL = frozenset(
    """every each usually always typically normally often sometimes generally weekly annually yearly monthly
    mondays tuesdays wednesdays thursdays fridays saturdays sundays weekdays weekends
    celebrated peak""".split()
)
_POSSIBLE = frozenset("can could how would many much should".split())
_SPEAKER = frozenset("i i'm im i'll i've we we're we'll we've my our".split())
_MOVING = re.compile(r"\b(?:mov|reschedul|chang|push|postpon|shift|switch|delay|bump)(?:e|ed|es|ing)?\b")


def _leading(low: str, start: int) -> list[str]:
    text = low[max(0, start - _REACH) : start]
    for boundary in _CLAUSE_ENDS:
        if boundary in text:
            text = text.rpartition(boundary)[2]
    return _words(text)


def _trailing(low: str, end: int, boundaries: tuple[str, ...] = _CLAUSE_ENDS) -> list[str]:
    text = low[end : end + _REACH]
    for boundary in boundaries:
        if boundary in text:
            text = text.partition(boundary)[0]
    return _words(text)


def _words(text: str) -> list[str]:
    return text.encode().translate(_LETTERS).decode().split()


def _sign(words: list[str], n: int) -> DateDirection | None:
    word = words[n]
    if word in _PAST:
        return DateDirection.PAST
    if word not in _FUTURE and not word.endswith(("ed", "ing", "'ll")):
        return None
    earlier = words[max(0, n - 2) : n]
    if word == "see":
        return DateDirection.FUTURE if words[n + 1 : n + 2] in (["you"], ["u"], ["ya"]) else None
    if word in ("going", "coming") and _BE.isdisjoint(earlier) and words[n + 1 : n + 2] not in (["to"], ["up"]):
        return None
    if word in _FUTURE or word.endswith("'ll"):
        return DateDirection.FUTURE
    if word.endswith("ed") and word not in _NOT_VERBS and _BE.isdisjoint(earlier):
        return DateDirection.PAST
    if word.endswith("ing") and not word.endswith("thing") and not _BE.isdisjoint(earlier):
        return DateDirection.FUTURE
    return None


def tense(low: str, start: int, end: int, *, firm: bool = False) -> DateDirection | None:
    """That of the nearest verb before the phrase, or failing that of the first one after it.

    With `firm`, only in a clause about the speaker that is not mere advice or possibility.
    """
    words = _leading(low, start)
    if firm and (_SPEAKER.isdisjoint(words) or not _POSSIBLE.isdisjoint(words)):
        return None
    cue = next((word for word in words[:-3:-1] if word != "the"), "")
    if cue == "since":
        return DateDirection.PAST
    for n in reversed(range(len(words))):
        if sign := _sign(words, n):
            # What was "booked for Friday" may be yet to come, and "I'll file the bills from May" looks back.
            return (
                None
                if cue == ("for" if sign is DateDirection.PAST else "from") and " to " not in low[start:end]
                else sign
            )
    if cue in ("by", "until", "till"):
        return DateDirection.FUTURE
    words = _trailing(low, end, _ASIDES if len(words) > 2 else _CLAUSE_ENDS)
    return next((sign for n in range(len(words)) if (sign := _sign(words, n))), None)


def is_present(low: str, start: int) -> bool:
    """As in "my exam is in a week" and "I have an exam in a week"."""
    words = _leading(low, start)
    return not _BE.isdisjoint(words[-3:]) or "have" in words[-6:] or "back" in words[-2:]


def is_arranged(low: str, start: int) -> bool:
    """As in "the party is on Saturday" and "are we on for Saturday?"."""
    words = _leading(low, start)
    return words[-1:] in (["on"], ["for"]) and not _BE.isdisjoint(words) and _PAST.isdisjoint(words)


def is_possible(low: str, start: int) -> bool:
    """As in "you can learn it in a week", where the week is how long it takes."""
    return not _POSSIBLE.isdisjoint(_leading(low, start))


def is_habit(low: str, start: int, end: int) -> bool:
    words = _leading(low, start)[-10:] + _trailing(low, end)[:3]
    return not _HABITUAL.isdisjoint(words)


def is_moved(low: str, start: int) -> bool:
    """What "moved from Monday to Friday" does not last from one to the other."""
    return bool(_MOVING.search(" ".join(_leading(low, start))))


def same_sentence(low: str, end: int, start: int) -> bool:
    return start - end < _REACH and not _SENTENCE_END.search(low, end, start)
