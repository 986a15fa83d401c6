"""The structure of a text's clauses: where each begins, its subject and verb, and whether it is plainly stated."""

import functools
import re
from bisect import bisect_right
from enum import Enum
from typing import NamedTuple

from quoth_server.index import chunker
from quoth_server.index.chunker import Span
from quoth_server.knowledge.rules.grammar import get_pattern, opening_rules, verb_rules

MAX_DISTANCE = 400
"""How many characters from a clause a pattern may look. It keeps the work linear in a text with no full stops."""

_NAME = r"(?:(?:Dr|Mr|Mrs|Ms|Prof)\.? )?[^\W\d_a-z][\w&-]{0,30}(?: (?:[^\W_a-z][\w&-]{0,30})){0,3}(?= )"
_WORD_BEFORE_VERB = (
    r"(?:(?P<be>{be})|(?P<have>{have})|(?P<been> been)|(?P<will>{will})"
    r"| (?P<denied>{denial})| (?P<ended>{ending})| {adverb})(?= )"
)
_MAX_WORDS_BEFORE_VERB = 6
_AUXILIARY_PATTERNS = {
    "": "",
    "be": "{be}",
    "have": "{have}",
    "have been": "{have}{modifiers} been",
    "will": "{will}",
}


class SourceText:
    """A text in which statements are sought, with its sentences and quotations.

    Those are worked out once, and only when they are first needed.
    """

    def __init__(self, original: str) -> None:
        self.original = original
        # "İ" is the one letter that `str.lower` turns into two, which would shift the offsets.
        self.lower = original.replace("İ", "I").lower().replace("’", "'").replace("‘", "'").replace("\r", "\n")
        """The text as patterns see it: in lower case, with plain apostrophes, and with the same offsets."""

    def sentence_at(self, position: int) -> Span:
        """Return the sentence that holds `position`, cut to `MAX_DISTANCE` characters on each side."""
        index = bisect_right(self._sentences, (position, len(self.original))) - 1
        start, end = self._sentences[index] if index >= 0 else (position, position)
        return max(start, position - MAX_DISTANCE), min(max(end, position), position + MAX_DISTANCE)

    def is_quoted(self, position: int) -> bool:
        """Return whether `position` lies in a quotation, in code, or in material that was pasted for a task."""
        index = bisect_right(self._quotations, (position, len(self.original))) - 1
        if index >= 0 and position < self._quotations[index][1]:
            return True
        return self.is_pasted(position)

    def is_pasted(self, position: int) -> bool:
        """Return whether `position` lies in material that was pasted for a task, such as after "translate this"."""
        start, end = self._outside_pasted_material
        return not start <= position < end

    @functools.cached_property
    def _sentences(self) -> list[Span]:
        return chunker.split_sentences(self.original, (0, len(self.original)))

    @functools.cached_property
    def _quotations(self) -> list[Span]:
        return [match.span() for match in get_pattern("{quoted}").finditer(self.lower)]

    @functools.cached_property
    def _outside_pasted_material(self) -> Span:
        """The part of the text after any "translate the above" and before any "translate the following"."""
        closing_frames = [match.start() for match in get_pattern("{closing_frame}").finditer(self.lower)]
        frame = get_pattern("{frame}").search(self.lower)
        return max(closing_frames, default=0), frame.end() - 1 if frame else len(self.original)


# The start of a clause, its subject and its verb.


class ClauseHead(NamedTuple):
    """The place where a clause begins."""

    lead_in_start: int
    """The offset of any words that lead in, such as "By the way," or "Last March,". They may hold a date."""
    start: int
    """The offset of the clause's first word after those."""
    opens_sentence: bool = False
    pronoun: str = ""
    """The clause's first word if that is "i" or "we", and otherwise empty."""


class Subject(NamedTuple):
    """The grammatical subject of a clause."""

    kind: str
    """One of "i", "we" and "name"."""
    name: str
    """The name as the text has it. It is empty for "i" and "we"."""
    end: int


class Verb(NamedTuple):
    """The main verb of a clause, with what the words between it and the subject say."""

    auxiliary: str
    """One of "be", "have", "have been" and "will", or empty."""
    start: int
    denied: bool
    """Whether it follows "not" or "don't"."""
    ended: bool
    """Whether it follows "no longer" or "used to"."""


