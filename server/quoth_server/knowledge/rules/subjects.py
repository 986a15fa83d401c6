"""The first words of each clause: where it begins, its subject, and what stands between that and its verb."""

import functools
import re
from typing import NamedTuple

from quoth_server.index.claim_index import USER
from quoth_server.knowledge.rules.clauses import SourceText
from quoth_server.knowledge.rules.grammar import SPELLINGS, get_pattern
from quoth_server.knowledge.value_types import words as word_uses

NAME = r"(?:(?:Dr|Mr|Mrs|Ms|Prof)\.? )?[^\W\d_a-z][\w&-]{0,30}+(?: (?!I\b)(?:[^\W_a-z][\w&-]{0,30}+)){0,3}"
"""The pattern for a name in a text that has its capitals."""

_THE_USER = "(?:[Tt]he )?[Uu]ser(?={singular})"
"""How an agent's note begins when it is about whoever the agent works for."""
_NAME_AND_VERB = (
    f"{_THE_USER}|"
    r"(?:[Tt]he )?+(?![a-z])(?!(?:It|That|This|There|What|Here|He|She|Can|Do|How|Are|Is|Any|Also|You)\b)"
    rf"{NAME}(?:,| who|{{singular}})"
)
_NAME_OF_NO_PLACE = (
    r"[a-z,](?<!\bat)(?<!\bin)(?<!\bon)(?<!\bfrom)(?<!\blast) (?!I\b)[A-Z]"
    r"|(?:^|[.!?\n] *)(?!I\b|It\b|That\b|We\b|Just\b|Finally\b)[A-Z]\w+(?:'s| is| was| has| \w+ed)\b"
)
_WORDS_WITHOUT_SUBJECT = "(?:{adverb} ){0,2}(?:(?P<been>been )|(?P<have>have )|am )?"
_WORD_BEFORE_VERB = (
    r"(?:(?P<be>{be})|(?P<have>{have})|(?P<been> been)|(?P<will>{will})"
    r"| (?P<denied>{denial})| (?P<no_longer>no longer)| (?P<used_to>used to)| {adverb})(?= )"
)
_MAX_WORDS_BEFORE_VERB = 6
_MAX_WORD_CHARACTERS = 30
_AUXILIARIES = ("", "be", "have", "have been", "will")
_NEGATIONS = ("denied", "no_longer", "used_to")
_EARLIER_CHARACTERS_READ = 200


class ClauseHead(NamedTuple):
    """The place where a clause begins."""

    lead_in_start: int
    """The offset of any words that lead in, such as "By the way," or "Last March,". They may hold a date."""
    start: int
    """The offset of the clause's first word after those."""
    opens_sentence: bool = False
    pronoun: str = ""
    """The clause's first word if that is "i" or "we", and otherwise empty."""
    may_open: bool = False
    """Whether a rule that needs no subject might fit it."""


class Subject(NamedTuple):
    """The grammatical subject of a clause."""

    kind: str
    """One of "i", "we", "name", "relative" and "none"."""
    end: int
    name: str = ""
    """The name as the text has it, if the subject has one."""
    relation: str = ""
    """What a relative without a name is to the speaker, such as "father" or "pet"."""


class Verb(NamedTuple):
    """The main verb of a clause, with what the words between it and the subject say."""

    auxiliary: str
    """One of "be", "have", "have been" and "will", or empty."""
    start: int
    negation: str = ""
    """One of "denied" (as by "not" or "never"), "no_longer" and "used_to", or empty."""


