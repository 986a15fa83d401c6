"""Tells the date of a plan from the date on which it was made: "booked it for Friday" from "booked it on Friday"."""

import re
from typing import NamedTuple

from quoth_server.dates import verbs

UNTIL = frozenset("until till til through".split())

_OUTCOME = re.compile(
    r" went\b|,? and (?:(?:it|that) (?:was|went)|(?:i|we) (?:missed|went|had|loved|enjoyed)"
    r"|(?:\w+ ){1,3}(?:(?:showed|turned) up|attended))\b"
)
"""What shows after a date that its day has come: "moved to Friday, and it went well"."""
_BUT = re.compile(r"[^.!?\n]{0,40}\bbut\b")
_WHAT_WAS_SETTLED = (" to ", " that ")
"""What follows the day on which something was settled: "we agreed on Friday to drop it"."""
_AFTER_PICKING = {"settled": ["on"], "locked": ["in"], "blocked": ["out"], "pencilled": ["in"], "penciled": ["in"]}
_PLACE_AT_EVENT = re.compile(r"\b(?:ticket|seat|invite|invitation)s? (?:for|to) (?!\w+ing on$)")
_MADE_APPOINTMENT = re.compile(
    r"""
    (?: made | got | gave | given | offered | found | secured | landed ) (?:[ ](?:me|us|him|her|them))? [ ]an?
        (?:[ ][a-z']+)? [ ] (?: appointment | reservation | booking | slot | interview | viewing | table ) \b
    | (?: set | lined | fixed ) [ ]up[ ]an?
        (?:[ ][a-z']+)? [ ] (?: appointment | call | interview | meeting | viewing ) \b
    """,
    re.VERBOSE,
)
_NEW_THINGS = frozenset("a an us him her you".split())
"""What "booked" takes when the date after it may be that of the thing booked."""


class Wording(NamedTuple):
    """The words of a clause that come before a date."""

    words: list[str]
    verb_position: int
    """The position of the verb nearest to the date, or 0 if there is none."""
    preposition: str
    """The preposition that governs the date, or an empty string for none and for "on" and "in"."""
    is_past: bool
    """Whether that verb has a past form."""

    @property
    def predicate(self) -> list[str]:
        """The verb and the words after it."""
        return self.words[self.verb_position :]

    @property
    def auxiliaries(self) -> list[str]:
        """The words just before the verb."""
        return self.words[max(0, self.verb_position - 2) : self.verb_position]

    @property
    def is_perfect(self) -> bool:
        """Whether the verb is like "have booked", which cannot take a date that is past."""
        has_auxiliary = any(word in verbs.HAVE or word.endswith("'s") for word in self.auxiliaries)
        return has_auxiliary and not self.is_unreal

    @property
    def is_unreal(self) -> bool:
        """Whether the verb is like "could have booked", and so arranges nothing."""
        return self.auxiliaries[-1:] == ["have"] and self.auxiliaries[0] in verbs.MODALS


def is_plan(wording: Wording) -> bool:
    """Return whether the date is that of something which the clause arranges."""
    predicate, preposition = wording.predicate, wording.preposition
    if not predicate:
        return False
    verb, *rest = predicate
    if predicate[-1] == "now":  # "It changed: now Friday."
        return not verbs.RESCHEDULING.isdisjoint(predicate)
    if _sets_day(verb, predicate, preposition):
        return True
    if not wording.is_past:
        return False

    if wording.is_perfect and (_leaves_open(predicate) or preposition in UNTIL or verb in verbs.RESCHEDULING_ONLY):
        return True
    if _secures_place_at_event(predicate):
        # With no subject, as in "Got tickets for the show on Friday", it is news of the moment.
        return wording.is_perfect or "just" in wording.auxiliaries or wording.verb_position == 0
    if verb in verbs.BOOKED and rest in (["on"], ["in", "on"]):  # "I have a haircut booked on Friday."
        return not verbs.HAVE.isdisjoint(wording.words)
    if verb in verbs.PICKED:
        return rest == _AFTER_PICKING.get(verb, [])
    if verb == "invited":
        return not {"to", "over", "round", "for", "out"}.isdisjoint(rest)
    if verb == "promised" and preposition == "by":
        return True
    if wording.is_unreal:
        return False
    return verb in verbs.UNDERTOOK and "to" in rest[:3] and rest[rest.index("to") + 1 :][:1] not in (["the"], ["my"])


