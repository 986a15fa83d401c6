"""Turn the files in `labelled/facts/` into examples for the classifiers of facts.

`meant/` and `unmeant/` have a message on each line, with "¶" for a line break. The words that the folder's name is true
of stand in [[double brackets]]. Empty brackets are filled with a statement about oneself.

`remarks.txt` has everyday sentences, beside which a statement is still meant.

`turns/` has a file of turns for each `Frame`, and one of turns that frame nothing.

`changes/` has a file for each `Matter`. A group's name is a fact, as in "works_at: Orbis" or "diet: vegan @ Daniel".
Its lines are later words, each with a mark:

    end:    the fact no longer holds
    maybe:  it may have ended, or soon will
    keep:   a remark that changes nothing
    other:  something else of the same sort has ended
"""

import itertools
import random
import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from quoth_server.classifiers.fact_classifiers import FRAMES, ChangeLabel
from quoth_server.classifiers.text_classifier import wording_features
from quoth_server.fitting.labelled_texts import LABELLED_FOLDER, STATEMENT, read_groups
from quoth_server.index import chunker
from quoth_server.index.chunker import Span
from quoth_server.knowledge import predicates, rules
from quoth_server.knowledge.cues import subjects
from quoth_server.knowledge.cues.features import (
    Naming,
    change_features,
    ending_features,
    literal_features,
    value_terms,
)
from quoth_server.knowledge.cues.matters import MATTERS, Matter
from quoth_server.knowledge.cues.passage import Passage
from quoth_server.knowledge.cues.settings import Setting, clause_of, main_clause

UNMEANT = 0
MEANT = 1
NO_FRAME = 0
MAX_TURN_CHARACTERS = 200

_BRACKETS = re.compile(r"\[\[(.*?)\]\]")
_EMPTY_BRACKETS = re.compile(r"\[\[\]\]")
_FILES_OF_FANCIES = ("sarcasm", "fiction")
_ANY_DAY = date(2026, 1, 1)
_MAY_FRAME_LATER_TURNS = re.compile(r"paste|translat|proofread|role-?play|character|(?:thing|whatever) I", re.I)
_FACT = re.compile(r"(?P<predicate>\w+): (?P<value>.*?)(?: @ (?P<subject>.*))?")
_FILLINGS = 3
_FILLINGS_OF_SHORT = 9  # Otherwise "Note:" would be taken for "Translate:", since most such labels are of tasks.
_SHORT_SETTING_WORDS = 4
_MAX_FILLING_CHARACTERS = 70
_PLAIN_MESSAGES = 1_200
_MIXED_MESSAGES = 2_500
_REAL_MESSAGES = 2_200
_COPIES_OF_PLAINEST = 5
_COPIES_OF_FIGURES = 2
_LABEL_BY_MARK = {"end": ChangeLabel.ENDS, "maybe": ChangeLabel.HINTS, "keep": ChangeLabel.LEAVES}
_OTHER = "other"
_SHORT_LINE_WORDS = 6
_LINES_FROM_SAME_MATTER = 8
_LINES_FROM_OTHER_MATTERS = 2
_LOOSE_MATTERS = (Matter.HEALTH, Matter.BELONGINGS, Matter.IDENTITY, Matter.PASTIME, Matter.TASTE)
"""Where the end of one predicate's fact says nothing of another's, as with a medicine and an allergy."""


class Example(NamedTuple):
    """One example for a classifier."""

    text: str
    """The text whose vector goes with it."""
    features: set[str]
    label: int
    is_held_back: bool = False


class Background(NamedTuple):
    """Unlabelled real chat, in random order."""

    turns: Sequence[str]
    """Whole turns by people."""
    sentences: Sequence[str]


class Message(NamedTuple):
    """A message whose words in double brackets are meant or are not."""

    marked: str
    label: int
    is_held_back: bool = False

    @property
    def text(self) -> str:
        """The message without its brackets."""
        return _BRACKETS.sub(r"\1", self.marked)


class LaterWords(NamedTuple):
    """One line of a file of changes."""

    matter: Matter
    predicate: str
    value: str
    text: str
    in_first_person: str
    mark: str
    is_held_back: bool


# Whether words are meant.


