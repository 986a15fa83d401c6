"""Labelled sets: one scope a line, with its records and its questions."""

import lzma
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ValidationError

from quoth_server.domain.errors import first_line, invalid


class _Model(BaseModel, coerce_numbers_to_str=True):
    pass


class LabelledRecord(_Model):
    id: str
    text: str
    time: AwareDatetime
    session: str = ""
    speaker: str = ""
    role: str = ""


class Question(_Model):
    text: str
    asked: AwareDatetime
    evidence: list[str]
    """The ids of the records that answer it."""
    answer: str = ""


class LabelledScope(_Model):
    scope: str
    records: list[LabelledRecord]
    questions: list[Question]
    set_name: str = ""


def read_set(path: Path) -> list[LabelledScope]:
    scopes = []
    try:
        with (
            lzma.open(path, "rt", encoding="utf-8-sig")
            if path.suffix == ".xz"
            else path.open(encoding="utf-8-sig") as file
        ):
            for number, line in enumerate(file, 1):
                if line.strip():
                    scopes.append(_scope(line, f"{path}, line {number}"))
                    scopes[-1].set_name = path.name.partition(".")[0]
    except (OSError, EOFError, UnicodeError, lzma.LZMAError) as error:
        raise invalid(f"cannot read {path} as UTF-8 JSON Lines: {first_line(error)}") from None
    return scopes


def _scope(line: str, where: str) -> LabelledScope:
    try:
        scope = LabelledScope.model_validate_json(line)
    except ValidationError as error:
        problem = error.errors()[0]
        raise invalid(f"{where}: {'.'.join(map(str, problem['loc'])) or 'the line'}: {problem['msg']}") from None
    ids = {record.id for record in scope.records}
    if unknown := {record_id for question in scope.questions for record_id in question.evidence} - ids:
        raise invalid(f"{where}: the evidence {min(unknown)!r} is not the id of a record")
    return scope
