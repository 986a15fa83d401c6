"""Apply the rules to each clause of a text."""

import re
from collections.abc import Iterator
from datetime import date
from itertools import islice

from quoth_server.domain.claims import Statement
from quoth_server.knowledge import predicates
from quoth_server.knowledge.redraw.first_rules import clauses
from quoth_server.knowledge.redraw.first_rules.clauses import Head, Subject, Verb
from quoth_server.knowledge.redraw.first_rules.grammar import ANYWHERE, OPENING, SPELLINGS, Rule, Tense, pattern, rules
from quoth_server.knowledge.redraw.first_rules.moods import is_unsure
from quoth_server.knowledge.redraw.first_rules.passage import REACH, Passage
from quoth_server.knowledge.redraw.first_rules.timing import timing
from quoth_server.knowledge.redraw.first_rules.values import end_of, values

MAX_STATEMENTS = 50
_MAX_MENTIONS = 500
_NO_VERB = Verb("", 0, denied=False, ended=False)
_AND = r"(?: [^.!?,;\n]{1,40}?)??,? (?:and|but)(?= )"

_Found = tuple[Statement, int]
"""With the place where its value ends."""


def extract(text: str, today: date) -> list[Statement]:
    """What `text` plainly states, in order. Dates are read as on `today`."""
    found: dict[tuple[object, ...], Statement] = {}
    for statement, _ in _statements(Passage(text), today):
        key = (statement.subject, statement.predicate, statement.value.lower(), statement.holds, statement.when)
        found.setdefault(key, statement)
        if len(found) == MAX_STATEMENTS:
            break
    return sorted(found.values(), key=lambda statement: statement.start)


def _statements(passage: Passage, today: date) -> Iterator[_Found]:
    for head in clauses.heads(passage):
        if subject := clauses.subject(passage, head):
            yield from _said_of(passage, head, subject, today)
        if not head.speaker and (matches := rules(OPENING).matching(passage.lower, head.position)):
            # With no subject, a verb in mid-sentence could be anyone's.
            matches = [(rule, match) for rule, match in matches if head.opens_sentence or rule.tense is not Tense.DEED]
            yield from _applied(passage, matches, head, "", _NO_VERB, today)
    for mention in islice(pattern("{mention}").finditer(passage.lower), _MAX_MENTIONS):
        matches = rules(ANYWHERE).matching(passage.lower, mention.start())
        yield from _applied(passage, matches, Head(mention.start(), mention.start()), "", _NO_VERB, today)


def _said_of(passage: Passage, head: Head, subject: Subject, today: date) -> Iterator[_Found]:
    """Follows a subject through its verbs: "I live in Oslo and work at Orbis"."""
    position = subject.end
    for _ in range(4):
        if not (verb := clauses.verb(passage, position, subject.who)):
            return
        if not (matches := rules(verb.auxiliary, subject.who).matching(passage.lower, verb.position)):
            return
        found = _applied(passage, matches, head, subject.name, verb, today)
        yield from found
        # "I used to live in Oslo and work at Orbis" may end both.
        if not found or verb.denied or verb.ended:
            return
        if not (joined := pattern(_AND).match(passage.lower, max(end for _, end in found))):
            return
        position = joined.end()
        head = Head(position + 1, position + 1)


def _applied(
    passage: Passage, matches: list[tuple[Rule, re.Match[str]]], head: Head, name: str, verb: Verb, today: date
) -> list[_Found]:
    found: list[_Found] = []
    for rule, match in matches:
        if not (rule.fallback and found):
            found += _read(passage, rule, match, head, name, verb, today)
    return found


def _read(
    passage: Passage, rule: Rule, match: re.Match[str], head: Head, name: str, verb: Verb, today: date
) -> list[_Found]:
    if (verb.denied or verb.ended) and rule.tense is not Tense.STATE:
        return []
    groups = match.groupdict()
    shape = None if "value" in groups else rule.shape
    start, end = (match.end(), end_of(passage, shape, match.end())) if shape else match.span("value")
    if not (timed := timing(passage, rule.tense, head.start, start, end, today)):
        return []
    spans = values(passage, shape, start, timed.end) if shape else [(start, end)]
    if not spans or is_unsure(passage, head.start, start, end, note=bool(shape and shape.clipped)):
        return []
    predicate, holds = _predicate(rule, groups.get("of", "")), not (rule.ends or verb.denied or verb.ended)
    if verb.denied and rule.denied and not pattern("{no_more}").match(passage.lower, end, end + REACH):
        predicate, holds = rule.denied, True
    ahead = rule.tense in (Tense.FUTURE, Tense.DEADLINE)
    first, last = passage.sentence(head.position)
    if last - first > REACH:
        first, last = head.start, end
    statement = Statement(
        predicates.DEFAULTS[predicate].kind,
        name,
        predicate,
        "",
        first,
        max(last, spans[-1][1]),
        holds,
        when=None if ahead else timed.days,
        event=rule.tense in (Tense.CHANGE, Tense.CHOICE, Tense.DEED),
        due=timed.days.last if ahead and timed.days else None,
    )
    return [(statement._replace(value=passage.text[begin:stop]), stop) for begin, stop in spans]


def _predicate(rule: Rule, of: str) -> str:
    return rule.predicate.format(of=re.sub(r"\W+", "_", SPELLINGS.get(of, of)).strip("_"))
