"""What the clause around a date phrase says about it: whether it is past, still to come, or a habit.

Each function takes the text after `scanner.fold_to_ascii`, and the offsets of the phrase in it.
"""

import re

from quoth_server.domain.times import DateDirection

_MAX_DISTANCE = 100  # Characters to read each way. The bound keeps the work linear in a text without full stops.
_SENTENCE_END = re.compile(r"[.!?;](?:\s|$)|\n")
_CLAUSE_ENDS = (". ", "! ", "? ", ";", "\n", " but ", ", and ", ", so ")
_CLAUSE_ENDS_AND_PAUSES = (*_CLAUSE_ENDS, ",", ")", ":", " - ")
_KEEP_LETTERS = bytes(code if code in b"abcdefghijklmnopqrstuvwxyz'" else ord(" ") for code in range(256))

_PAST_WORDS = frozenset(
    """was were wasn't weren't had did didn't went got saw met made took came bought left said told gave found began
    ran won lost wrote spent felt ate drank flew drove sent paid sold heard broke fell kept brought caught taught
    thought threw wore woke spoke slept sang swam rode built became chose held sat knew forgot been born""".split()
)
_FUTURE_WORDS = frozenset(
    """will won't shall gonna going plan plans planning due upcoming coming deadline let's lets hope hoping want wants
    wanna need needs must should can could expect expected expecting scheduled intend aim forward soon remind
    thinking considering preparing starts begins ends leaves arrives opens expires see schedule""".split()
)
_FORMS_OF_BE = frozenset("am is are i'm im we're you're they're he's she's it's be being get isn't aren't".split())
_NOT_PAST_TENSE = frozenset("excited interested tired worried bed red speed indeed hundred feed based supposed".split())
"""Words that end in "ed" but do not put a clause in the past."""
_HABIT_WORDS = frozenset(
    """every each usually always typically normally often sometimes generally weekly annually yearly monthly
    mondays tuesdays wednesdays thursdays fridays saturdays sundays weekdays weekends
    celebrated peak""".split()
)
_HYPOTHETICAL_WORDS = frozenset("can could how would many much should".split())
_FIRST_PERSON_WORDS = frozenset("i i'm im i'll i've we we're we'll we've my our".split())
_RESCHEDULING_VERB = re.compile(r"\b(?:mov|reschedul|chang|push|postpon|shift|switch|delay|bump)(?:e|ed|es|ing)?\b")


def direction_from_tense(lower: str, start: int, end: int, *, personal: bool = False) -> DateDirection | None:
    """Return whether the clause around a phrase is about the past or the future, or None if it does not show.

    The nearest verb before the phrase decides, or failing that the first one after it. With `personal`, the clause
    must also be about the speaker, and not mere advice or possibility.
    """
    before = _words_before(lower, start)
    if personal and (_FIRST_PERSON_WORDS.isdisjoint(before) or not _HYPOTHETICAL_WORDS.isdisjoint(before)):
        return None

    preposition = next((word for word in reversed(before[-2:]) if word != "the"), "")
    if preposition == "since":
        return DateDirection.PAST

    for position in reversed(range(len(before))):
        if direction := _direction_of_word(before, position):
            # What was "booked for Friday" may be yet to come, and "I'll file the bills from May" looks back.
            contrary_preposition = "for" if direction is DateDirection.PAST else "from"
            is_range = " to " in lower[start:end]
            return None if preposition == contrary_preposition and not is_range else direction

    if preposition in ("by", "until", "till"):
        return DateDirection.FUTURE

    # A phrase that opens its clause may be set off by a comma, as in "On Friday, we left".
    opens_clause = len(before) <= 2
    after = _words_after(lower, end, _CLAUSE_ENDS if opens_clause else _CLAUSE_ENDS_AND_PAUSES)
    for position in range(len(after)):
        if direction := _direction_of_word(after, position):
            return direction
    return None


def is_present_tense(lower: str, start: int) -> bool:
    """Return whether the phrase follows a present tense, as in "my exam is in a week" or "I have an exam in a week"."""
    before = _words_before(lower, start)
    return not _FORMS_OF_BE.isdisjoint(before[-3:]) or "have" in before[-6:] or "back" in before[-2:]


def is_arrangement(lower: str, start: int) -> bool:
    """Return whether the phrase dates a plan, as in "the party is on Saturday" or "are we on for Saturday?"."""
    before = _words_before(lower, start)
    if not before or before[-1] not in ("on", "for"):
        return False
    return not _FORMS_OF_BE.isdisjoint(before) and _PAST_WORDS.isdisjoint(before)


def is_hypothetical(lower: str, start: int) -> bool:
    """Return whether the clause says what is possible, as in "you can learn it in a week", where no day is meant."""
    return not _HYPOTHETICAL_WORDS.isdisjoint(_words_before(lower, start))


def is_habit(lower: str, start: int, end: int) -> bool:
    """Return whether the clause describes a habit, as in "we usually ski in March"."""
    nearby = _words_before(lower, start)[-10:] + _words_after(lower, end)[:3]
    return not _HABIT_WORDS.isdisjoint(nearby)


def is_rescheduling(lower: str, start: int) -> bool:
    """Return whether the clause moves something, as in "moved from Monday to Friday", which is not a range."""
    return bool(_RESCHEDULING_VERB.search(" ".join(_words_before(lower, start))))


def in_same_sentence(lower: str, first_end: int, second_start: int) -> bool:
    """Return whether two phrases stand close together in one sentence."""
    return second_start - first_end < _MAX_DISTANCE and not _SENTENCE_END.search(lower, first_end, second_start)


def _words_before(lower: str, start: int) -> list[str]:
    """Return the words from the beginning of the clause up to `start`."""
    text = lower[max(0, start - _MAX_DISTANCE) : start]
    for boundary in _CLAUSE_ENDS:
        if boundary in text:
            text = text.rpartition(boundary)[2]
    return _split_words(text)


def _words_after(lower: str, end: int, boundaries: tuple[str, ...] = _CLAUSE_ENDS) -> list[str]:
    """Return the words from `end` up to the first of the boundaries."""
    text = lower[end : end + _MAX_DISTANCE]
    for boundary in boundaries:
        if boundary in text:
            text = text.partition(boundary)[0]
    return _split_words(text)


def _split_words(text: str) -> list[str]:
    return text.encode().translate(_KEEP_LETTERS).decode().split()


def _direction_of_word(words: list[str], position: int) -> DateDirection | None:
    """Return whether the word at `position` points to the past or the future, going also by its neighbours."""
    word = words[position]
    if word in _PAST_WORDS:
        return DateDirection.PAST
    if word not in _FUTURE_WORDS and not word.endswith(("ed", "ing", "'ll")):
        return None

    follows_be = not _FORMS_OF_BE.isdisjoint(words[max(0, position - 2) : position])
    next_word = words[position + 1] if position + 1 < len(words) else ""
    if word == "see":
        return DateDirection.FUTURE if next_word in ("you", "u", "ya") else None
    if word in ("going", "coming") and not follows_be and next_word not in ("to", "up"):
        return None
    if word in _FUTURE_WORDS or word.endswith("'ll"):
        return DateDirection.FUTURE
    if word.endswith("ed") and word not in _NOT_PAST_TENSE and not follows_be:
        return DateDirection.PAST
    if word.endswith("ing") and not word.endswith("thing") and follows_be:
        return DateDirection.FUTURE
    return None