def find_heads(text: SourceText) -> list[ClauseHead]:
    """Return, in order, the beginning of each clause that a rule might fit.

    A statement counts only at the head of a clause. That alone keeps out "she thinks I live in Oslo".
    """
    lower = text.lower
    has_named_subject = bool(_name_and_verb_pattern().search(text.original))
    at_text_start, after_conjunction, after_punctuation = _head_patterns(any_subject=has_named_subject)
    matches = [*after_conjunction.finditer(lower), *after_punctuation.finditer(lower)]
    if text_start := at_text_start.match(lower):
        matches.append(text_start)

    # Where two matches reach the same clause, the later in the list wins, since it began earlier in the text.
    match_by_start = {match.end("lead_in"): match for match in matches}
    heads = []
    for start, match in sorted(match_by_start.items()):
        opens_sentence = match is text_start or lower[match.start()] in ".!?\n"
        heads.append(ClauseHead(match.start("lead_in"), start, opens_sentence, match["pronoun"]))
    return heads


def parse_subject(text: SourceText, head: ClauseHead) -> Subject | None:
    """Return the subject of a clause, or None unless that is "I", "we" or a name."""
    position = head.start
    if head.pronoun:
        return Subject(kind=head.pronoun, name="", end=position + len(head.pronoun))

    if description := get_pattern("{before_name}").match(text.lower, position):  # As in "my sister Ann".
        position = description.end()
    if not text.original[position : position + 1].isupper() or get_pattern("{unnamed}").match(text.lower, position):
        return None
    name = get_pattern(_NAME).match(text.original, position)
    if not name or name[0].endswith(" I"):
        return None
    return Subject(kind="name", name=name[0], end=name.end())


def parse_verb(text: SourceText, subject_end: int, subject_kind: str) -> Verb | None:
    """Read past the auxiliaries and adverbs that follow a subject, and return the verb after them.

    Return None for a form that no rule covers, such as a double negative.
    """
    position = subject_end
    markers: list[str] = []  # The names of the groups of `_WORD_BEFORE_VERB` that matched.
    for _ in range(_MAX_WORDS_BEFORE_VERB):
        word = get_pattern(_WORD_BEFORE_VERB).match(text.lower, position)
        if not word:
            break
        position = word.end()
        if word.lastgroup:
            markers.append(word.lastgroup)
        if word.lastgroup == "be" and word[0].endswith("t"):  # "Isn't" or "aren't".
            markers.append("denied")

    negation_count = markers.count("denied") + markers.count("ended")
    if negation_count > 1 or not text.lower.startswith(" ", position):
        return None
    auxiliary = " ".join(marker for marker in markers if marker not in ("denied", "ended"))
    if auxiliary == "will have":  # In "I'll have it ready", "have" is the main verb.
        auxiliary = "will"
        position = text.lower.rindex(" ", 0, position)
    if auxiliary not in _AUXILIARY_PATTERNS:
        return None
    # A name takes a singular verb, which "Developers use Kafka" and "Just use Kafka" lack.
    if subject_kind == "name" and not get_pattern("{singular}").match(text.lower, subject_end):
        return None
    return Verb(auxiliary, start=position + 1, denied="denied" in markers, ended="ended" in markers)


@functools.cache
def _head_patterns(*, any_subject: bool) -> list[re.Pattern[str]]:
    """Return the patterns for a clause at the start of the text, after a conjunction, and after punctuation.

    Without `any_subject` they skip each clause that no rule can fit, which is where most of the speed comes from. They
    begin with a literal or a set, which `re` skips to several times faster than it tries a pattern.
    """
    lookahead = r"\w"
    if not any_subject:
        # The rules for "i" will do for "we" too, since each rule for "we" is also one for "i".
        lookahead = "{speaker}" + _any_verb_prefix("i") + "|" + opening_rules().any_prefix.pattern
    head = rf" {{0,3}}+(?:[-*•] )?(?P<lead_in>(?>{{lead}}))(?={lookahead})(?P<pronoun>{{speaker}}|)"
    return [get_pattern(before + head) for before in ("", " {joiner}(?= )", "{mark}")]


@functools.cache
def _name_and_verb_pattern() -> re.Pattern[str]:
    """Return the pattern for a capitalised word and a verb that a rule for names might fit."""
    return get_pattern(r"[A-ZÀ-ÞĀ-ӿ](?<!\bI(?=[ ']))[\w&-]{0,30}+(?: \d\w{0,9})?(?= )" + _any_verb_prefix("name"))


