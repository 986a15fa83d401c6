"""Read which list a question asks for.

Every word must be accounted for. One that is not may narrow or negate the question, as in "how many trips did I take
by train", and then a list would answer something else.
"""

import re
from datetime import date
from typing import NamedTuple

from quoth_server import dates
from quoth_server.domain.times import Days, Precision
from quoth_server.knowledge.lists.kinds import CUE_WORDS, KINDS, ListKind
from quoth_server.knowledge.operands import possible_days

_MAX_CHARACTERS = 400
_MAX_WORDS_IN_NAME = 6
_PERSON = "@"

_NOUNS = [(kind, re.compile(rf"\b(?:{kind.nouns})\b")) for kind in KINDS]
_PHRASES = [(kind, re.compile(kind.phrases.replace(_PERSON, "(.+?)"))) for kind in KINDS if kind.phrases]

_SENTENCE = re.compile(r"(?:\b(?:mrs?|ms|dr|prof|st|[a-z])\.|[^.?!\n])+", re.IGNORECASE)
_WORD = re.compile(r"'s\b|[^\W_]+(?:['-](?!s\b)[^\W_]+)*")
_SHORTENINGS = {"i've": "i have", "we've": "we have", "i'm": "i am", "we're": "we are"}
_COURTESY = re.compile(
    r"^(?:(?:hey|hi|ok|okay|so|and|also|please|just|quick question|by the way|remind me(?: of)?|i wonder|i forget"
    r"|tell (?:me|us)(?: about)?|(?:can|could|would|will) you|do you (?:know|remember|recall)"
    r"|i (?:want|need|would like) to know|what do you (?:know|remember) about) )+"
    r"|(?: (?:please|again|thanks|for me|(?:that |do )?you (?:know (?:of|about)|remember)|to you|you about))+$"
)
_COMMAND = re.compile(r"(?:(?:give|show|get|make|write)(?: me| us)?|list(?: out)?|name|count(?: up)?|enumerate) ")
_ASKS = re.compile(
    r"^(?:(?:to|in|of|on) )?(?:what|which|who|how many|do|does|has|have)\b|\b(?:number|list|names|count) of\b"
)
_BEFORE_DATE = re.compile(
    r"(?:\b(?:in|on|during|over|for|within|from|between|(?P<since>since)) )?(?:the )?$", re.IGNORECASE
)
_BETWEEN_DATES = re.compile(r" (?:to|and|until) ", re.IGNORECASE)
_DESTINATION = re.compile(
    r"\b(?:to|in|visit|visited) (?!(?:total|all|date|to|in|by|so|did|do|does|have|has)\b)(?P<place>.+?)"
    r"(?= (?:did|do|does|have|has|had|so far|in total|in all|altogether|now)\b|$)"
)

_ASKER = frozenset("i me my mine we us our".split())
_POSSESSIVES = frozenset(("my", "our", "'s"))
_HAVING = frozenset("have has had got".split())
_PAST = frozenset("had did was were ever past lived worked played owned taken joined done".split())
_FRAMING = frozenset(
    """what which who how many a an the all any some of that is are am was were number list names name count total in
    altogether different distinct various kinds kind types sorts sort known current currently now right these days
    at moment present still ever so far already to date full complete called named there exactly main 's""".split()
)
_AUXILIARIES = frozenset("do does did mention mentioned told".split())
_PRESENT = frozenset(("do", "does", "am"))
_OF_KINDS = frozenset("kinds kind types sorts sort".split())


class ListQuestion(NamedTuple):
    """What a question asks to have listed or counted."""

    kind: ListKind
    name: str
    """Whose list it is, or empty if it is the asker's."""
    period: Days | None = None
    place: str = ""
    """For visits, the place that they must be to, or within."""
    includes_ended: bool = False


def read_question(text: str, today: date) -> ListQuestion | None:
    """Return the list that one of a short text's sentences asks for, if any does."""
    if len(text) > _MAX_CHARACTERS or CUE_WORDS.isdisjoint(_WORD.findall(text.lower())):
        return None
    questions = (_read_sentence(sentence, today) for sentence in _SENTENCE.findall(text.replace("’", "'")))
    return next(filter(None, questions), None)


