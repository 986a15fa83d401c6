"""Judges whether the value of a statement is a place, an employer or a name, where its predicate takes one."""

import re
from collections.abc import Callable
from typing import NamedTuple

from quoth_server.domain.claims import Statement
from quoth_server.knowledge.value_types import words
from quoth_server.knowledge.value_types.places import is_short_name, read_place
from quoth_server.knowledge.value_types.tables import get_list, name_key

SURE = 1.0
DOUBTFUL = 0.6
"""The confidence of a value that may or may not be of its predicate's type."""
WRONG = 0.0

# Populations.
_TOWN = 15_000
_CITY = 100_000
_LARGE_CITY = 1_000_000

_NEARBY_CHARACTERS = 120
_ORIGIN = re.compile(r"\b(?:from|off|instead of) (?:the )?([\w.+#'’-]+(?: (?!to\b)[\w.+#'’-]+){0,2})", re.IGNORECASE)
_ENDS_AS_POSSESSIVE = re.compile(r"['’]s$")
_ENDS_AS_ABSTRACT_NOUN = re.compile(r"(?:ness|tion|sion|ment|[^c]ity|(?<!town)ship)s?$")
_TIME = re.compile(
    r"\d{1,4}(?: \d\d)? ?(?:am|pm|oclock)?|(?:\d+|an?|two|three|half an?) (?:hour|day|week|month|year)s?"
)
_FOR_SOMEONE = re.compile(r"\b(?:for|with|under|by|(?:employer|boss) is) $")
_TOLD_AS_PERSON = re.compile(
    r"(?P<gap>,? and|[,;.]| ?[-–—(]) ?s?he\b(?! (?:also |still )?(?:work|teach|stud|stay)|(?:['’]s| is) (?:at|with)\b)"
    r"|,? who(?: leads| heads| reports| (?:runs|manages) (?:our|my|the \w+ (?:team|group))|(?:['’]s| is) (?:my|our))\b"
)
"""What follows a person's name: ", she runs the team". In "and she works for Orbis" the pronoun is someone else."""
_NUMBERED = re.compile(r"(\w+) (?:\d+[a-z]?|[a-z]|one|two|three|four|five)$")
_NAMING = re.compile(r"(?:\bnamed|\bcalled|\bname(?: is|['’]?s)|\bnames are|\bnamed (?:him|her|it)|\bgo by),? $")
_DESCRIBING_ENDING = re.compile(r"\w{3}(?:ing|ed|ful|ous|ive|able|ible|less|est|ly|ish|ant|ent|al|ic)$")


class _Value(NamedTuple):
    """A value, with the words around it."""

    text: str
    key: str
    before: str
    """The words of its sentence that come before it, in lower case."""
    nearby: str
    """Its sentence, or as much of a long one as is near."""
    after: str
    """The words that come after it, in lower case. They may run on into the next sentence."""
    is_event: bool

    @property
    def has_capital(self) -> bool:
        return self.text != self.text.lower()


def check_type(statement: Statement, text: str) -> Statement | None:
    """Return a statement found in `text`, less confident if its value is of doubtful type, or None if of the wrong one.

    A denial is only ever kept or dropped, so that a doubtful value is as easy to end as any other.
    """
    judge = _judge_for(statement.predicate)
    if not judge or not statement.value:
        return statement

    position = max(text.find(statement.value, statement.start, statement.end), statement.start)
    start = max(statement.start, position - _NEARBY_CHARACTERS)
    end = position + len(statement.value)
    value = _Value(
        text=statement.value,
        key=name_key(statement.value),
        before=text[start:position].lower(),
        nearby=text[start : min(statement.end, position + _NEARBY_CHARACTERS)],
        after=text[end : end + _NEARBY_CHARACTERS].lower(),
        is_event=statement.event and statement.holds,
    )
    confidence = judge(value) if value.key else WRONG
    if confidence == WRONG:
        return None
    return statement._replace(confidence=min(statement.confidence, confidence)) if statement.holds else statement


def _judge_for(predicate: str) -> Callable[[_Value], float] | None:
    """Return the judge of a predicate's values. `sister` takes a name, and `sister_works_at` what `works_at` does."""
    if predicate in get_list("people"):
        return _judge_person
    relative, _, of_relative = predicate.partition("_")
    return _JUDGES.get(of_relative if relative in get_list("people") else predicate)


# Places.


