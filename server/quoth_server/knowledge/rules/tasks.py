"""Whose task a note sets: "Action item: Odile will book the van" is Odile's, whoever wrote it."""

from typing import NamedTuple

from quoth_server.domain.claims import Statement
from quoth_server.knowledge.rules.clauses import SourceText
from quoth_server.knowledge.rules.grammar import get_pattern
from quoth_server.knowledge.rules.subjects import NAME, may_name_person
from quoth_server.knowledge.value_types import words

_MAX_NAME_WORDS = 3


class Task(NamedTuple):
    """A task and the person who is to do it."""

    owner: str
    """A name as the text has it, or empty for whoever is speaking."""
    start: int
    """Where the words that say what is to be done begin, after any label and name."""
    end: int


def find_task(note: str) -> Task:
    """Return the task in a note that is known to set one, such as the text of a record of the kind "commitment"."""
    return parse_task(SourceText(note), len(note) - len(note.lstrip()), len(note.rstrip()))


def leaves_terms_out(note: str, statement: Statement) -> bool:
    """Return whether a task or a decision goes on after the statement's value, with more than its date or reason."""
    value_end = note.find(statement.value, statement.start) + len(statement.value)
    return bool(get_pattern("{further_terms}").search(SourceText(note).lower, value_end, statement.end))


def parse_task(text: SourceText, start: int, end: int) -> Task:
    """Return the task between two offsets, with the owner that its label, its first words or its last words name."""
    lower = text.lower
    if label := get_pattern("{owned_task_label}").match(lower, start, end):  # "TODO(odile): ..."
        name_start, name_end = label.span(label.lastindex or 0)
        is_named = not get_pattern("{no_owner}").match(lower, name_start)
        return Task(text.original[name_start:name_end] if is_named else "", label.end(), end)
    if label := get_pattern(r"{task_label}(?::| -)\s{1,3}").match(lower, start, end):
        start = label.end()

    name_start, name_end = _find_owner(text, start, end)
    if name_end > name_start and (link := get_pattern("{owner_link}").match(lower, name_end, end)):  # "Odile to ..."
        return Task(text.original[name_start:name_end], link.end(), end)
    if name_start > start and lower.startswith(" ", name_end):  # "@odile book the van"
        return Task(text.original[name_start:name_end], name_end + 1, end)

    if suffix := get_pattern("{owner_suffix}").search(lower, start, end):  # "... (owner: Odile)"
        name_start, name_end = _find_owner(text, suffix.end(), end)
        if name_end > name_start and not text.original[name_end:end].strip(" .)]"):
            return Task(text.original[name_start:name_end], start, suffix.start())
    return Task("", start, end)


def _find_owner(text: SourceText, start: int, end: int) -> tuple[int, int]:
    """Return the span of the name or the handle that begins at `start`. It is empty if there is none."""
    if handle := get_pattern(r"@(?!{no_owner})(\w[\w.-]{0,30}(?<![.-]))").match(text.lower, start, end):
        return handle.span(1)
    if get_pattern("{no_owner}").match(text.lower, start, end):
        return start, start
    name = get_pattern(NAME).match(text.original, start, end)
    if name and len(name[0].split()) <= _MAX_NAME_WORDS:
        return name.span() if may_name_person(name[0]) else (start, start)
    # In lower case, only a verb such as "will" shows that the word before it is a name.
    name = get_pattern(r"[^\W\d]{2,30}(?= (?:will|to) {task_verb} )").match(text.lower, start, end)
    return name.span() if name and words.is_given_name(name[0]) else (start, start)
