"""LoCoMo and LongMemEval as their authors publish them, turned into a labelled set's scopes.

Both give a session one time without a zone. It is taken as UTC, and each turn is a second after the last.
"""

import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

Object = dict[str, Any]

# The file's numbers, which are not in the order of the paper's list.
_LOCOMO_KINDS = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop", 5: "adversarial"}
_TURN_ID = re.compile(r"D:?0*(\d+):0*(\d+)")  # Labels also have "D8:6; D9:17", "D9:1 D4:4", "D:11:26" and "D30:05".
_NO_EVIDENCE = "questions with no evidence"
_BLANK = "turns with no text"


def converted(item: Object, left_out: Counter[str]) -> Object:
    """Anything that is not from a download is returned as it is."""
    if "conversation" in item and "qa" in item:
        return _Conversation.model_validate(item).scope(left_out)
    if "haystack_sessions" in item:
        return _Haystack.model_validate(item).scope(left_out)
    return item


def _written(form: str) -> BeforeValidator:
    return BeforeValidator(lambda text: datetime.strptime(str(text).strip(), form).replace(tzinfo=UTC))


class _Model(BaseModel, coerce_numbers_to_str=True):
    pass


class _Line(_Model):
    dia_id: str
    speaker: str
    text: str
    blip_caption: str | None = None

    @property
    def with_photo(self) -> str:
        return f"{self.text} [photo: {self.blip_caption}]".strip() if self.blip_caption else self.text


class _Session(_Model):
    turns: list[_Line]
    date_time: Annotated[datetime, _written("%I:%M %p on %d %B, %Y")]


class _Asked(_Model):
    question: str
    category: int
    evidence: list[str] = []
    answer: str | None = None


class _Conversation(_Model):
    sample_id: str
    conversation: dict[int, _Session] = Field(min_length=1)
    qa: list[_Asked]

    @model_validator(mode="before")
    @classmethod
    def _by_session(cls, item: Object) -> Object:
        """Some conversations have dates of sessions that they lack."""
        if not isinstance(flat := item["conversation"], dict):
            return item
        sessions = {
            name.removeprefix("session_"): {"turns": turns, "date_time": flat.get(f"{name}_date_time")}
            for name, turns in flat.items()
            if re.fullmatch(r"session_\d+", name)
        }
        return {**item, "conversation": sessions}

    def scope(self, left_out: Counter[str]) -> Object:
        records: list[Object] = []
        for number, session in sorted(self.conversation.items()):
            for place, turn in enumerate(session.turns):
                if not turn.with_photo.strip():
                    left_out[_BLANK] += 1
                    continue
                said = {"id": turn.dia_id, "text": turn.with_photo, "speaker": turn.speaker, "role": "user"}
                records.append({**said, "session": f"s{number}", "time": session.date_time + timedelta(seconds=place)})
        ids, questions = {record["id"] for record in records}, []
        asked = max((record["time"] + timedelta(days=1) for record in records), default=None)
        for number, qa in enumerate(self.qa):
            labels = [
                label
                for entry in qa.evidence
                for label in [f"D{session}:{turn}" for session, turn in _TURN_ID.findall(entry)] or [entry]
            ]
            if not (evidence := [label for label in dict.fromkeys(labels) if label in ids]):
                left_out["questions whose evidence names no turn" if labels else _NO_EVIDENCE] += 1
                continue
            if unknown := set(labels) - ids:
                left_out["labels that name no turn, of questions that have others"] += len(unknown)
            kind = _LOCOMO_KINDS.get(qa.category, f"category {qa.category}")
            questions.append(
                {
                    "id": f"{self.sample_id}-{number}",
                    "text": qa.question,
                    "asked": asked,
                    "kind": kind,
                    "evidence": evidence,
                    "answer": qa.answer or "",  # Never adversarial_answer, which is the trap.
                    "unanswerable": kind == "adversarial" and not qa.answer,
                }
            )
        return {"scope": self.sample_id, "records": records, "questions": questions}


class _Turn(_Model):
    role: str
    content: str
    has_answer: bool = False


_Moment = Annotated[datetime, _written("%Y/%m/%d (%a) %H:%M")]


class _Haystack(_Model):
    question_id: str
    question_type: str
    question: str
    question_date: _Moment
    answer: str
    answer_session_ids: list[str]
    haystack_session_ids: list[str]
    haystack_dates: list[_Moment]
    haystack_sessions: list[list[_Turn]]

    @model_validator(mode="after")
    def _aligned(self) -> Self:
        if not len(self.haystack_session_ids) == len(self.haystack_dates) == len(self.haystack_sessions):
            raise ValueError("haystack_session_ids, haystack_dates and haystack_sessions differ in length")
        return self

    def scope(self, left_out: Counter[str]) -> Object:
        """Sessions are named by their place in time, since the file's ids repeat, and give away where the answer is."""
        history = zip(self.haystack_dates, self.haystack_session_ids, self.haystack_sessions, strict=True)
        records: list[Object] = []
        evidence, sessions = [], []
        for number, (start, name, turns) in enumerate(sorted(history, key=lambda session: session[0])):
            if name in self.answer_session_ids:
                sessions.append(f"s{number}")
            for place, turn in enumerate(turns):
                if not turn.content.strip():
                    left_out[_BLANK] += 1
                    continue
                said = {"id": f"s{number}:{place}", "text": turn.content, "speaker": turn.role, "role": turn.role}
                records.append({**said, "session": f"s{number}", "time": start + timedelta(seconds=place)})
                if turn.has_answer:
                    evidence.append(said["id"])
        question = {"id": self.question_id, "text": self.question, "asked": self.question_date, "answer": self.answer}
        questions = []
        if self.question_id.endswith("_abs"):  # Its authors score no retrieval for these either.
            questions.append({**question, "kind": "abstention", "evidence": [], "unanswerable": True})
        elif evidence:
            questions.append({**question, "kind": self.question_type, "evidence": evidence, "sessions": sessions})
        else:
            left_out[_NO_EVIDENCE] += 1
        return {"scope": self.question_id, "records": records, "questions": questions}
