"""Read labelled sets: scopes of records, with questions and the records that answer them.

A set has one scope a line, or is one JSON array of scopes. LoCoMo and LongMemEval, as their authors publish them, are
recognised by their content and converted. Both give a session one time without a zone. It is taken as UTC, and each
turn is a second after the last.
"""

import hashlib
import json
import lzma
import re
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TextIO

from pydantic import AwareDatetime, BaseModel, BeforeValidator, Field, ValidationError, model_validator

from quoth_server.domain import limits
from quoth_server.domain.errors import first_line, invalid_request
from quoth_server.domain.records import Role

JsonObject = dict[str, Any]

ROLES = {role.name.lower(): role for role in Role if role}
"""The roles that a labelled record may have, by name."""

# LoCoMo's numbers for its kinds of question. The file's are not in the order of the paper's list.
_LOCOMO_KINDS = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop", 5: "adversarial"}
# A turn's id is like "D8:6", but the labels also have "D8:6; D9:17", "D9:1 D4:4", "D:11:26" and "D30:05".
_LOCOMO_TURN_ID = re.compile(r"D:?0*(\d+):0*(\d+)")

# Reasons for leaving out part of a download, which both converters count.
_NO_EVIDENCE = "questions with no evidence"
_BLANK_TURNS = "turns with no text"


class _DatasetModel(BaseModel, coerce_numbers_to_str=True):
    """The base of all that is read from a set. An id or an answer may be written as a number."""


class LabelledRecord(_DatasetModel):
    """A record of a labelled set."""

    id: str
    text: str
    time: AwareDatetime
    session: str = ""
    speaker: str = ""
    role: str = ""
    importance: float | None = Field(None, ge=0, le=1)


class ChatMessage(_DatasetModel):
    """A message of the conversation that leads up to a question."""

    role: Literal["user", "assistant", "system", "developer", "tool"]
    content: str


class Question(_DatasetModel):
    """A question of a labelled set, with its labels."""

    id: str = ""
    text: str
    asked: AwareDatetime
    before: list[ChatMessage] = []
    """The conversation that it ends, oldest first. A recall does not see it."""
    kind: str = ""
    """Any word by which reports should group it."""
    evidence: list[str]
    """The ids of the records that answer it."""
    sessions: list[str] = []
    """The sessions that answer it, if the set labels those."""
    answer: str = ""
    unanswerable: bool = False
    """The right reply is that the records do not say."""

    @property
    def flaw(self) -> str:
        """What keeps the question from being asked, worded to follow "questions"; or "" if nothing does."""
        if len(self.text) > limits.QUERY_CHARACTERS:
            return f"of over {limits.QUERY_CHARACTERS:,} characters"
        return "" if self.text.strip() else "with no text"

    @property
    def is_gradable(self) -> bool:
        """Whether a reply to the question can be judged right or wrong."""
        return bool(self.answer or self.unanswerable)

    @property
    def conversation(self) -> list[dict[str, str]]:
        """The messages before it and then the question itself, as a chat API spells them."""
        return [*(message.model_dump() for message in self.before), {"role": "user", "content": self.text}]


class LabelledScope(_DatasetModel):
    """One scope of a labelled set: its records, and the questions about them."""

    scope: str
    records: list[LabelledRecord]
    questions: list[Question]
    set_name: str = ""
    """The name of the set's file without its extensions, which the reader fills in."""

    def stored_name(self) -> str:
        """Return the name to store the scope under.

        It is a hash of the records, so that a work folder never answers for a set that has since changed.
        """
        records_json = self.model_dump_json(include={"records"}, exclude_none=True)
        return hashlib.sha256(records_json.encode()).hexdigest()[:32]


def read_set(path: Path) -> list[LabelledScope]:
    """Return all the scopes of a set."""
    return list(iter_scopes(path, Counter()))


def iter_scopes(path: Path, left_out: Counter[str]) -> Iterator[LabelledScope]:
    """Yield the scopes of a set, and count in `left_out`, by reason, the parts of a download that cannot be used."""
    try:
        with open_text(path, "rt", "utf-8-sig") as file:
            for location, item in _read_items(file, path):
                scope = _parse_scope(item, location, left_out)
                if unknown_roles := {record.role for record in scope.records} - {"", *ROLES}:
                    problem = f"the role {min(unknown_roles)!r} is not one of {', '.join(ROLES)}"
                    raise invalid_request(f"{path}, scope {scope.scope}: {problem}")
                scope.set_name = Path(path.name.removesuffix(".xz")).stem
                yield scope
    except (OSError, EOFError, UnicodeError, lzma.LZMAError) as error:
        raise invalid_request(f"cannot read {path} as UTF-8 JSON Lines: {first_line(error)}") from None


def open_text(path: Path, mode: str, encoding: str) -> TextIO:
    """Open a text file, which is compressed if its name ends in `.xz`."""
    opener: Any = lzma.open if path.suffix == ".xz" else open
    return opener(path, mode, encoding=encoding)  # type: ignore[no-any-return]


