"""What the clause around a date phrase says about it: whether it is past, still to come, or a habit.

Each function takes the text after `scanner.fold_to_ascii`, and the offsets of the phrase in it.
"""

import re
from enum import Enum, auto

from quoth_server.dates import plans, verbs
from quoth_server.dates.vocabulary import FUNCTION_WORDS, WEEKDAY
from quoth_server.domain.times import DateDirection


class Tense(Enum):
    """Where a clause puts its date."""

    PAST = auto()
    PRESENT = auto()
    """As in "the party is on Friday", which is today or later."""
    FUTURE = auto()
    PLANNED = auto()
    """As in "I booked it for Friday", which is later than the booking, whatever the tense."""
    EITHER = auto()
    """As in "it was meant to be on Friday", which may or may not have gone by."""
    UNMARKED = auto()
    """As in "dentist on Friday"."""

    @property
    def direction(self) -> DateDirection | None:
        """Which way the tense points beyond doubt. The present does not, since it also tells how things always are."""
        if self is Tense.PAST:
            return DateDirection.PAST
        return DateDirection.FUTURE if self in (Tense.FUTURE, Tense.PLANNED) else None


_MAX_DISTANCE = 100  # Characters to read each way. The bound keeps the work linear in a text without full stops.
_SENTENCE_END = re.compile(r"[.!?;](?:\s|$)|\n")
_CLAUSE_ENDS = (". ", "! ", "? ", ";", "\n", " but ", ", and ", ", so ", " - on ", " - in ")
_CLAUSE_ENDS_AND_PAUSES = (*_CLAUSE_ENDS, ",", ")", ":", " - ")
_KEEP_LETTERS = bytes(code if code in b"abcdefghijklmnopqrstuvwxyz'" else ord(" ") for code in range(256))

_HABIT_WORDS = frozenset(
    """every each usually always typically normally often sometimes generally weekly annually yearly monthly
    mondays tuesdays wednesdays thursdays fridays saturdays sundays weekdays weekends
    celebrated peak""".split()
)
_HYPOTHETICAL_WORDS = frozenset("can could how would many much should".split())
_FIRST_PERSON_WORDS = frozenset("i i'm im i'll i've we we're we'll we've my our".split())
_SUBJECTS = frozenset("i we you they".split())

_TIME_OF_DAY = r"(?:\d\d?(?:[:.]\d\d)? ?[ap]m|\d\d?:\d\d|\d\d? o'clock|noon|midday|lunchtime)"
_PREPOSITION = re.compile(
    rf"\b(for|to|until|till?|through|from|since|by) (?:either )?(?:{_TIME_OF_DAY},? (?:on )?)?"
    rf"(?:(?:the )?(?:{WEEKDAY}|\d\d?(?:st|nd|rd|th))(?:,|,? or|,? and) ){{0,3}}(?:the |early |late |around )?\Z"
)
"""A preposition that governs the date after it, as in "for Monday or Friday" and "to 3pm on Friday"."""
_PREPOSITION_DISTANCE = 48
_RANGE = re.compile(r" (?:to|until|till|through) |-")
_STARTS_FROM = frozenset(
    """off away available free open closed shut starting effective valid out back here there holiday leave vacation
    home work working remote busy be start starts run runs apply applies""".split()
)
"""Words after which "from Monday" is when something starts, unlike in "the notes from Monday"."""
_LOOKING_BACK = frozenset("from about of after dated than like".split())
"""After the present tense, these may bring in something past: "here are my notes from the call on Monday"."""
_AFTER_DOING = re.compile(r"\bafter [a-z]+ing\b")
_DATED_EVENT = re.compile(
    r"\b(?P<preposition>for|on|about|from|of|over|regarding) (?:the|my|our|your|that)(?: [a-z']+){1,2} (?:on|in)$"
)
_RETROSPECT = re.compile(
    r"""
    \b (?: refund | reimburs | receipt | invoic | recap | summar | feedback | complain | apologi | grateful | regret
         | follow(?:ing)?[ ]up | recovering | reflecting | still[ ](?:thinking|laughing|buzzing|reeling|fuming) )
    """,
    re.VERBOSE,
)
_GLAD = frozenset("great good nice lovely pleasure fun glad".split())


def direction_from_tense(lower: str, start: int, end: int, *, personal: bool = False) -> DateDirection | None:
    """Return whether the clause around a phrase is about the past or the future, or None if it does not show.

    With `personal`, the clause must also be about the speaker, and not mere advice or possibility.
    """
    if personal:
        before = _words_before(lower, start)
        if _FIRST_PERSON_WORDS.isdisjoint(before) or not _HYPOTHETICAL_WORDS.isdisjoint(before):
            return None
    return read_tense(lower, start, end).direction


