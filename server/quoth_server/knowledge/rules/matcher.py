"""The main loop of the rules: try them on each clause of a text, and turn their matches into statements."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from quoth_server.domain.claims import FactKind, Statement
from quoth_server.index.chunker import Span
from quoth_server.knowledge import predicates
from quoth_server.knowledge.rules import clauses, grammar, subjects, tasks, timing, values
from quoth_server.knowledge.rules.clauses import MAX_DISTANCE, SourceText
from quoth_server.knowledge.rules.grammar import ClaimRule, RuleMatch, Tense, get_pattern
from quoth_server.knowledge.rules.subjects import ClauseHead, Subject, Verb

_MAX_STATEMENTS = 50
_MAX_MENTIONS = 500  # Places in one text at which "my" or "our" is looked at.
_MAX_VERBS_PER_SUBJECT = 4
_MAX_RUN_ON_CLAUSES = 5
_MAX_SUBJECT_CHARACTERS = 80
_EARLIER_CHARACTERS_READ = 100
_UP_TO_NEXT_VERB = r"(?: [^.!?,;\n]{1,40}?)??,? (?:and|but)(?= )|,(?= )(?! (?:like|mostly|mainly|usually|often) )"
_MY_AND_OUR = (re.compile(r"my (?<!\wmy )"), re.compile(r"our (?<!\wour )"))  # Quicker apart than joined.
_NEVER_BESIDE = ("name", "age", "birthday", "diet", "comes_from", "marital_status", "married_to")
"""The predicates of which nobody has two values at once, whatever "also" may suggest."""
_COMPLETE_WITH_VALUE = (
    *_NEVER_BESIDE,
    "lives_in",
    "works_at",
    "works_as",
    "allergic_to",
    "has_condition",
    "has_children",
)
"""The predicates after whose value an "I" begins a new clause. In "I love the book I bought" it does not."""
_SPEAKER = Subject("i", end=0)


class _Clause(NamedTuple):
    """What is known of a clause before the rules are applied to it."""

    head: ClauseHead
    subject: Subject = _SPEAKER
    verb: Verb = Verb(auxiliary="", start=0)
    is_mention: bool = False
    """Whether it is only a phrase, such as "my dog Rex", which takes its statement for granted."""
    value: Span | None = None
    """Where the value stands, if that is before the rule's match."""


class _Found(NamedTuple):
    statement: Statement
    value_end: int


def extract_statements(text: str, today: date) -> list[Statement]:
    """Return what a text plainly states, in text order and without repeats. Its dates are counted from `today`."""
    statements: dict[tuple[object, ...], Statement] = {}
    for statement, _ in _find_statements(SourceText(text), today):
        value = get_pattern("^(?:an?|the) ").sub("", statement.value.lower())
        identity = (statement.subject, statement.predicate, value, statement.holds, statement.when)
        statements.setdefault(identity, statement)
        if len(statements) == _MAX_STATEMENTS:
            break
    return sorted(statements.values(), key=lambda statement: statement.start)


# Where rules are tried.


def _find_statements(text: SourceText, today: date) -> Iterator[_Found]:
    """Try the rules at the head of each clause, and then at each "my" and "our"."""
    for head in subjects.find_heads(text):
        yield from _follow_run_on_clauses(text, head, today)

    for word in _MY_AND_OUR:
        for mention in itertools.islice(word.finditer(text.lower), _MAX_MENTIONS):
            yield from _find_at_mention(text, mention.start(), today)


def _follow_run_on_clauses(text: SourceText, head: ClauseHead, today: date) -> list[_Found]:
    """Read a clause, and those that follow with no mark between them, as in "I live in Oslo I work at Brisk"."""
    all_found: list[_Found] = []
    for _ in range(_MAX_RUN_ON_CLAUSES):
        found = _find_at_head(text, head, today)
        if not found:
            break
        all_found += found
        statement, value_end = max(found, key=lambda result: result.value_end)
        gap = get_pattern("{run_on_gap}").match(text.lower, value_end)
        if not gap or statement.predicate not in _COMPLETE_WITH_VALUE:
            break
        head = ClauseHead(gap.end(), gap.end(), pronoun=gap["pronoun"])
    return all_found


def _find_at_head(text: SourceText, head: ClauseHead, today: date) -> list[_Found]:
    found = []
    if subject := subjects.parse_subject(text, head):
        verb = subjects.parse_verb(text, subject.end, subject.kind)
        found = _follow_verbs(text, _Clause(head, subject, verb), today) if verb else []
    if head.may_open:
        found += _find_at_opening(text, head, today)
        found = found or _find_without_subject(text, head, today)
    return found