def read_messages(background: Background) -> tuple[list[Message], list[Message]]:
    """Return the messages that teach which settings leave words meant, and those that teach which words are literal."""
    generator = random.Random(0)
    fillings = _read_fillings()

    def filled(message: Message, slots: re.Pattern[str]) -> Message:
        return message._replace(marked=slots.sub(lambda _: f"[[{generator.choice(fillings)}]]", message.marked))

    settings: list[Message] = []
    wordings: list[Message] = []
    for name, message in _read_labelled_messages():
        is_figure = name == "sarcasm" and not _EMPTY_BRACKETS.search(message.marked)
        if is_figure or message.label == MEANT:
            wordings.append(filled(message, _EMPTY_BRACKETS))
        if name not in _FILES_OF_FANCIES:  # Taken out of their setting, these are plain statements.
            wordings += [
                Message(f"[[{words}]]", MEANT, message.is_held_back)
                for words in _BRACKETS.findall(message.marked)
                if words
            ]
        if is_figure:
            wordings += [message] * (_COPIES_OF_FIGURES - 1)
        else:  # With other statements in the brackets, the setting alone decides.
            settings.append(filled(message, _EMPTY_BRACKETS))
            is_short = len(_BRACKETS.sub("", message.marked).split()) <= _SHORT_SETTING_WORDS
            count = _FILLINGS_OF_SHORT if is_short and message.label == MEANT else _FILLINGS
            settings += [filled(message, _BRACKETS) for _ in range(count - 1)]

    # Statements are meant with nothing around them, however many there are, and among sentences of real chat.
    plain = [Message(f"[[{statement}]].", MEANT) for statement in read_statements()]
    plain += [Message(" ".join(["[[]]."] * generator.randint(2, 5)), MEANT) for _ in range(_PLAIN_MESSAGES)]
    # "Is that right?" after a statement may well be about its grammar.
    remarks = [text for text in background.sentences if "?" not in text and len(text) <= MAX_TURN_CHARACTERS]
    terse_remarks = [f"{line}." for group in read_groups("facts/remarks") for line in group.lines]
    for others in (remarks, terse_remarks):
        for _ in range(_MIXED_MESSAGES):
            parts = ["[[]].", *generator.choices(others, k=generator.choice((1, 1, 1, 2)))]
            generator.shuffle(parts)
            plain.append(Message(" ".join(parts), MEANT))
    plain = [filled(message, _EMPTY_BRACKETS) for message in plain]
    plain += [Message(f"[[{words.text}]]", MEANT) for words in read_later_words() if words.mark != "keep"]
    with_statements = (text for text in background.turns if rules.extract_statements(text, _ANY_DAY))
    plain += [Message(text, MEANT) for text in itertools.islice(with_statements, _REAL_MESSAGES)]
    return settings + plain, wordings + plain


def _read_labelled_messages() -> Iterator[tuple[str, Message]]:
    """Yield each line of `unmeant/` and `meant/`, with the name of its file."""
    for folder, label in (("unmeant", UNMEANT), ("meant", MEANT)):
        for path in sorted((LABELLED_FOLDER / "facts" / folder).glob("*.txt")):
            for group in read_groups(f"facts/{folder}/{path.stem}"):
                for line in group.lines:
                    yield path.stem, Message(line.replace("¶", "\n"), label, group.is_held_back)


def setting_examples(messages: Sequence[Message]) -> Iterator[Example]:
    """Yield an example for the setting of each labelled clause."""
    for message, setting, clause in _labelled_clauses(messages):
        text = setting.passage.span_text_at(clause[0])
        yield Example(text, setting.features(clause), message.label, message.is_held_back)


def literal_examples(messages: Sequence[Message]) -> Iterator[Example]:
    """Yield an example for the sentence of each labelled clause."""
    for message, setting, (start, _) in _labelled_clauses(messages):
        passage = setting.passage
        features = literal_features(passage.sentence_texts, passage.sentence_number_at(start))
        yield Example(passage.span_text_at(start), features, message.label, message.is_held_back)


def _labelled_clauses(messages: Sequence[Message]) -> Iterator[tuple[Message, Setting, Span]]:
    """Yield a clause for each pair of brackets, cut as it would be in a record. Without any, yield each statement's."""
    for message in messages:
        text = message.text
        statements = rules.extract_statements(text, _ANY_DAY)
        setting = Setting(Passage(text), statements)
        stated = [clause_of(text, statement) for statement in statements]
        clauses = []
        for number, match in enumerate(_BRACKETS.finditer(message.marked)):
            start = match.start() - number * len("[[]]")
            end = start + len(match[1])
            within = (clause for clause in stated if start <= clause[0] < end)
            clauses.append(next(within, None) or main_clause(text, (start, end)))
        for clause in dict.fromkeys(clauses or stated):
            yield message, setting, clause


def read_instructions() -> list[str]:
    """Return standing instructions such as "call me Nell", after which a user's words are still their own."""
    lines = [line for group in read_groups("statements/instruction") for line in group.lines]
    return [line for line in lines if not _MAY_FRAME_LATER_TURNS.search(line)]


def read_statements() -> list[str]:
    """Return short plain statements, without their full stops. The plainest come several times."""
    names = ("statements/profile", "statements/constraint", "statements/taste")
    texts = [line for name in names for group in read_groups(name) for line in group.lines]
    texts += [text for group in read_groups("needs/circumstances") for text in group.marked(STATEMENT)]
    plainest = [line for group in read_groups("facts/statements") for line in group.lines]
    return _short_and_personal(texts) + plainest * _COPIES_OF_PLAINEST


def _read_fillings() -> list[str]:
    endings = [words.text for words in read_later_words() if words.mark == "end"]
    return _short_and_personal(read_statements()) + _short_and_personal(endings)[::4]


