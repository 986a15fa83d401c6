"""Editing a JSON document so that every part that does not change keeps its own spelling and layout."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_WHITESPACE = re.compile(r"\s*")
_COLON = re.compile(r"\s*:\s*")
_FIRST_INDENT = re.compile(r"\n([ \t]+)")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    """A member of an object or an element of an array, with the text around it."""

    key: str | None
    """None in an array."""
    prefix: str
    """The text from the comma or the bracket up to the value, which includes any key."""
    text: str
    value: Any
    suffix: str
    """The whitespace after the value."""


def rewrite_json(text: str, new_value: Any) -> str:
    """Return a valid JSON document, edited to hold a new value. New parts follow its indent and line ending."""
    body = text.strip()
    first_indent = _FIRST_INDENT.search(body)
    indent_step = first_indent[1] if first_indent else "  "
    newline = "\r\n" if "\r\n" in text else "\n"

    edited = _edit_value(body, json.loads(body), new_value, margin=newline, indent_step=indent_step)
    return text.replace(body, edited, 1)


def _edit_value(text: str, old_value: Any, new_value: Any, *, margin: str, indent_step: str) -> str:
    """Return the text of one value, edited to hold another.

    `margin` is the line break and the indent of the line on which the value begins. It is empty within a container
    that is written on one line.
    """
    if old_value == new_value:
        return text
    is_same_container = isinstance(old_value, dict | list) and type(old_value) is type(new_value)
    if not is_same_container or not old_value or not new_value:
        return _format_value(new_value, margin, indent_step)

    # New members are laid out like the last of the old ones.
    old_members = list(_parse_members(text))
    space_before_member = _whitespace_at(old_members[-1].prefix, 0)
    space_before_bracket = old_members[-1].suffix
    member_margin = ""
    if "\n" in space_before_member:
        _, _, member_indent = space_before_member.rpartition("\n")
        member_margin = margin.strip(" \t") + member_indent

    new_members = new_value.items() if isinstance(new_value, dict) else [(None, element) for element in new_value]
    parts = []
    for key, value in new_members:
        if member := _pop_member(old_members, key, value):
            edited = _edit_value(member.text, member.value, value, margin=member_margin, indent_step=indent_step)
            parts.append(member.prefix + edited)
        else:
            key_text = "" if key is None else f"{json.dumps(key)}: "
            parts.append(space_before_member + key_text + _format_value(value, member_margin, indent_step))
    return f"{text[0]}{','.join(parts)}{space_before_bracket}{text[-1]}"


def _pop_member(members: list[_Member], key: str | None, value: Any) -> _Member | None:
    """Remove and return the member with this key or, in an array, the first element with this value."""
    for index, member in enumerate(members):
        if member.key == key and (key is not None or member.value == value):
            return members.pop(index)
    return None


def _format_value(value: Any, margin: str, indent_step: str) -> str:
    if "\n" not in margin:
        return json.dumps(value)
    return json.dumps(value, indent=indent_step).replace("\n", margin)


def _parse_members(text: str) -> Iterator[_Member]:
    """Yield the members in the text of an object or an array that is not empty."""
    is_object = text[0] == "{"
    member_start = 1
    while member_start < len(text):
        key = None
        value_start = member_start + len(_whitespace_at(text, member_start))
        if is_object:
            key, key_end = _DECODER.raw_decode(text, value_start)
            value_start = _COLON.match(text, key_end).end()  # type: ignore[union-attr]
        value, value_end = _DECODER.raw_decode(text, value_start)
        suffix = _whitespace_at(text, value_end)

        yield _Member(
            key=key, prefix=text[member_start:value_start], text=text[value_start:value_end], value=value, suffix=suffix
        )
        member_start = value_end + len(suffix) + 1  # Past the comma or the closing bracket.


def _whitespace_at(text: str, position: int) -> str:
    return _WHITESPACE.match(text, position)[0]  # type: ignore[index]