def find_heads(text: SourceText) -> list[ClauseHead]:
    """Return, in order, the beginning of each clause that a rule might fit.

    A statement counts only at the head of a clause. That alone keeps out "she thinks I live in Oslo".
    """
    padded = f"\n{text.lower}"  # So the first clause follows punctuation too. It makes each offset one too great.
    # Where two matches reach the same clause, the later in the list wins, since it began earlier in the text.
    match_by_start = {match.end("lead_in") - 1: match for head in _head_patterns() for match in head.finditer(padded)}
    name_and_verb = get_pattern(_NAME_AND_VERB)
    return [
        ClauseHead(
            lead_in_start=match.start("lead_in") - 1,
            start=start,
            opens_sentence=match["sentence"] is not None,
            pronoun=match["pronoun"] or "",
            may_open=match.lastgroup == "fits",
        )
        for start, match in sorted(match_by_start.items())
        if (match.lastgroup != "lead_in" or name_and_verb.match(text.original, start))
        and not (match[0].startswith(":") and _follows_name(text, match.start() - 1))
    ]


def _follows_name(text: SourceText, colon: int) -> bool:
    """Return whether a colon follows a word with a capital, which may name who speaks next: "At noon Tom: I"."""
    word = text.original[max(0, colon - _MAX_WORD_CHARACTERS) : colon].rpartition(" ")[2]
    return not word.islower() or word_uses.is_given_name(word)


def parse_subject(text: SourceText, head: ClauseHead) -> Subject | None:
    """Return the subject of a clause, or None unless that is "I", "we", a name or one of the speaker's relatives."""
    if head.pronoun:
        return Subject(head.pronoun, end=head.start + len(head.pronoun))

    if speaker := get_pattern("{speaker_phrase}").match(text.lower, head.start):
        return Subject("i", speaker.end())

    if user := get_pattern(_THE_USER).match(text.original, head.start):
        return Subject("name", user.end(), name=USER) if head.opens_sentence else None

    described = get_pattern("(?P<relative>{relative_subject})|{acquaintance}|the(?= )").match(text.lower, head.start)
    if described and text.lower.endswith("me and ", 0, head.start):  # "Me and my wife live in Leeds."
        return Subject("we", described.end())
    if not described:
        subject = _parse_name(text, head.start)
    else:  # As in "my sister Ann", "my sister, Ann," and "my sister".
        has_comma = text.lower.startswith(",", described.end())
        subject = _parse_name(text, described.end() + len(", " if has_comma else " "))
        if subject and has_comma and not text.lower.startswith(",", subject.end):
            return None
        if not subject and described["relative"]:
            subject = Subject("relative", described.end(), relation=_relation_in(described[0]))

    if subject and (apposition := get_pattern("{apposition}").match(text.lower, subject.end)):
        return subject._replace(end=apposition.end())
    return subject


def _parse_name(text: SourceText, start: int) -> Subject | None:
    if not text.original[start : start + 1].isupper() or get_pattern("{unnamed}").match(text.lower, start):
        return None
    name = get_pattern(NAME).match(text.original, start)
    return Subject("name", name.end(), name=name[0]) if name else None


def may_name_person(name: str) -> bool:
    """Return whether words with capitals could be a person's name, unlike "Passport", "Amazon" or "Gate 7"."""
    if name == USER:
        return True
    first = get_pattern(r"^(?:dr|mr|mrs|ms|prof)\.? ").sub("", name.lower()).partition(" ")[0]
    if any(map(str.isdigit, name)):
        return False
    return word_uses.is_given_name(first) or not (word_uses.is_common_word(first) or word_uses.is_brand(first))


def _relation_in(phrase: str) -> str:
    """Return the word for a relative that begins the predicates about them: "father" for "my dad"."""
    if get_pattern("{pet}$").search(phrase):
        return "pet"
    noun = phrase.rpartition(" ")[2]
    return SPELLINGS.get(noun, noun)