def _judge_home(value: _Value) -> float:
    """Judge where someone lives or comes from. People "move to" all manner of things, so a move needs more proof."""
    reading = read_place(value.text)
    if not reading.places:
        return _judge_unknown_place(value)
    name, population = reading.bare_name, reading.places[0].population
    if not name:
        return SURE
    if value.is_event:
        return _judge_destination(value, name, population)
    if _is_mostly_a_place(name, population):
        return SURE
    if name in get_list("teams") or name in get_list("not_places"):
        return WRONG
    if words.is_common_word(name) or words.is_brand(name):
        return DOUBTFUL if value.has_capital and population >= _TOWN else WRONG
    return SURE


def _judge_destination(value: _Value, name: str, population: int) -> float:
    """Judge a move to a name that the gazetteer lists."""
    has_other_meaning = words.is_brand(name) or words.is_common_word(name)
    if (has_other_meaning or population < _CITY) and _is_about_tools(value):
        return WRONG
    if name in get_list("products") and name not in get_list("mostly_places"):
        return WRONG
    if _is_mostly_a_place(name, population):
        return SURE
    if has_other_meaning or name in get_list("not_places"):
        return WRONG
    could_be_anything = population < _TOWN and (words.is_given_name(name) or len(name) <= 4)
    return DOUBTFUL if could_be_anything else SURE


def _is_mostly_a_place(name: str, population: int) -> bool:
    """Return whether a place is better known than any word or product of the same name."""
    if name in get_list("mostly_places") or is_short_name(name):
        return True
    if words.is_common_word(name) or name in get_list("products") or name in get_list("not_places"):
        return False
    return population >= (_LARGE_CITY if words.is_brand(name) else _CITY)


def _is_about_tools(value: _Value) -> bool:
    """Return whether a move is from a product or a team, or is told with words such as "backend"."""
    for origin in _ORIGIN.findall(value.nearby):
        first_word = name_key(origin).partition(" ")[0]
        reading = read_place(first_word)
        is_place = reading.places and _is_mostly_a_place(first_word, reading.places[0].population)
        if not is_place and (words.is_brand(first_word) or first_word in get_list("teams")):
            return True
    return not get_list("tool_talk").isdisjoint(name_key(value.nearby).split())


def _judge_unknown_place(value: _Value) -> float:
    """Judge a name that the gazetteer lacks, which may be a village or a neighbourhood."""
    parts = value.key.split()
    if words.is_brand(value.key) or value.key in get_list("teams") or _ENDS_AS_POSSESSIVE.search(value.text):
        return WRONG
    if _ENDS_AS_ABSTRACT_NOUN.search(value.key):
        return WRONG
    if parts[-1] in get_list("not_places") or parts[-1] in get_list("organisations"):
        return WRONG
    if "," in value.text and read_place(value.text.rpartition(",")[2]).places:
        return DOUBTFUL if words.is_brand(parts[0]) else SURE
    if words.is_brand(parts[0]) and not words.is_common_word(parts[0]):
        return WRONG
    if _is_part_of_workplace(value.key):
        return WRONG
    if len(parts) > 1 and value.has_capital and not get_list("landscape").isdisjoint(parts):
        return DOUBTFUL
    if value.is_event:
        return WRONG
    if value.has_capital and len(parts) > 1:
        return DOUBTFUL
    is_ordinary = words.is_common_word(parts[-1]) or (len(parts) > 1 and words.is_common_word(parts[0]))
    is_plural = not value.has_capital and value.key.endswith("s")
    return WRONG if is_ordinary or is_plural else DOUBTFUL


def _is_part_of_workplace(key: str) -> bool:
    """Return whether a name is that of a department, a room or a screen: "Internal Audit", "Building 7"."""
    if (numbered := _NUMBERED.search(key)) and numbered[1] in get_list("not_places"):
        return True
    parts = key.split()
    is_office_word = (part in get_list("office_words") or part in get_list("tool_talk") for part in parts)
    return parts[-1] not in get_list("landscape") and (parts[-1] in get_list("teams") or any(is_office_word))


def _is_sight(value: _Value) -> bool:
    """Return whether a name is that of a famous sight, or says what kind it is: "Leeds Castle", "Museum of Flight"."""
    if value.key in get_list("sights"):
        return True
    parts = value.key.partition(" of ")[0].split()
    is_named = " " in value.key and value.text.removeprefix("the ")[:1].isupper()
    return is_named and parts[-1] in get_list("kinds_of_sight") and not words.is_brand(value.key)


def _judge_trip(value: _Value) -> float:
    """Judge a place that was visited. One also visits people and shops."""
    if _is_sight(value):
        return SURE
    reading = read_place(value.text)
    if reading.bare_name and words.is_given_name(reading.bare_name) and reading.places[0].population < _CITY:
        return WRONG
    return _judge_home(value._replace(is_event=True))