def _follow_verbs(text: SourceText, clause: _Clause, today: date) -> list[_Found]:
    """Follow a subject through each of its verbs, as in "I live in Oslo and work at Orbis"."""
    found: list[_Found] = []
    results = _find_at_verb(text, clause, today)
    for _ in range(_MAX_VERBS_PER_SUBJECT):
        found += results
        conjunction = _find_conjunction(text, clause.verb, results)
        if not conjunction:
            break
        head = ClauseHead(conjunction.end() + 1, conjunction.end() + 1)
        verb = subjects.parse_verb(text, conjunction.end(), subject_kind="none")
        if not verb:
            break

        earlier_auxiliary = clause.verb.auxiliary
        is_next_to_value = conjunction[0] in (",", " and", ", and")
        clause = _Clause(head, clause.subject, verb)
        results = []
        if earlier_auxiliary and not verb.auxiliary and is_next_to_value:  # "I'm 34 and a nurse" shares its "am".
            shared = clause._replace(verb=verb._replace(auxiliary=earlier_auxiliary))
            if results := _find_at_verb(text, shared, today):
                clause = shared
        results = results or _find_at_verb(text, clause, today)
    return _mark_joint_values(found)


def _find_conjunction(text: SourceText, verb: Verb, results: list[_Found]) -> re.Match[str] | None:
    """Return the words that lead from what a verb has stated to the next verb of the same subject, if any do."""
    if verb.negation:  # "I used to live in Oslo and work at Orbis" may end both.
        return None
    if results:
        return get_pattern(_UP_TO_NEXT_VERB).match(text.lower, max(result.value_end for result in results))
    return get_pattern("{first_step}").match(text.lower, verb.start)


def _mark_joint_values(found: list[_Found]) -> list[_Found]:
    """Mark the values that one subject is said to have at once, as in "I'm a nurse and a teacher"."""
    if len(found) < 2:
        return found
    states = {
        (statement.predicate, statement.value) for statement, _ in found if statement.holds and not statement.event
    }
    counts = Counter(name for name, _ in states if predicates.DEFAULTS[name].one_valued and name not in _NEVER_BESIDE)
    return [
        _Found(statement._replace(adds=True) if counts[statement.predicate] > 1 else statement, value_end)
        for statement, value_end in found
    ]


def _find_at_verb(text: SourceText, clause: _Clause, today: date) -> list[_Found]:
    matches = grammar.verb_rules(clause.subject.kind, clause.verb.auxiliary).match(text.lower, clause.verb.start)
    return _apply_rules(text, clause, matches, today) if matches else []


def _find_at_opening(text: SourceText, head: ClauseHead, today: date) -> list[_Found]:
    matches = grammar.rules_at("opening").match(text.lower, head.start)
    return _apply_rules(text, _Clause(head), matches, today) if matches else []


def _find_without_subject(text: SourceText, head: ClauseHead, today: date) -> list[_Found]:
    for verb in subjects.find_verbs_without_subject(text, head):
        if found := _follow_verbs(text, _Clause(head, Subject("none", head.start), verb), today):
            if subjects.may_be_about_another(text, head):  # A deed is kept, since it happened whoever did it.
                return [result for result in found if result.statement.kind is FactKind.EPISODE]
            return found
    return []


def _find_at_mention(text: SourceText, start: int, today: date) -> list[_Found]:
    """Return what the phrase at a "my" or an "our" takes for granted, and what "X is my ..." says of X."""
    matches = grammar.rules_at("mention").match(text.lower, start)
    found = _apply_rules(text, _Clause(ClauseHead(start, start), is_mention=True), matches, today) if matches else []

    if matches := grammar.rules_at("inverted").match(text.lower, start):
        sentence_start, _ = text.sentence_at(start)
        earliest = max(sentence_start, start - _MAX_SUBJECT_CHARACTERS)
        subject = get_pattern("{inverted_subject}").search(text.lower[earliest:start])
        if subject and (subject.start() or earliest == sentence_start):
            value = (earliest + subject.start("value"), earliest + subject.end("value"))
            found += _apply_rules(text, _Clause(ClauseHead(value[0], value[0]), value=value), matches, today)
    return found


# From a rule's match to statements.


def _apply_rules(text: SourceText, clause: _Clause, matches: list[RuleMatch], today: date) -> list[_Found]:
    results: list[_Found] = []
    needs_fallback = True
    for rule, match in matches:
        if rule.fallback and not needs_fallback:
            break
        if found := _apply_rule(text, clause, rule, match, today):
            results += found
            needs_fallback = needs_fallback and rule.alongside
    return results