def read_tense(lower: str, start: int, end: int) -> Tense:
    """Return where the clause puts a phrase. The nearest verb before it decides, or failing that the first after it."""
    before = _words_before(lower, start)
    governing = _PREPOSITION.search(lower, max(0, start - _PREPOSITION_DISTANCE), start)
    preposition = governing[1] if governing else ""
    if preposition == "since":
        return Tense.PAST

    position, tense = _find_verb_before(before)
    if tense in (Tense.PRESENT, Tense.UNMARKED) and _is_subject_of_past_verb(lower, end):
        return Tense.PAST
    if tense not in (Tense.FUTURE, Tense.EITHER):
        wording = plans.Wording(before, max(position, 0), preposition, is_past=tense is Tense.PAST)
        if plans.is_plan(wording) or (wording.is_perfect and plans.takes_day_off(wording, lower, end)):
            return Tense.EITHER if plans.may_be_over(wording, lower, end) else Tense.PLANNED
        if plans.may_be_plan(wording, lower, end):
            return Tense.EITHER
    if tense is Tense.UNMARKED:
        return _tense_without_verb_before(lower, end, before, preposition)

    if preposition in ("from", "for") and _RANGE.search(lower, start, end):
        return tense
    if preposition == "from" and tense is not Tense.PAST:
        starts_then = not _STARTS_FROM.isdisjoint(before[-3:]) or lower.startswith((" on.", " onward"), end)
        return tense if starts_then else Tense.EITHER
    if tense is Tense.PAST and preposition == "for":
        # What one "went home for" is over, but what one "made a cake for" may be yet to come.
        return tense if before[position] in verbs.TOOK_PART else Tense.EITHER
    if tense is Tense.PRESENT and before[position] in verbs.BE and not _LOOKING_BACK.isdisjoint(before[position:]):
        return Tense.PAST if _AFTER_DOING.search(" ".join(before[position:])) else Tense.EITHER
    if tense is not Tense.PAST and _dates_earlier_event(before, position, tense):
        return Tense.EITHER
    return tense


def _dates_earlier_event(before: list[str], verb_position: int, tense: Tense) -> bool:
    """Return whether a date may be that of something looked back on: "I need a refund for my order on 3 March"."""
    event = _DATED_EVENT.search(" ".join(before[verb_position:]))
    if not event:
        return False
    return (event["preposition"] == "from" and tense is Tense.PRESENT) or bool(_RETROSPECT.search(" ".join(before)))


def _find_verb_before(before: list[str]) -> tuple[int, Tense]:
    """Return the position and the tense of the last verb among the words, or -1 if they have none.

    A word such as "starts" or "call" may be a noun, so it counts only if no surer verb governs it.
    """
    unsure = -1
    for position in reversed(range(len(before))):
        word = before[position]
        if tense := _tense_of_word(before, position):
            return (unsure, Tense.PRESENT) if unsure >= 0 and word in verbs.REPORTED else (position, tense)
        is_command = word in verbs.PLAIN and (position == 0 or before[position - 1] in ("please", "just", "then"))
        has_subject = word in verbs.PLAIN and position > 0 and _ends_plural_subject(before, position - 1)
        if unsure < 0 and (is_command or has_subject or word in verbs.THIRD_PERSON):
            unsure = position
    return unsure, Tense.PRESENT if unsure >= 0 else Tense.UNMARKED


def _ends_plural_subject(words: list[str], position: int) -> bool:
    """Return whether a word may end a plural subject, as in "the twins" and "Tom and Ana"."""
    word = words[position]
    is_plural = word.endswith("s") and not word.endswith("'s") and word not in FUNCTION_WORDS
    return is_plural or (position > 1 and words[position - 1] == "and" and word not in FUNCTION_WORDS)


def _is_subject_of_past_verb(lower: str, end: int) -> bool:
    """Return whether a past verb follows the phrase directly, as in "the call on Monday went well"."""
    return any(word in verbs.IRREGULAR_PAST for word in _words_after(lower, end, _CLAUSE_ENDS_AND_PAUSES)[:1])


def _tense_without_verb_before(lower: str, end: int, before: list[str], preposition: str) -> Tense:
    if (
        preposition == "by"
        or preposition in plans.UNTIL
        or before[-3:-1] == ["how", "about"]
        or before[-2:] == ["how", "about"]
    ):
        return Tense.FUTURE
    if "luck" in before and not {"good", "me", "of"}.isdisjoint(before):
        return Tense.FUTURE
    if "thanks" in before or "thank" in before:
        return Tense.PAST if "for" in before else Tense.UNMARKED

    # A phrase that opens its clause may be set off by a comma, as in "On Friday, we left".
    opens_clause = len(before) <= 2
    after = _words_after(lower, end, _CLAUSE_ENDS if opens_clause else _CLAUSE_ENDS_AND_PAUSES)
    # In "the notes from Monday are here" the verb says nothing of the date.
    is_about_thing = not _LOOKING_BACK.isdisjoint(before[1:])
    for position, word in enumerate(after):
        tense = _tense_of_word(after, position) or (Tense.PRESENT if word in verbs.THIRD_PERSON else None)
        if tense:
            return Tense.EITHER if is_about_thing and tense is not Tense.PAST else tense
    return Tense.UNMARKED