def _read_items(file: TextIO, path: Path) -> Iterator[tuple[str, Any]]:
    """Yield each JSON value of a file of lines or of one array, after its location for error messages."""
    for line_number, line in enumerate(file, 1):
        if line.lstrip().startswith("["):
            array = _parse_json(line + file.read(), path, line_number)
            for item_number, item in enumerate(array, 1):
                yield f"{path}, item {item_number}", item
        elif line.strip():
            yield f"{path}, line {line_number}", _parse_json(line.rstrip(), path, line_number)


def _parse_json(text: str, path: Path, line_number: int) -> Any:
    """Parse JSON that begins on a given line of a file."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        location = f"{path}, line {line_number + error.lineno - 1}, column {error.colno}"
        advice = "a set has one scope a line, or is one array"
        raise invalid_request(f"{location}: it is not valid JSON ({error.msg}); {advice}") from None
    except (ValueError, RecursionError):
        raise invalid_request(
            f"{path}, line {line_number}: it is nested too deeply, or has too long a number"
        ) from None


def _parse_scope(item: Any, location: str, left_out: Counter[str]) -> LabelledScope:
    """Return the scope that a JSON value describes, converting it first if it is from a download."""
    if not isinstance(item, dict):
        raise invalid_request(f"{location}: it is not a JSON object")
    try:
        if "conversation" in item and "qa" in item:
            item = _LocomoConversation.model_validate(item).to_scope(left_out)
        elif "haystack_sessions" in item:
            item = _LongMemEvalQuestion.model_validate(item).to_scope(left_out)
        elif not item.keys() & LabelledScope.model_fields:
            problem = "it is not a labelled set, which has a scope, records and questions on each line"
            raise invalid_request(f"{location}: {problem}")
        scope = LabelledScope.model_validate(item)
        scope.model_dump_json()  # Fails now, rather than in the middle of a run, if a text cannot be encoded.
    except ValidationError as error:
        first_error = error.errors()[0]
        field_path = ".".join(map(str, first_error["loc"]))
        message = first_error["msg"].removeprefix("Value error, ")
        raise invalid_request(": ".join(part for part in (location, field_path, message) if part)) from None
    except ValueError:
        raise invalid_request(
            f"{location}: a text holds half of a surrogate pair, which is not valid Unicode"
        ) from None

    for record in scope.records:
        record.role = record.role.strip().lower()
    _check_ids(scope, location)
    return scope


def _check_ids(scope: LabelledScope, location: str) -> None:
    """Fail if two records with different texts share an id, or if a question's evidence names no record."""
    text_by_id: dict[str, str] = {}
    for record in scope.records:
        if text_by_id.setdefault(record.id, record.text) != record.text:
            raise invalid_request(f"{location}: two records have the id {record.id!r}")
    evidence = {record_id for question in scope.questions for record_id in question.evidence}
    if unknown_ids := evidence - text_by_id.keys():
        raise invalid_request(f"{location}: the evidence {min(unknown_ids)!r} is not the id of a record")


def _utc_time(time_format: str) -> BeforeValidator:
    """Return a validator that reads a time in a `strptime` format as UTC."""
    return BeforeValidator(lambda text: datetime.strptime(str(text).strip(), time_format).replace(tzinfo=UTC))


_LocomoTime = Annotated[datetime, _utc_time("%I:%M %p on %d %B, %Y")]
_LongMemEvalTime = Annotated[datetime, _utc_time("%Y/%m/%d (%a) %H:%M")]


class _LocomoTurn(_DatasetModel):
    """A turn of a LoCoMo conversation, which may share a photo."""

    dia_id: str
    speaker: str
    text: str
    blip_caption: str | None = None

    @property
    def text_with_caption(self) -> str:
        """The text, followed by the caption of any photo."""
        return f"{self.text} [photo: {self.blip_caption}]".strip() if self.blip_caption else self.text


class _LocomoSession(_DatasetModel):
    """A session of a LoCoMo conversation."""

    turns: list[_LocomoTurn]
    date_time: _LocomoTime


class _LocomoQuestion(_DatasetModel):
    """A question about a LoCoMo conversation."""

    question: str
    category: int
    evidence: list[str] = []
    answer: str | None = None

    def usable_evidence(self, turn_ids: Collection[str], left_out: Counter[str]) -> list[str]:
        """Return the labels that name a turn, once their forms are repaired, and count what is left out."""
        labels = []
        for entry in self.evidence:
            repaired = [f"D{session}:{turn}" for session, turn in _LOCOMO_TURN_ID.findall(entry)]
            labels += repaired or [entry]

        evidence = [label for label in dict.fromkeys(labels) if label in turn_ids]
        if not evidence:
            left_out["questions whose evidence names no turn" if labels else _NO_EVIDENCE] += 1
        elif unknown_labels := set(labels) - set(evidence):
            left_out["labels that name no turn, of questions that have others"] += len(unknown_labels)
        return evidence