def parse_verb(text: SourceText, subject_end: int, subject_kind: str) -> Verb | None:
    """Read past the auxiliaries and adverbs that follow a subject, and return the verb after them.

    Return None for a form that no rule covers, such as a double negative.
    """
    # A name takes a singular verb, which "Developers use Kafka" and "Just use Kafka" lack.
    if subject_kind == "name" and not get_pattern("{singular}").match(text.lower, subject_end):
        return None

    position = subject_end
    markers: list[str] = []  # The names of the groups of `_WORD_BEFORE_VERB` that matched.
    word_before_verb = get_pattern(_WORD_BEFORE_VERB)
    for _ in range(_MAX_WORDS_BEFORE_VERB):
        word = word_before_verb.match(text.lower, position)
        if not word:
            break
        position = word.end()
        if word.lastgroup:
            markers.append(word.lastgroup)
        if word.lastgroup == "be" and word[0].endswith("t"):  # "Isn't" or "aren't".
            markers.append("denied")

    if not markers:  # Most verbs have none, and need none of the work below.
        return Verb("", position + 1) if text.lower.startswith(" ", position) else None

    negations = [marker for marker in markers if marker in _NEGATIONS]
    if len(negations) > 1 or not text.lower.startswith(" ", position):
        return None
    auxiliary = " ".join(marker for marker in markers if marker not in _NEGATIONS)
    if auxiliary == "will have":  # In "I'll have it ready", "have" is the main verb.
        auxiliary = "will"
        position = text.lower.rindex(" ", 0, position)
    if auxiliary == "be been":  # The "'s" of "Ann's been" stands for "has".
        auxiliary = "have been"
    return Verb(auxiliary, position + 1, "".join(negations)) if auxiliary in _AUXILIARIES else None


def find_verbs_without_subject(text: SourceText, head: ClauseHead) -> list[Verb]:
    """Return the ways to read a clause as one about the speaker whose subject is left out.

    Such a clause either opens a sentence, as "Moved to Ghent" does, or describes the "I" that follows it.
    """
    lower = text.lower
    if described := get_pattern("{as_speaker}").match(lower, head.start):
        return [Verb("be", described.end() + 1)]
    if not head.opens_sentence or get_pattern("{subject_follows}").match(lower, head.start):
        return []
    words = get_pattern(_WORDS_WITHOUT_SUBJECT).match(lower, head.start)
    assert words  # All of it is optional.
    if lower.startswith(("a ", "an "), head.start):  # "A nurse at Mercy" may be the subject, or anyone.
        return []
    auxiliaries = {"been": ["have been", "have"], "have": ["have"], None: ["", "be"]}[words.lastgroup]
    return [Verb(auxiliary, words.end()) for auxiliary in auxiliaries]


def may_be_about_another(text: SourceText, head: ClauseHead) -> bool:
    """Return whether a clause with no subject may be about someone or something that the text has just spoken of."""
    if get_pattern("{as_speaker}").match(text.lower, head.start):
        return False
    earlier = slice(max(0, head.lead_in_start - _EARLIER_CHARACTERS_READ), head.lead_in_start)
    return bool(
        get_pattern("{someone_else}").search(text.lower[earlier])
        or get_pattern(_NAME_OF_NO_PLACE).search(text.original[earlier])
        or text.lower.endswith(("- ", "* ", "• "), 0, head.start)  # An item in a list may be about anything.
    )


@functools.cache
def _head_patterns() -> list[re.Pattern[str]]:
    """Return the patterns for a clause after a conjunction, and for one after punctuation or at the start.

    They begin with a literal or a set, which `re` skips to several times faster than it tries a pattern. Their last
    group tells whether the clause has a pronoun, or else whether a rule might fit it.
    """
    opening = "my |our |{speaker_phrase}|{as_speaker}|{elder}|{opening_gate}"
    fits = opening + "|(?(sentence)(?:{adverb} ){0,2}+(?:been |have |am |{subjectless_gate})|(?!))"
    head = (
        r"(?P<sentence>(?<![^.!?\n]))?+ {0,3}+(?:[-*•] )?(?P<lead_in>(?>{lead}))(?=[\w@])"
        rf"(?:(?P<pronoun>{{speaker}})|(?={fits})(?P<fits>)|)"
    )
    return [get_pattern(before + head) for before in (" {before_clause}(?= )", "{mark}")]