def _any_verb_prefix(subject_kind: str) -> str:
    """Return a pattern that matches after a kind of subject wherever one of its verb rules might."""
    alternatives = [
        f"{auxiliary_pattern}{{modifiers}} (?:{verb_rules(subject_kind, auxiliary).any_prefix.pattern})"
        for auxiliary, auxiliary_pattern in _AUXILIARY_PATTERNS.items()
    ]
    return f"{{modifiers}}(?:{'|'.join(alternatives)})"


# Whether a clause is stated, denied or neither.


class Modality(Enum):
    """How a clause is put."""

    PLAIN = "plain"
    """Simply stated."""
    NEGATED = "negated"
    """Simply denied, or said to have ended."""
    UNSURE = "unsure"
    """A question, wish, condition, hedge, quotation or the like."""


def modality_of(text: str, start: int, end: int) -> Modality:
    """Return how the clause that holds `text[start:end]` is put. A span over clauses that differ is `UNSURE`."""
    source = SourceText(text)
    clauses = _clauses_touching(source, max(start, 0), min(end, len(text)))
    modalities = {_modality_of_clause(source, *clause) for clause in clauses}
    return modalities.pop() if len(modalities) == 1 else Modality.UNSURE


def is_unsure(text: SourceText, start: int, verb_end: int, end: int, *, keeps_conditions: bool = False) -> bool:
    """Return whether the clause from `start` to `end` is hedged, conditional, taken back, asked or quoted.

    A hedge counts only up to `verb_end`, so "decided to think it over" is not hedged. With `keeps_conditions`, what
    follows the verb does not count either. That is for a note, which is kept whole, so a condition in it is not lost.
    """
    lower = text.lower
    sentence = text.sentence_at(start)
    sentence_start, _ = sentence
    return bool(
        get_pattern("{hedge}").search(lower, start, verb_end)
        or get_pattern("{before}").search(lower, sentence_start, verb_end)
        or (not keeps_conditions and get_pattern("{after}").match(lower, verb_end, end + MAX_DISTANCE))
        or _is_question(lower, sentence, end)
        or text.is_quoted(start)
        or text.is_quoted(max(start, verb_end - 1))
    )


def _is_question(lower: str, sentence: Span, clause_end: int) -> bool:
    """Return whether the clause that ends at `clause_end` is asked, going by its sentence."""
    start, end = sentence
    if get_pattern("{question}").match(lower, start, end) and not lower.endswith((".", "!"), start, end):
        return True
    has_question_mark = "?" in lower[max(start, end - 3) : end]
    # "I live in Oslo, so what should I wear?" asks only its second half.
    return has_question_mark and not get_pattern("{next_question}").search(lower, clause_end, end)


def _clauses_touching(text: SourceText, start: int, end: int) -> list[Span]:
    """Return each clause that a span touches, from the clause's own start to no further than the span's end."""
    lower = text.lower
    clauses = []
    position = start
    while letter := get_pattern(r"\w").search(lower, position, max(position, end)):
        position = letter.start()
        sentence_start, sentence_end = text.sentence_at(position)
        breaks = [match.span() for match in get_pattern("{turn}").finditer(lower, sentence_start, sentence_end)]
        clause_start = max((after for _, after in breaks if after <= position), default=sentence_start)
        clause_end = min((before for before, _ in breaks if before > position), default=sentence_end)

        is_only_lead_in = get_pattern(r"\W*{lead}\W*").fullmatch(f"{lower[clause_start:clause_end]} ")
        if not is_only_lead_in:
            clauses.append((clause_start, min(clause_end, end)))
        position = min((after for _, after in breaks if after > position), default=max(sentence_end, position + 1))
    return clauses


def _modality_of_clause(text: SourceText, start: int, end: int) -> Modality:
    lower = text.lower
    start = end - len(lower[start:end].lstrip())
    end = start + len(lower[start:end].rstrip(".!? "))

    # A span of one word stops short of the verb, so read on to the next break.
    verb_end = end
    if " " not in lower[start:end]:
        next_break = get_pattern("{turn}|[.!?,\n]|$").search(lower, end, end + MAX_DISTANCE)
        verb_end = next_break.start() if next_break else end
    # A longer span may run on over the words that take it back, so look for those from its start too.
    if is_unsure(text, start, verb_end, end) or get_pattern("{after}").match(lower, start, end + MAX_DISTANCE):
        return Modality.UNSURE

    negation_count = len(get_pattern("{negation}").findall(lower, start, verb_end))
    if negation_count == 0:
        return Modality.PLAIN
    return Modality.NEGATED if negation_count == 1 else Modality.UNSURE
