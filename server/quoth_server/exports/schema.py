"""The lines of an export file, as `docs/reference/exports.md` describes them.

A file may come from anyone, so every field is checked.
"""

import json
from collections.abc import Callable
from datetime import UTC, date, datetime
from enum import IntEnum
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    TypeAdapter,
    ValidationError,
)

from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.claims import Action, Kind, Origin
from quoth_server.domain.days import Precision
from quoth_server.domain.errors import invalid
from quoth_server.domain.record_state import FIRST_STABILITY, MOST_LINKS, Verdict
from quoth_server.domain.records import Role

FORMAT, VERSION = "quoth-export", 1
CLAIM_MOMENTS = ("recorded", "since", "by", "until", "said")
"""The fields of a claim that are instants in the store and text in a file."""


def _by_name(kind: type[IntEnum]) -> tuple[BeforeValidator, PlainSerializer]:
    def read(value: object) -> object:
        return kind.__members__.get(value.upper(), value) if isinstance(value, str) else value

    return BeforeValidator(read), PlainSerializer(lambda member: member.name.lower())


def _checked(check: Callable[[str, str], str]) -> AfterValidator:
    return AfterValidator(lambda value: check(value, "a field"))


Label = Annotated[str, _checked(identifiers.label)]
Name = Annotated[str, _checked(identifiers.required_label)]
Names = Annotated[list[Name], Field(max_length=limits.LIST)]
# A claim's words are not held to a caller's limits, since extraction and correction can take them past those.
Words = Annotated[str, Field(max_length=4 * limits.VALUE_CHARACTERS, pattern=r"^[^\x00]*$")]
Listed = Annotated[
    list[Annotated[str, Field(max_length=limits.VALUE_CHARACTERS, pattern=r"^[^\x00\n]*$")]], Field(max_length=10_000)
]
Id = Annotated[str, Field(pattern=r"^[\w-]{1,128}$")]
Moment = Annotated[AwareDatetime, Field(gt=datetime(2, 1, 1, tzinfo=UTC), lt=datetime(9998, 1, 1, tzinfo=UTC))]


class Line(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


class UsageFields(Line):
    uses: int = Field(0, ge=0, lt=2**31 - 2**24)
    last_used: Moment | None = None
    stability_days: float = Field(FIRST_STABILITY, ge=1, le=36_500)


class FeedbackFields(Line):
    verdict: Annotated[Verdict, *_by_name(Verdict)]
    query: str = Field(max_length=limits.QUERY_CHARACTERS, pattern=r"^[^\x00]*$")
    asked: Moment
    given: Moment


class ClaimFields(UsageFields):
    id: Id
    action: Annotated[Action, *_by_name(Action)]
    origin: Annotated[Origin, *_by_name(Origin)]
    kind: Annotated[Kind, *_by_name(Kind)]
    recorded: Moment
    subject: Words = ""
    predicate: Words = ""
    value: Words = ""
    since: Moment
    by: Moment
    until: Moment | None = None
    precision: Annotated[Precision, *_by_name(Precision)]
    utc_offset: int = Field(0, gt=-86_400, lt=86_400)
    due: date | None = None
    confidence: float = Field(1, ge=0, le=1)
    topics: Listed = []
    tags: Listed = []
    entities: Listed = []
    speaker: Words = ""
    start: int = Field(0, ge=0, le=limits.TEXT_CHARACTERS)
    end: int = Field(0, ge=0, le=limits.TEXT_CHARACTERS)
    said: Moment
    by_arrival: bool = False
    record_id: str = Field("", pattern=r"^[\w-]{0,128}$")
    target_id: str = Field("", pattern=r"^[\w-]{0,128}$")


class ClaimLine(ClaimFields):
    type: Literal["claim"]


class RecordLine(UsageFields):
    type: Literal["record"]
    record_id: Id
    arrived: Moment
    time: str
    text: str
    speaker: str = ""
    role: Annotated[Role, *_by_name(Role)] = Role.NONE
    session: str = ""
    source: str = ""
    external_id: str = ""
    kind: str = ""
    tags: list[str] = []
    importance: float | None = None
    metadata_json: str = ""
    corrected_speaker: Label = ""
    unread_by_rules: bool = False
    read_by_model: bool = False
    claims: list[ClaimFields] = Field([], max_length=limits.BATCH)
    pinned: bool = False
    archived: Moment | None = None
    faded: bool = False
    rating: float | None = Field(None, ge=0, le=1)
    rater: Label = ""
    used_with: dict[Id, Annotated[int, Field(gt=0, le=0xFFFF)]] = Field({}, max_length=MOST_LINKS)
    feedback: list[FeedbackFields] = Field([], max_length=limits.LIST)


class SpeakerLine(Line):
    type: Literal["speaker"]
    id: Name
    name: Label = ""
    aliases: Names = []
    merged_into: Label = ""
    owner: bool = False


class SettingsLine(Line):
    type: Literal["settings"]
    retention_days: int = Field(0, ge=0, lt=limits.RETENTION_DAYS.stop)
    predicates: dict[Words, bool] = Field({}, max_length=limits.BATCH)


class TombstonesLine(Line):
    type: Literal["tombstones"]
    hashes: list[Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]] = Field(max_length=limits.BATCH)


class EndLine(Line):
    type: Literal["end"]
    records: int


Entry = RecordLine | ClaimLine | SpeakerLine | SettingsLine | TombstonesLine | EndLine
_ENTRY: TypeAdapter[Entry] = TypeAdapter(
    Annotated[Entry, Field(discriminator="type")], config=ConfigDict(defer_build=True)
)


def header(scope: str) -> str:
    return json.dumps({"format": FORMAT, "version": VERSION, "scope": scope, "exported": times.text(times.now())})


def check_header(text: str) -> None:
    try:
        given: Any = json.loads(text)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict) or given.get("format") != FORMAT or type(given.get("version")) is not int:
        raise invalid("this is not a file from quoth export, or its first line is damaged")
    if given["version"] > VERSION:
        raise invalid(f"this export has format {given['version']}, from a newer release of Quoth; upgrade the server")


def written(line: Line) -> str:
    return line.model_dump_json(exclude_defaults=True)


def read(text: str) -> Entry:
    try:
        return _ENTRY.validate_json(text)
    except ValidationError as error:  # Its own message quotes the line.
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"][1:]))[:100]
        raise invalid(f"{where} is wrong: {problem['msg']}" if where else "it is not a line of an export") from None
