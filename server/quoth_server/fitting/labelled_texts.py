"""Read the model-labelled examples in `labelled/`, from which the classifiers are fitted.

A file has one example a line, in groups that each begin with "# NAME". In a file of pairs, a line begins with a mark:

    =   a statement
    ?   a message that the group's statements bear on
    -   later words that end or change the group's statements
    ~   later words on a nearby matter that change nothing
    >   a message, and then with "<" the assistant's reply, to which the group's statement responds
"""

import re
import zlib
from pathlib import Path
from typing import NamedTuple

from quoth_server.domain.statements import MessageLabel, SentenceLabel

LABELLED_FOLDER = Path(__file__).with_name("labelled")

STATEMENT = "="
MESSAGE = "?"
ENDING = "-"
COMPATIBLE = "~"
OPENING = ">"
REPLY = "<"

_HELD_BACK_ONE_IN = 5
_AREAS = re.compile(r"\[(.*)\]$")


class Group(NamedTuple):
    """Examples on one topic or in one kind of wording. A group is held back whole, or not at all."""

    name: str
    lines: list[str]

    @property
    def is_held_back(self) -> bool:
        """Whether the group is left out of the fit that is measured."""
        return zlib.crc32(self.name.encode()) % _HELD_BACK_ONE_IN == 0

    @property
    def areas(self) -> frozenset[str]:
        """The areas of life in brackets at the end of the name, as in "Coeliac disease [food, drink]"."""
        match = _AREAS.search(self.name)
        return frozenset(match[1].split(", ")) if match else frozenset()

    def marked(self, mark: str) -> list[str]:
        """Return the lines that begin with a mark, without it."""
        return [line.removeprefix(f"{mark} ") for line in self.lines if line.startswith(f"{mark} ")]


class LabelledText(NamedTuple):
    """One example for a classifier."""

    text: str
    label: int
    is_held_back: bool


def read_groups(name: str) -> list[Group]:
    """Return the groups of one file, given its path in the folder without the extension."""
    groups: list[Group] = []
    for line in (LABELLED_FOLDER / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("# "):
            groups.append(Group(line.removeprefix("# "), []))
        elif line:
            groups[-1].lines.append(line)
    return groups


def read_sentences() -> list[LabelledText]:
    """Return every example of a `SentenceLabel`, those in the files of pairs included."""
    examples: list[LabelledText] = []

    def add(group: Group, texts: list[str], label: SentenceLabel) -> None:
        examples.extend(LabelledText(text, label, group.is_held_back) for text in texts)

    for label in SentenceLabel:
        for group in read_groups(f"statements/{label.name.lower()}"):
            add(group, group.lines, label)
    for name, label in (("needs/constraints", SentenceLabel.CONSTRAINT), ("needs/tastes", SentenceLabel.TASTE)):
        for group in read_groups(name):
            add(group, group.marked(STATEMENT), label)
    for group in read_groups("matters"):
        add(group, group.marked(STATEMENT) + group.marked(COMPATIBLE), SentenceLabel.INSTRUCTION)
        add(group, group.marked(ENDING), SentenceLabel.REVOCATION)
    for group in read_groups("changes"):
        add(group, group.marked(ENDING), SentenceLabel.CHANGE)
        add(group, group.marked(COMPATIBLE), SentenceLabel.ABOUT)

    # A message of one of these kinds says nothing that lasts.
    for name, label in (
        ("general", SentenceLabel.TASK),
        ("memory", SentenceLabel.TASK),
        ("follow_up", SentenceLabel.TASK),
        ("go_ahead", SentenceLabel.TASK),
        ("profile", SentenceLabel.TASK),
        ("resume", SentenceLabel.TASK),
        ("small_talk", SentenceLabel.OTHER),
    ):
        for group in read_groups(f"messages/{name}"):
            add(group, group.lines, label)
    return examples


def read_messages() -> list[LabelledText]:
    """Return every example of a `MessageLabel`. The messages in the files of pairs are all requests."""
    examples = []
    for label in MessageLabel:
        for group in read_groups(f"messages/{label.name.lower()}"):
            examples += [LabelledText(text, label, group.is_held_back) for text in group.lines]
    for group in read_groups("needs/constraints") + read_groups("needs/tastes"):
        examples += [LabelledText(text, MessageLabel.REQUEST, group.is_held_back) for text in group.marked(MESSAGE)]
    return examples