def _tense_of_word(words: list[str], position: int) -> Tense | None:
    """Return the tense of the word at `position`, going also by its neighbours, or None if it has none."""
    word = words[position]
    if word not in verbs.KNOWN and not word.endswith(("ed", "ing", "'ll", "'s")):
        return None

    earlier = words[max(0, position - 3) : position]
    previous_word = earlier[-1] if earlier else ""
    next_word = words[position + 1] if position + 1 < len(words) else ""
    follows_be = not verbs.BE_OR_GET.isdisjoint(earlier[-2:])
    if word == "got" and (previous_word in verbs.HAVE or (position == 0 and _ends_with_engagement(words))):
        return Tense.PRESENT
    if word in verbs.EXPECTED and next_word in ("to", "on", "for") and not verbs.WAS.isdisjoint(earlier[-2:]):
        return Tense.EITHER  # "It was due on Friday", "we were going to leave on Friday".
    if word in verbs.WISHED and next_word == "to" and not follows_be:
        return Tense.EITHER  # "I wanted to go on Friday".
    if word in verbs.AWAITING and next_word in ("about", "for") and verbs.WAS.isdisjoint(words[:position]):
        return Tense.FUTURE
    if word == "forget":
        return Tense.FUTURE if previous_word in ("don't", "dont") else None
    if word in verbs.IRREGULAR_PAST:
        if word in verbs.WAS and next_word in ("on", "") and not verbs.BELIEVED.isdisjoint(words[:position]):
            return Tense.EITHER  # "I thought it was on Friday".
        is_passive = word not in verbs.WAS and previous_word in ("is", "are", "am", "be", "being", "get")
        return None if is_passive else Tense.PAST
    if word in verbs.SAME_IN_PAST and previous_word in _SUBJECTS and verbs.DID.isdisjoint(earlier):
        return Tense.EITHER if next_word in ("off", "out") else Tense.PAST
    if word.endswith("ing") and previous_word in ("remember", "recall"):
        return Tense.PAST

    if word.endswith("ed") and word not in verbs.FUTURE:
        is_adjective = word in verbs.NOT_PAST or previous_word in ("a", "an", "the")
        return None if is_adjective or follows_be else Tense.PAST
    if word in ("see", "seeing", "meet", "meeting") and next_word in ("you", "u", "ya") and not follows_be:
        is_thanks = not _GLAD.isdisjoint(earlier) and "be" not in earlier
        return Tense.PAST if is_thanks else Tense.FUTURE if previous_word != "to" else None
    if not verbs.DID.isdisjoint(earlier):
        return None  # In "I didn't want to", the tense is that of "didn't".
    if word in ("going", "coming") and not follows_be and next_word not in ("to", "up"):
        return None
    if word in verbs.FUTURE or word.endswith("'ll"):
        return Tense.FUTURE
    if word in verbs.WOULD:
        is_reported = not verbs.REPORTED.isdisjoint(words[:position])
        return Tense.FUTURE if is_reported or next_word in ("like", "love", "you", "be", "work", "suit") else None
    if word.endswith("ing"):
        return Tense.FUTURE if follows_be and not word.endswith("thing") else None
    if word in verbs.HAVE and previous_word in verbs.MODALS:
        return Tense.PAST if previous_word != "to" and next_word not in verbs.BEFORE_NOUN else None
    is_present = word in verbs.BE or word in verbs.HAVE or (word in verbs.PLAIN and previous_word in _SUBJECTS)
    return Tense.PRESENT if is_present or (word.endswith("'s") and next_word == "on") else None


def _ends_with_engagement(words: list[str]) -> bool:
    """Return whether the words before a date name what one has and does not receive: "got an exam on Friday"."""
    return not verbs.ENGAGEMENTS.isdisjoint(words[-2:]) and words[-1] in (*verbs.ENGAGEMENTS, "on")


def is_present_tense(lower: str, start: int) -> bool:
    """Return whether the phrase follows a present tense, as in "my exam is in a week" or "I have an exam in a week"."""
    before = _words_before(lower, start)
    return not verbs.BE_OR_GET.isdisjoint(before[-3:]) or "have" in before[-6:] or "back" in before[-2:]


def is_hypothetical(lower: str, start: int) -> bool:
    """Return whether the clause says what is possible, as in "you can learn it in a week", where no day is meant."""
    return not _HYPOTHETICAL_WORDS.isdisjoint(_words_before(lower, start))


def is_habit(lower: str, start: int, end: int) -> bool:
    """Return whether the clause describes a habit, as in "we usually ski in March"."""
    nearby = _words_before(lower, start)[-10:] + _words_after(lower, end)[:3]
    return not _HABIT_WORDS.isdisjoint(nearby)


def is_rescheduling(lower: str, start: int) -> bool:
    """Return whether the clause moves something, as in "moved from Monday to Friday", which is not a range."""
    return not verbs.RESCHEDULING.isdisjoint(_words_before(lower, start))


def in_same_sentence(lower: str, first_end: int, second_start: int) -> bool:
    """Return whether two phrases stand close together in one sentence."""
    return second_start - first_end < _MAX_DISTANCE and not _SENTENCE_END.search(lower, first_end, second_start)


def words_around(lower: str, start: int, end: int) -> list[str]:
    """Return the words of the clause, without those of the phrase."""
    return _words_before(lower, start) + _words_after(lower, end)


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
