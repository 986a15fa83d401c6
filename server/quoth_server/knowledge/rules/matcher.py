"""The main loop of the rules: try them on each clause of a text, and turn their matches into statements."""

import itertools
import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from quoth_server.domain.claims import Statement
from quoth_server.knowledge import predicates
from quoth_server.knowledge.rules import clauses, grammar, values
from quoth_server.knowledge.rules.clauses import MAX_DISTANCE, ClauseHead, SourceText, Subject, Verb
from quoth_server.knowledge.rules.grammar import ClaimRule, RuleMatch, Tense, get_pattern

_MAX_STATEMENTS = 50
_MAX_MENTIONS = 500  # Places in one text at which the rules for anywhere in a clause are tried.
_MAX_VERBS_PER_SUBJECT = 4
_UP_TO_NEXT_VERB = r"(?: [^.!?,;\n]{1,40}?)??,? (?:and|but)(?= )"


class _Clause(NamedTuple):
    """What is known of a clause before the rules are applied to it."""

    head: ClauseHead
    subject_name: str = ""
    """Empty if the clause is about the speaker."""
    verb: Verb = Verb(auxiliary="", start=0, denied=False, ended=False)


_StatementAndValueEnd = tuple[Statement, int]


def extract_statements(text: str, today: date) -> list[Statement]:
    """Return what a text plainly states, in text order and without repeats. Its dates are counted from `today`."""
    statements: dict[tuple[object, ...], Statement] = {}
    for statement, _ in _find_statements(SourceText(text), today):
        identity = (statement.subject, statement.predicate, statement.value.lower(), statement.holds, statement.when)
        statements.setdefault(identity, statement)
        if len(statements) == _MAX_STATEMENTS:
            break
    return sorted(statements.values(), key=lambda statement: statement.start)


def _find_statements(text: SourceText, today: date) -> Iterator[_StatementAndValueEnd]:
    """Try the verb rules and the opening rules at each clause, and then the rules that may match anywhere."""
    for head in clauses.find_heads(text):
        if subject := clauses.parse_subject(text, head):
            yield from _find_statements_about(text, head, subject, today)
        if not head.pronoun and (matches := grammar.opening_rules().match(text.lower, head.start)):
            if not head.opens_sentence:  # With no subject, a deed in mid-sentence could be anyone's.
                matches = [(rule, match) for rule, match in matches if rule.tense is not Tense.DEED]
            yield from _apply_rules(text, _Clause(head), matches, today)

    for mention in itertools.islice(get_pattern("{mention}").finditer(text.lower), _MAX_MENTIONS):
        start = mention.start()
        if matches := grammar.anywhere_rules().match(text.lower, start):
            yield from _apply_rules(text, _Clause(ClauseHead(start, start)), matches, today)


def _find_statements_about(
    text: SourceText, head: ClauseHead, subject: Subject, today: date
) -> Iterator[_StatementAndValueEnd]:
    """Follow a subject through each of its verbs, as in "I live in Oslo and work at Orbis"."""
    position = subject.end
    for _ in range(_MAX_VERBS_PER_SUBJECT):
        verb = clauses.parse_verb(text, position, subject.kind)
        if not verb:
            return
        matches = grammar.verb_rules(subject.kind, verb.auxiliary).match(text.lower, verb.start)
        if not matches:
            return
        results = _apply_rules(text, _Clause(head, subject.name, verb), matches, today)
        yield from results

        # Stop after a negation, since "I used to live in Oslo and work at Orbis" may end both.
        if not results or verb.denied or verb.ended:
            return
        last_value_end = max(value_end for _, value_end in results)
        conjunction = get_pattern(_UP_TO_NEXT_VERB).match(text.lower, last_value_end)
        if not conjunction:
            return
        position = conjunction.end()
        head = ClauseHead(position + 1, position + 1)


def _apply_rules(
    text: SourceText, clause: _Clause, matches: list[RuleMatch], today: date
) -> list[_StatementAndValueEnd]:
    results: list[_StatementAndValueEnd] = []
    for rule, match in matches:
        if not (rule.is_fallback and results):
            results += _apply_rule(text, clause, rule, match, today)
    return results


def _apply_rule(
    text: SourceText, clause: _Clause, rule: ClaimRule, match: re.Match[str], today: date
) -> list[_StatementAndValueEnd]:
    """Return a statement for each value that a rule's match gives, or none if the clause does not plainly state it."""
    head, subject_name, verb = clause
    is_negated = verb.denied or verb.ended
    if is_negated and rule.tense is not Tense.STATE:
        return []

    groups = match.groupdict()
    shape = None if "value" in groups else rule.shape
    if shape:
        start = match.end()
        end = values.find_value_end(text, shape, start)
    else:
        start, end = match.span("value")
    timing = values.find_timing(text, rule.tense, head.lead_in_start, (start, end), today)
    if not timing:
        return []
    value_spans = values.split_values(text, shape, start, timing.value_end) if shape else [(start, end)]
    is_note = shape is not None and shape.clipped
    if not value_spans or clauses.is_unsure(text, head.lead_in_start, start, end, keeps_conditions=is_note):
        return []

    predicate = _predicate_name(rule, groups.get("of", ""))
    holds = not (rule.ends_value or is_negated)
    # "I don't like olives" states a dislike, while "I don't like olives any more" only ends the liking.
    may_state_opposite = verb.denied and rule.predicate_if_denied
    if may_state_opposite and not get_pattern("{no_more}").match(text.lower, end, end + MAX_DISTANCE):
        predicate = rule.predicate_if_denied
        holds = True

    cited_start, cited_end = text.sentence_at(head.start)
    if cited_end - cited_start > MAX_DISTANCE:  # Of a very long sentence, cite only the clause.
        cited_start = head.lead_in_start
        cited_end = end
    is_commitment = rule.tense.is_commitment
    statement = Statement(
        kind=predicates.DEFAULTS[predicate].kind,
        subject=subject_name,
        predicate=predicate,
        value="",
        start=cited_start,
        end=max(cited_end, value_spans[-1][1]),
        holds=holds,
        when=None if is_commitment else timing.days,
        event=rule.tense.is_event,
        due=timing.days.last if is_commitment and timing.days else None,
    )
    return [
        (statement._replace(value=text.original[value_start:value_end]), value_end)
        for value_start, value_end in value_spans
    ]


def _predicate_name(rule: ClaimRule, noun: str) -> str:
    """Return the rule's predicate, with its "{of}" filled by the noun that matched: `favorite_board_game`."""
    standard_noun = grammar.SPELLINGS.get(noun, noun)
    return rule.predicate.format(of=re.sub(r"\W+", "_", standard_noun).strip("_"))
