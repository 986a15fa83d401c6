"""What the reading tools return.

Each result is one memory block, escaped like a pack's prompt. Ids and notes stand inside it too, so that a result
which comes back in a write is stripped whole.
"""

import html
import json
from collections.abc import Iterable, Sequence

from quoth.facts import Fact
from quoth.memory_block import CLOSING, OPENING
from quoth.types import Pack, StoredRecord

_PAGE_CHARACTERS = 16_000
_VALUE_CHARACTERS = 400
_SOURCES = 5
_DATE_CHARACTERS = {"month": 7, "season": 7, "year": 4}


def pack(found: Pack, *, searched: bool) -> str:
    if not found.prompt:
        return "No records were found."
    ids = (
        f"[{number}] {quote.record_id}{f' from character {quote.start}' if quote.start else ''}"
        for number, quote in enumerate(found.evidence, 1)
    )
    notes = ["Nothing matched well, so these quotes may be beside the point."] if searched and found.weak else []
    return found.prompt.removesuffix(CLOSING) + _section("Record ids", ids) + _section("Note", notes) + CLOSING


def record(found: StoredRecord, scope: str, start: int) -> str:
    end = min(start + _PAGE_CHARACTERS, len(found.text))
    labels = {
        "id": found.record_id,
        "scope": scope,
        "time": found.time and found.time.isoformat(" ", "minutes"),
        "speaker": found.speaker,
        "role": found.role,
        "source": found.source,
        "kind": found.kind,
        "tags": ", ".join(found.tags),
        "metadata": json.dumps(found.metadata, ensure_ascii=False) if found.metadata and not start else None,
    }
    about = _section("Record", (f"{name}: {_one_line(value)}" for name, value in labels.items() if value))
    # Indented, so that no line can pass for a heading.
    lines = (f"  {line}" for line in html.escape(found.text[start:end], quote=False).splitlines())
    more = [f"It has {len(found.text)} characters. To read on, give start={end}."] if end < len(found.text) else []
    return OPENING + about + _section("Text", lines) + _section("Note", more) + CLOSING


def facts(shown: Sequence[Fact], count: int, *, show_scope: bool) -> str:
    if not shown:
        return "No facts were found. Use recall to search the records themselves."
    more = [f"{count - len(shown)} more are left out. Give a query or a subject."] if count > len(shown) else []
    return OPENING + _section("Facts", (_fact(fact, show_scope) for fact in shown)) + _section("Note", more) + CLOSING


def _fact(fact: Fact, show_scope: bool) -> str:
    value = fact.value if len(fact.value) <= _VALUE_CHARACTERS else f"{fact.value[:_VALUE_CHARACTERS]} …"
    sources = ", ".join(fact.sources[-_SOURCES:])
    if len(fact.sources) > _SOURCES:
        sources += f" and {len(fact.sources) - _SOURCES} more"
    parts = (
        f"{fact.subject} {fact.predicate} {value}",
        _held(fact),
        fact.due and f"due {fact.due}",
        fact.status != "active" and fact.status,
        fact.contested and "contested",
        show_scope and f"in {fact.scope}",
    )
    return (
        f"- {_one_line(', '.join(part for part in parts if part))} ({f'record {sources}' if sources else 'asserted'})"
    )


def _held(fact: Fact) -> str:
    """No more exact than it is known to be."""
    start = fact.valid_from.date().isoformat()[: _DATE_CHARACTERS.get(fact.precision, 10)]
    if fact.valid_to:
        return f"{start} to {fact.valid_to.date()}"
    if fact.precision == "said":
        return f"said {start}"
    return f"since {start}" if fact.kind in ("profile", "fact") else start


def _section(title: str, lines: Iterable[str]) -> str:
    body = "".join(f"{line}\n" for line in lines)
    return body and f"## {title}\n{body}"


def _one_line(text: str) -> str:
    return html.escape(" ".join(text.split()), quote=False)