def _read_sentence(sentence: str, today: date) -> ListQuestion | None:
    sentence, period = _take_period(sentence, today)
    words = [_SHORTENINGS.get(word, word) for word in _WORD.findall(re.sub(r"s'(?!\w)", "s's", sentence.lower()))]
    text = " ".join(words)
    text = re.sub(r"^(what|who) 's ", r"\1 is ", text)
    plain = _COURTESY.sub("", text)

    question = _read_phrase(plain)
    for kind, nouns in _NOUNS:
        if not question and (noun := nouns.search(plain)):
            question = _read_around_noun(kind, plain[: noun.start()], plain[noun.end() :])
    return question._replace(period=period) if question else None


def _take_period(sentence: str, today: date) -> tuple[str, Days | None]:
    """Return a sentence without its first date phrase or range of two, and the days that it named."""
    mentions = dates.find(sentence, today)
    if not mentions:
        return sentence, None
    first = last = mentions[0]
    if len(mentions) > 1 and _BETWEEN_DATES.fullmatch(sentence, first.end, mentions[1].start):
        last = mentions[1]
    start, end = possible_days(first).first, possible_days(last).last
    opening = _BEFORE_DATE.search(sentence, 0, first.start)
    if opening is None or end < start:
        return sentence, None
    period = Days(start, today if opening["since"] else end, Precision.DAY)
    return f"{sentence[: opening.start()]} {sentence[last.end :]}", period


def _read_phrase(text: str) -> ListQuestion | None:
    for kind, phrases in _PHRASES:
        if match := phrases.fullmatch(text):
            who = next(filter(None, match.groups()))
            return ListQuestion(kind, "" if who in _ASKER else who)
    return None


def _read_around_noun(kind: ListKind, before: str, after: str) -> ListQuestion | None:
    """Return the question that has these words on either side of a list's noun, if they all belong there."""
    is_possessed = not _POSSESSIVES.isdisjoint(before.split())
    if command := _COMMAND.match(before):
        before = before[command.end() :]
    elif not (_ASKS.search(before + after) or _is_look_up(before.split(), after.split())):
        return None

    place = ""
    if kind.is_of_visits and (destination := _DESTINATION.search(after)):
        place = destination["place"]
        after = f"{after[: destination.start('place')]} {after[destination.end() :]}"
        if subject := re.search(r" (?:i|we) (?:have )?\w+$", place):  # As in "the trips to Italy I took".
            place, after = place[: subject.start()], after + subject[0]

    words = f"{before} {after}".split()
    if "many" in words and not _OF_KINDS.isdisjoint(words):
        return None  # Two cats are one kind of pet.
    if kind.is_of_visits and not _PRESENT.isdisjoint(words):
        return None  # "How many trips do I have?" is about plans.
    # In "what do my pets have", the verb is about the members, and not about whose they are.
    verbs = kind.verbs | _HAVING | _AUXILIARIES if kind.is_of_visits or not is_possessed else frozenset()
    name = _find_name(words, _FRAMING | verbs)
    if name is None:
        return None
    return ListQuestion(kind, name, place=place, includes_ended=not _PAST.isdisjoint(words))


def _is_look_up(before: list[str], after: list[str]) -> bool:
    """Return whether the words around a noun say only whose it is, as in "Ana's hobbies" and "hobbies of Ana"."""
    if set(before) <= {"the", "all"}:
        return after[:1] in (["of"], ["i"], ["we"])
    is_plain = _FRAMING.isdisjoint(set(before) - {"all", "of", "'s"}) and set(after) <= {"'s", "names"}
    return before[-1] in _POSSESSIVES and is_plain


def _find_name(words: list[str], known: frozenset[str]) -> str | None:
    """Return the one run of unknown words, or "" if that is the asker. Return None unless there is just one person."""
    positions = [position for position, word in enumerate(words) if word not in known]
    if not positions or len(positions) > _MAX_WORDS_IN_NAME or positions[-1] - positions[0] >= len(positions):
        return None
    name = [words[position] for position in positions]
    if _ASKER.isdisjoint(name):
        return " ".join(name)
    return "" if len(name) == 1 else None