def _apply_rule(text: SourceText, clause: _Clause, rule: ClaimRule, match: re.Match[str], today: date) -> list[_Found]:
    """Return a statement for each value that a rule's match gives, or none if the clause does not plainly state it."""
    head, subject, verb = clause.head, clause.subject, clause.verb
    if not _allows_negation(rule, verb):
        return []
    if rule.personal and subject.name and not subjects.may_name_person(subject.name):
        return []

    shape = None if "value" in match.re.groupindex else rule.shape
    start, end = _find_value(text, clause, rule, match)
    if rule.needs and not get_pattern(rule.needs).search(text.lower, head.lead_in_start, end):
        return []
    if rule.assigns:
        owner, start, end = tasks.parse_task(text, start, end)
        if rule.owned and not owner:
            return []
        subject = Subject("name", start, name=owner)
    # In "my dog is at the vet today", the date says nothing about having a dog.
    tense = Tense.TIMELESS if clause.is_mention and rule.tense is Tense.STATE else rule.tense
    when = timing.find_timing(text, tense, head.lead_in_start, (start, end), today)
    if not when:
        return []
    value_spans = values.split_values(text, shape, start, when.value_end) if shape else [(start, end)]
    if not value_spans or not _is_stated(text, clause, rule, match, (start, end)):
        return []

    predicate, holds = _find_predicate(text, clause, rule, match, end)
    cited_start, cited_end = text.sentence_at(head.start)
    if cited_end - cited_start > MAX_DISTANCE:  # Of a very long sentence, cite only the clause.
        cited_start = head.lead_in_start
        cited_end = max(end, match.end())
    statement = Statement(
        kind=predicates.DEFAULTS[predicate].kind,
        subject=subject.name,
        predicate=predicate,
        value="",
        start=cited_start,
        end=max(cited_end, value_spans[-1][1]),
        holds=holds,
        when=None if rule.tense.lies_ahead else when.days,
        event=rule.tense.is_event,
        due=when.days.last if rule.tense.lies_ahead and when.days else None,
        adds=holds and _is_added(text, clause, rule, (start, end)),
    )
    implied_value = rule.value.format_map(match.groupdict())
    return [
        _Found(statement._replace(value=implied_value or text.original[value_start:value_end]), value_end)
        for value_start, value_end in value_spans
    ]


def _allows_negation(rule: ClaimRule, verb: Verb) -> bool:
    """Return whether a rule has anything to say of a verb that is negated as this one is, or is not negated."""
    if rule.negative:
        return verb.negation in ("denied", "no_longer")
    return not verb.negation or rule.tense is Tense.STATE


def _find_value(text: SourceText, clause: _Clause, rule: ClaimRule, match: re.Match[str]) -> Span:
    """Return where the value or the list of values stands. One that the rule only implies is empty."""
    if clause.value:
        return clause.value
    if "value" in match.re.groupindex:
        return match.span("value")
    return match.end(), values.find_value_end(text, rule.shape, match.end()) if rule.shape else match.end()


def _is_stated(text: SourceText, clause: _Clause, rule: ClaimRule, match: re.Match[str], value: Span) -> bool:
    """Return whether the clause is meant as a plain statement of what the rule found in it."""
    start, end = value
    if rule.unless and get_pattern(rule.unless).search(text.lower[slice(*text.sentence_at(match.start()))]):
        return False
    if rule.unless_after and get_pattern(rule.unless_after).match(text.lower, end, end + MAX_DISTANCE):
        return False
    if clause.is_mention:
        return clauses.is_taken_for_granted(text, match.start(), end, is_past=rule.tense is Tense.PAST)
    # The verb of a plan, such as "planning", would be a hedge for any other statement.
    verb_end = match.start() if rule.tense.is_plan or clause.value else start
    if match[0].endswith('"'):  # Only the value is quoted, as a title is.
        verb_end -= 1
    is_note = rule.shape is not None and rule.shape.clipped
    return not clauses.is_unsure(text, clause.head.lead_in_start, verb_end, end, keeps_conditions=is_note)


def _find_predicate(
    text: SourceText, clause: _Clause, rule: ClaimRule, match: re.Match[str], value_end: int
) -> tuple[str, bool]:
    """Return the predicate that a match is about, and whether its value holds."""
    noun = match.groupdict().get("of", "")
    standard_noun = grammar.SPELLINGS.get(noun, noun)
    predicate = rule.predicate.format(of=re.sub(r"\W+", "_", standard_noun).strip("_"))
    holds = rule.negative or not (rule.ends or clause.verb.negation)

    # "I don't like olives" states a dislike, while "I don't like olives any more" only ends the liking.
    may_state_opposite = rule.denied and clause.verb.negation == "denied"
    if may_state_opposite and not get_pattern("{no_more}").match(text.lower, value_end, value_end + MAX_DISTANCE):
        predicate = rule.denied
        holds = True
    if relation := clause.subject.relation:
        predicate = f"{relation}_{predicate}"
    return predicate, holds


def _is_added(text: SourceText, clause: _Clause, rule: ClaimRule, value: Span) -> bool:
    """Return whether the value is said to hold beside another, as by "also" or "on the side"."""
    # "I also moved to Oslo" and "I'm also vegan" are only one more piece of news.
    if rule.predicate in _NEVER_BESIDE or (rule.predicate == "lives_in" and rule.tense.is_event):
        return False
    if rule.tense is Tense.DEED or rule.tense.lies_ahead:  # These never replace one another.
        return False
    start, end = value
    sentence_start, sentence_end = text.sentence_at(clause.head.start)
    if rule.adds and get_pattern(rule.adds).match(text.lower, clause.head.lead_in_start, sentence_end):
        return True
    earliest = max(0, clause.head.start - _EARLIER_CHARACTERS_READ)
    if rule.adds_after and get_pattern(rule.adds_after).search(text.lower, earliest, clause.head.start):
        return True
    return bool(
        get_pattern("{also_before}").search(text.lower, clause.head.start, start)
        or get_pattern("{also_after}").match(text.lower, end, end + MAX_DISTANCE)
        or get_pattern("{also_opening}").match(text.lower, sentence_start)
    )