# Employers.


def _judge_employer(value: _Value) -> float:
    key = value.key
    parts = key.split()
    if key in get_list("firms"):
        return SURE
    if key in get_list("not_employers") or _TIME.fullmatch(key) or parts[-1] in get_list("times") or _is_shift(value):
        return SURE if value.has_capital and len(parts) > 1 and parts[-1] == "times" else WRONG
    if parts[-1] in get_list("people") or (parts[0] in get_list("titles") and len(parts) > 1):
        return WRONG
    if not get_list("organisations").isdisjoint(parts):
        return SURE
    if _may_be_person(value.text):
        if _FOR_SOMEONE.search(value.before):
            return WRONG
        if len(parts) == 1 and not read_place(key).places:
            return SURE if words.is_brand(key) else DOUBTFUL
    if words.is_brand(key):
        return SURE
    if _FOR_SOMEONE.search(value.before) and (told := _TOLD_AS_PERSON.match(value.after)):
        # A new sentence, or one joined by "and", may be about someone who was named earlier.
        may_be_other = told["gap"] in (".", " and", ", and") and not words.is_surname(parts[-1])
        return DOUBTFUL if may_be_other else WRONG

    reading = read_place(value.text)
    population = reading.places[0].population if reading.places else 0
    if population >= _TOWN and (not words.is_common_word(key) or key in get_list("mostly_places")):
        return WRONG if population >= _CITY else DOUBTFUL
    if not value.has_capital and all(map(words.is_common_word, parts)):
        return DOUBTFUL if " " in value.text else WRONG
    return SURE


def _is_shift(value: _Value) -> bool:
    """Return whether a value begins with a time and is no name, as "night mostly" does."""
    return not value.has_capital and value.key.partition(" ")[0] in get_list("times")


def _may_be_person(name: str) -> bool:
    """Return whether a name looks like a person's: "Sarah", "Sarah Okafor" or "Sarah's team", but not "Wendy's"."""
    first, *others = name.split()
    if _ENDS_AS_POSSESSIVE.search(first):
        return bool(others) and others[0].islower() and words.is_given_name(first[:-2])
    if not words.is_given_name(first) or len(others) > 2 or _ENDS_AS_POSSESSIVE.search(name):
        return False
    keys = [name_key(word) for word in others if word != "and"]
    return all(words.is_surname(key) or words.is_given_name(key) or not words.is_common_word(key) for key in keys)


# Names.


def _judge_person(value: _Value) -> float:
    """Judge the name of a person."""
    parts = value.key.split()
    first = parts[1] if parts[0] in get_list("titles") and len(parts) > 1 else parts[0]
    is_introduced = bool(_NAMING.search(value.before))
    if words.is_given_name(first):
        is_plain_word = not value.has_capital and words.is_common_word(first)
        return WRONG if is_plain_word and not is_introduced else SURE
    if _is_no_name(first) or first in get_list("teams") or first in get_list("people"):
        return WRONG
    if not is_introduced and _names_a_thing(value):
        return WRONG
    if not words.is_common_word(first) or (value.has_capital and words.is_surname(first)):
        return SURE
    if not value.has_capital or _DESCRIBING_ENDING.search(first):
        return WRONG
    return SURE if is_introduced else DOUBTFUL


def _names_a_thing(value: _Value) -> bool:
    """Return whether a value is the name of a product, an organisation or a large place."""
    if value.key in get_list("products") or value.key.rpartition(" ")[2] in get_list("organisations"):
        return not words.is_surname(value.key.rpartition(" ")[2])
    places = read_place(value.text).places
    return bool(places) and places[0].population >= _LARGE_CITY


def _judge_pet(value: _Value) -> float:
    """Judge the name of a pet, which may be almost any word that is offered as a name."""
    first = value.key.partition(" ")[0]
    if _is_no_name(first) and not words.is_given_name(first):
        return WRONG
    if value.has_capital or _NAMING.search(value.before):
        return SURE
    return WRONG if words.is_common_word(first) and first not in get_list("pet_names") else SURE


def _is_no_name(word: str) -> bool:
    return word in get_list("not_names") or word in get_list("times") or word[0].isdigit()


_JUDGES: dict[str, Callable[[_Value], float]] = {
    "lives_in": _judge_home,
    "comes_from": _judge_home,
    "born_in": _judge_home,
    "visited": _judge_trip,
    "works_at": _judge_employer,
    "name": _judge_person,
    "married_to": _judge_person,
    "reports_to": _judge_person,
    "pet_name": _judge_pet,
}
"""The judge of each predicate that has a type."""