def _sets_day(verb: str, predicate: list[str], preposition: str) -> bool:
    """Return whether a verb and the words after it set a day with "to", "for" or "until"."""
    if preposition == "for":
        names_arrangement = verb != "had" and verb not in verbs.WAS and not verbs.THINGS_ARRANGED.isdisjoint(predicate)
        names_arrangement |= predicate[-2:] == ["through", "for"]  # "The appointment came through for 9 May."
        fits_in = verb not in verbs.TOOK_PART and predicate[-2:] in (["in", "for"], ["down", "for"])
        return names_arrangement or fits_in or not verbs.ARRANGING.isdisjoint(predicate)
    if preposition in UNTIL and (verb == "gave" or not verbs.ARRANGING.isdisjoint(predicate)):
        return True
    return (preposition == "to" or preposition in UNTIL) and not verbs.RESCHEDULING.isdisjoint(predicate)


def _secures_place_at_event(predicate: list[str]) -> bool:
    """Return whether an event stands between the verb and the date: "signed up for the race on Friday"."""
    if predicate[0] in ("signed", "registered", "enrolled"):
        return "for" in predicate[1:4]
    if predicate[0] not in ("got", "bought", "booked", "reserved", "won", "ordered", "grabbed", "sent"):
        return False
    return bool(_PLACE_AT_EVENT.search(" ".join(predicate)))


def takes_day_off(wording: Wording, lower: str, end: int) -> bool:
    """Return whether the date is a day of leave, which is taken both when it is booked and when it is spent."""
    return wording.predicate in (["took"], ["taken"], ["booked"], ["got"]) and lower.startswith(" off", end)


def _leaves_open(predicate: list[str]) -> bool:
    return predicate[0] in verbs.BOOKED or (predicate[0] in verbs.CHOSE and "to" in predicate[1:3])


def may_be_over(wording: Wording, lower: str, end: int) -> bool:
    """Return whether a plan, whose date ends at `end`, is told as one that was dropped or has been carried out."""
    if "originally" in wording.words or _OUTCOME.match(lower, end):
        return True
    stood_earlier = not {"had", "i'd", "we'd", "was", "were"}.isdisjoint([*wording.auxiliaries, wording.predicate[0]])
    return stood_earlier and wording.preposition == "for" and bool(_BUT.match(lower, end))


def may_be_plan(wording: Wording, lower: str, end: int) -> bool:
    """Return whether the date could as well be that of a plan as of the past: "I booked a table on Friday"."""
    predicate = wording.predicate
    if wording.preposition == "from" and not verbs.RESCHEDULING.isdisjoint(predicate[-4:]):
        return True  # The day from which something was moved.
    if not wording.is_past:
        return False
    verb, *rest = predicate
    if verb in ("agreed", "decided") and rest == ["on"]:
        return not lower.startswith(_WHAT_WAS_SETTLED, end)
    if verb == "invited" or _secures_place_at_event(predicate) or takes_day_off(wording, lower, end):
        return True
    if _MADE_APPOINTMENT.match(" ".join(predicate)):
        return True
    if verb in verbs.PREPARED and rest[:1] == ["for"] and rest[-1] == "on":
        return verb != "applied" or "leave" in rest
    if verb in verbs.CALLED_OFF and not rest and lower.startswith("'s", end):
        return True
    if verb in ("said", "told", "confirmed", "mentioned") and len(rest) <= 1 and rest != ["on"]:  # "I told him Friday."
        return True
    if wording.is_perfect and rest[-1:] == ["on"] and not {"for", "to"}.isdisjoint(rest):
        return True  # "I've been called for jury service on Friday."
    if wording.is_unreal:
        return False
    return _leaves_open(predicate) and (verb in verbs.CHOSE or not _NEW_THINGS.isdisjoint(rest[:1]))