class _LocomoConversation(_DatasetModel):
    """An item of LoCoMo: one long conversation, with the questions about it."""

    sample_id: str
    conversation: dict[int, _LocomoSession] = Field(min_length=1)
    qa: list[_LocomoQuestion]

    @model_validator(mode="before")
    @classmethod
    def _group_by_session(cls, item: JsonObject) -> JsonObject:
        """Pair each `session_N` with its `session_N_date_time`. Some conversations have dates of sessions they lack."""
        fields = item["conversation"]
        if not isinstance(fields, dict):
            return item
        sessions = {
            name.removeprefix("session_"): {"turns": turns, "date_time": fields.get(f"{name}_date_time")}
            for name, turns in fields.items()
            if re.fullmatch(r"session_\d+", name)
        }
        return {**item, "conversation": sessions}

    def to_scope(self, left_out: Counter[str]) -> JsonObject:
        """Return the conversation as a labelled scope, whose questions are asked a day after its last turn."""
        records = self._to_records(left_out)
        turn_ids = {record["id"] for record in records}
        asked = max((record["time"] + timedelta(days=1) for record in records), default=None)

        questions = []
        for number, entry in enumerate(self.qa):
            evidence = entry.usable_evidence(turn_ids, left_out)
            if not evidence:
                continue
            kind = _LOCOMO_KINDS.get(entry.category, f"category {entry.category}")
            question = {
                "id": f"{self.sample_id}-{number}",
                "text": entry.question,
                "asked": asked,
                "kind": kind,
                "evidence": evidence,
                "answer": entry.answer or "",  # Never adversarial_answer, which is the trap.
                "unanswerable": kind == "adversarial" and not entry.answer,
            }
            questions.append(question)
        return {"scope": self.sample_id, "records": records, "questions": questions}

    def _to_records(self, left_out: Counter[str]) -> list[JsonObject]:
        records = []
        for session_number, session in sorted(self.conversation.items()):
            for turn_number, turn in enumerate(session.turns):
                if not turn.text_with_caption.strip():
                    left_out[_BLANK_TURNS] += 1
                    continue
                record = {
                    "id": turn.dia_id,
                    "text": turn.text_with_caption,
                    "speaker": turn.speaker,
                    "role": "user",
                    "session": f"s{session_number}",
                    "time": session.date_time + timedelta(seconds=turn_number),
                }
                records.append(record)
        return records


class _LongMemEvalTurn(_DatasetModel):
    """A turn of a LongMemEval session."""

    role: str
    content: str
    has_answer: bool = False


class _LongMemEvalQuestion(_DatasetModel):
    """An item of LongMemEval: one question, with a history of sessions of its own."""

    question_id: str
    question_type: str
    question: str
    question_date: _LongMemEvalTime
    answer: str
    answer_session_ids: list[str]
    haystack_session_ids: list[str]
    haystack_dates: list[_LongMemEvalTime]
    haystack_sessions: list[list[_LongMemEvalTurn]]

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if not len(self.haystack_session_ids) == len(self.haystack_dates) == len(self.haystack_sessions):
            raise ValueError("haystack_session_ids, haystack_dates and haystack_sessions differ in length")
        return self

    def to_scope(self, left_out: Counter[str]) -> JsonObject:
        """Return the history as a labelled scope with at most one question.

        Sessions are named by their order in time, since the file's ids repeat, and give away where the answer is.
        """
        history = zip(self.haystack_dates, self.haystack_session_ids, self.haystack_sessions, strict=True)
        records = []
        evidence = []
        answer_sessions = []
        for session_number, (start, session_id, turns) in enumerate(sorted(history, key=lambda session: session[0])):
            session = f"s{session_number}"
            if session_id in self.answer_session_ids:
                answer_sessions.append(session)
            for turn_number, turn in enumerate(turns):
                if not turn.content.strip():
                    left_out[_BLANK_TURNS] += 1
                    continue
                record = {
                    "id": f"{session}:{turn_number}",
                    "text": turn.content,
                    "speaker": turn.role,
                    "role": turn.role,
                    "session": session,
                    "time": start + timedelta(seconds=turn_number),
                }
                records.append(record)
                if turn.has_answer:
                    evidence.append(record["id"])

        question = {"id": self.question_id, "text": self.question, "asked": self.question_date, "answer": self.answer}
        questions = []
        if self.question_id.endswith("_abs"):  # Its authors score no retrieval for these either.
            questions.append({**question, "kind": "abstention", "evidence": [], "unanswerable": True})
        elif evidence:
            labels = {"kind": self.question_type, "evidence": evidence, "sessions": answer_sessions}
            questions.append({**question, **labels})
        else:
            left_out[_NO_EVIDENCE] += 1
        return {"scope": self.question_id, "records": records, "questions": questions}
