"""Labelled sets: one scope a line, with its records and its questions; or a download that converts to that."""

import hashlib
import json
import lzma
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from quoth_server.domain import limits
from quoth_server.domain.errors import first_line, invalid
from quoth_server.domain.records import Role
from quoth_server.evaluation import converters

ROLES = {role.name.lower(): role for role in Role if role}


class _Model(BaseModel, coerce_numbers_to_str=True):
    pass


class LabelledRecord(_Model):
    id: str
    text: str
    time: AwareDatetime
    session: str = ""
    speaker: str = ""
    role: str = ""
    importance: float | None = Field(None, ge=0, le=1)


class Question(_Model):
    id: str = ""
    text: str
    asked: AwareDatetime
    kind: str = ""
    evidence: list[str]
    """The ids of the records that answer it."""
    sessions: list[str] = []
    """The sessions that answer it, if the set labels those."""
    answer: str = ""
    unanswerable: bool = False
    """The right reply is that the records do not say."""

    @property
    def flaw(self) -> str:
        """What keeps it from being asked, if anything."""
        if len(self.text) > limits.QUERY_CHARACTERS:
            return f"of over {limits.QUERY_CHARACTERS:,} characters"
        return "" if self.text.strip() else "with no text"


class LabelledScope(_Model):
    scope: str
    records: list[LabelledRecord]
    questions: list[Question]
    set_name: str = ""

    def stored_name(self) -> str:
        """Named by content, so that a kept folder never answers for a set that has since changed."""
        return hashlib.sha256(self.model_dump_json(include={"records"}, exclude_none=True).encode()).hexdigest()[:32]


def read_set(path: Path) -> list[LabelledScope]:
    return list(scopes_of(path, Counter()))


def scopes_of(path: Path, left_out: Counter[str]) -> Iterator[LabelledScope]:
    """Adds to `left_out`, by reason, what a download has that cannot be used."""
    try:
        with open_text(path, "rt", "utf-8-sig") as file:
            for where, item in _items(file, path):
                scope = _scope(item, where, left_out)
                if unknown := {record.role for record in scope.records} - {"", *ROLES}:
                    problem = f"the role {min(unknown)!r} is not one of {', '.join(ROLES)}"
                    raise invalid(f"{path}, scope {scope.scope}: {problem}")
                scope.set_name = Path(path.name.removesuffix(".xz")).stem
                yield scope
    except (OSError, EOFError, UnicodeError, lzma.LZMAError) as error:
        raise invalid(f"cannot read {path} as UTF-8 JSON Lines: {first_line(error)}") from None


def open_text(path: Path, mode: str, encoding: str) -> TextIO:
    opener: Any = lzma.open if path.suffix == ".xz" else open
    return opener(path, mode, encoding=encoding)  # type: ignore[no-any-return]


def _items(file: TextIO, path: Path) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(file, 1):
        if line.lstrip().startswith("["):
            array = _parsed(line + file.read(), path, number)
            yield from ((f"{path}, item {place}", item) for place, item in enumerate(array, 1))
        elif line.strip():
            yield f"{path}, line {number}", _parsed(line.rstrip(), path, number)


def _parsed(text: str, path: Path, line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        problem = f"{path}, line {line + error.lineno - 1}, column {error.colno}: it is not valid JSON ({error.msg})"
        raise invalid(f"{problem}; a set has one scope a line, or is one array") from None
    except (ValueError, RecursionError):
        raise invalid(f"{path}, line {line}: it is nested too deeply, or has too long a number") from None


def _scope(item: Any, where: str, left_out: Counter[str]) -> LabelledScope:
    if not isinstance(item, dict):
        raise invalid(f"{where}: it is not a JSON object")
    try:
        if not (item := converters.converted(item, left_out)).keys() & LabelledScope.model_fields:
            raise invalid(f"{where}: it is not a labelled set, which has a scope, records and questions on each line")
        scope = LabelledScope.model_validate(item)
        scope.model_dump_json()
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise invalid(": ".join(filter(None, (where, place, problem["msg"].removeprefix("Value error, "))))) from None
    except ValueError:
        raise invalid(f"{where}: a text holds half of a surrogate pair, which is not valid Unicode") from None
    texts: dict[str, str] = {}
    for record in scope.records:
        record.role = record.role.strip().lower()
        if texts.setdefault(record.id, record.text) != record.text:
            raise invalid(f"{where}: two records have the id {record.id!r}")
    if unknown := {record_id for question in scope.questions for record_id in question.evidence} - set(texts):
        raise invalid(f"{where}: the evidence {min(unknown)!r} is not the id of a record")
    return scope