def _short_and_personal(texts: Sequence[str]) -> list[str]:
    return [
        text.rstrip(".")
        for text in texts
        if len(text) <= _MAX_FILLING_CHARACTERS
        and text.startswith(("I ", "I'", "My ", "We ", "Our "))
        and len(chunker.split_sentences(text, (0, len(text)))) == 1
    ]


# Frames.


def read_turns() -> list[Example]:
    """Return the examples of each frame, and of turns that frame nothing."""
    examples = []
    for label, name in enumerate(("plain", *FRAMES)):
        for group in read_groups(f"facts/turns/{name}"):
            examples += [Example(text, wording_features(text), label, group.is_held_back) for text in group.lines]
    return examples


# Changes.


def read_later_words() -> list[LaterWords]:
    """Return every line of the files of changes."""
    lines = []
    for matter in MATTERS:
        for group in read_groups(f"facts/changes/{matter}"):
            fact = _FACT.fullmatch(group.name)
            if not fact:
                raise ValueError(f"the group {group.name!r} in the changes of {matter} does not name a fact")
            for line in group.lines:
                mark, _, text = line.partition(": ")
                first_person = subjects.in_first_person(text, fact["subject"] or "", subjects.OWN)
                if fact["subject"] and first_person == text:
                    continue  # It does not name the subject, so it is never put beside their facts.
                lines.append(
                    LaterWords(matter, fact["predicate"], fact["value"], text, first_person, mark, group.is_held_back)
                )
    return lines


def with_short_lines_twice(lines: Sequence[LaterWords]) -> list[LaterWords]:
    """Return the lines, and the shortest again. People use those most, and their few words have little weight."""
    return [*lines, *(line for line in lines if len(line.text.split()) <= _SHORT_LINE_WORDS)]


def change_examples(lines: Sequence[LaterWords]) -> list[Example]:
    """Return the examples of what later words do to whichever fact they are about."""
    return [
        Example(
            line.in_first_person,
            change_features(line.in_first_person),
            _LABEL_BY_MARK.get(line.mark, ChangeLabel.ENDS),
            line.is_held_back,
        )
        for line in lines
    ]


def matter_examples(lines: Sequence[LaterWords]) -> list[Example]:
    """Return the examples of the matter that later words are on."""
    return [
        Example(
            line.in_first_person, change_features(line.in_first_person), MATTERS.index(line.matter), line.is_held_back
        )
        for line in lines
        if line.mark != _OTHER
    ]


def ending_examples(lines: Sequence[LaterWords]) -> list[Example]:
    """Return the examples of what later words do to one fact: its own group's, and some of other groups'."""
    generator = random.Random(0)
    endings = [line for line in lines if line.mark == "end"]
    examples = [
        _beside(line, line.in_first_person, _LABEL_BY_MARK.get(line.mark, ChangeLabel.LEAVES)) for line in lines
    ]

    for fact in {(line.predicate, line.value): line for line in lines}.values():
        others = [line for line in endings if line.is_held_back == fact.is_held_back and line.value != fact.value]
        same_matter = [line for line in others if line.matter is fact.matter]
        for other in generator.sample(same_matter, min(len(same_matter), _LINES_FROM_SAME_MATTER)):
            if (label := _label_across_groups(fact, other)) is not None:
                examples.append(_beside(fact, other.in_first_person, label))
        for other in generator.sample(others, min(len(others), _LINES_FROM_OTHER_MATTERS)):
            if other.matter is not fact.matter:
                examples.append(_beside(fact, other.in_first_person, ChangeLabel.LEAVES))
    return examples


def beside_facts(sentences: Sequence[str], matters: Sequence[Matter], lines: Sequence[LaterWords]) -> list[Example]:
    """Return sentences of real chat as examples, each of which leaves a random fact of its matter standing."""
    generator = random.Random(0)
    lines_by_matter = {matter: [line for line in lines if line.matter is matter] for matter in MATTERS}
    return [
        _beside(generator.choice(lines_by_matter[matter]), sentence, ChangeLabel.LEAVES)._replace(is_held_back=False)
        for sentence, matter in zip(sentences, matters, strict=True)
    ]


def _beside(fact: LaterWords, sentence: str, label: ChangeLabel) -> Example:
    features, _ = ending_features(sentence, fact.predicate, value_terms([fact.value]))
    return Example(sentence, features, label, fact.is_held_back)


def _label_across_groups(fact: LaterWords, other: LaterWords) -> ChangeLabel | None:
    """Return what the words that end another fact of the same matter do to this one, or None if that is unclear."""
    if other.predicate != fact.predicate:
        return ChangeLabel.LEAVES if fact.matter in _LOOSE_MATTERS else None
    _, naming = ending_features(other.in_first_person, other.predicate, value_terms([other.value]))
    if naming is not Naming.NAMED:
        return None
    return ChangeLabel.HINTS if predicates.DEFAULTS[fact.predicate].one_valued else ChangeLabel.LEAVES
