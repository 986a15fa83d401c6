"""Changing a JSON document while all that stays keeps its own spelling and layout."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_SPACE = re.compile(r"\s*")
_COLON = re.compile(r"\s*:\s*")
_decode = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str | None
    lead: str
    """From the comma or the bracket up to the value, with the key if there is one."""
    text: str
    value: Any
    trail: str


def rewritten(text: str, new: Any) -> str:
    """`text`, which is valid JSON, changed to say `new`."""
    body = text.strip()
    step = found[1] if (found := re.search(r"\n([ \t]+)", body)) else "  "
    edited = _edited(body, json.loads(body), new, "\r\n" if "\r\n" in text else "\n", step)
    return text.replace(body, edited, 1)


def _edited(text: str, old: Any, new: Any, margin: str, step: str) -> str:
    """`margin` is the line break and the indent of the line on which the value begins."""
    if old == new:
        return text
    if not (old and new and isinstance(old, dict | list) and type(old) is type(new)):
        return _written(new, margin, step)
    members = list(_members(text))
    gap, closing, parts = _space(members[-1].lead, 0), members[-1].trail, []
    inner = margin.strip(" \t") + gap.rpartition("\n")[2] if "\n" in gap else ""
    for key, value in new.items() if isinstance(new, dict) else ((None, item) for item in new):
        if kept := next((one for one in members if one.key == key and (key is not None or one.value == value)), None):
            members.remove(kept)
            parts.append(kept.lead + _edited(kept.text, kept.value, value, inner, step))
        else:
            parts.append(gap + ("" if key is None else f"{json.dumps(key)}: ") + _written(value, inner, step))
    return f"{text[0]}{','.join(parts)}{closing}{text[-1]}"


def _written(value: Any, margin: str, step: str) -> str:
    return json.dumps(value, indent=step if "\n" in margin else None).replace("\n", margin)


def _members(text: str) -> Iterator[_Member]:
    at = 1
    while at < len(text):
        key, start = None, at + len(_space(text, at))
        if text[0] == "{":
            key, start = _decode(text, start)
            start = _COLON.match(text, start).end()  # type: ignore[union-attr]
        value, end = _decode(text, start)
        trail = _space(text, end)
        yield _Member(key, text[at:start], text[start:end], value, trail)
        at = end + len(trail) + 1


def _space(text: str, at: int) -> str:
    return _SPACE.match(text, at)[0]  # type: ignore[index]
