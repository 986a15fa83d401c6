from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class FactKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FACT_KIND_UNSPECIFIED: _ClassVar[FactKind]
    FACT_KIND_PROFILE: _ClassVar[FactKind]
    FACT_KIND_FACT: _ClassVar[FactKind]
    FACT_KIND_DECISION: _ClassVar[FactKind]
    FACT_KIND_COMMITMENT: _ClassVar[FactKind]
    FACT_KIND_EPISODE: _ClassVar[FactKind]
    FACT_KIND_PROCEDURE: _ClassVar[FactKind]
    FACT_KIND_HANDOFF: _ClassVar[FactKind]

class FactStatus(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FACT_STATUS_UNSPECIFIED: _ClassVar[FactStatus]
    FACT_STATUS_ACTIVE: _ClassVar[FactStatus]
    FACT_STATUS_SUPERSEDED: _ClassVar[FactStatus]
    FACT_STATUS_RESOLVED: _ClassVar[FactStatus]
    FACT_STATUS_ARCHIVED: _ClassVar[FactStatus]

class Authority(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    AUTHORITY_UNSPECIFIED: _ClassVar[Authority]
    AUTHORITY_INFERENCE: _ClassVar[Authority]
    AUTHORITY_HEARSAY: _ClassVar[Authority]
    AUTHORITY_OWN: _ClassVar[Authority]
    AUTHORITY_EXPLICIT: _ClassVar[Authority]

class Precision(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PRECISION_UNSPECIFIED: _ClassVar[Precision]
    PRECISION_SAID: _ClassVar[Precision]
    PRECISION_EXACT: _ClassVar[Precision]
    PRECISION_DAY: _ClassVar[Precision]
    PRECISION_WEEK: _ClassVar[Precision]
    PRECISION_MONTH: _ClassVar[Precision]
    PRECISION_SEASON: _ClassVar[Precision]
    PRECISION_YEAR: _ClassVar[Precision]

class ClaimAction(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CLAIM_ACTION_UNSPECIFIED: _ClassVar[ClaimAction]
    CLAIM_ACTION_STATE: _ClassVar[ClaimAction]
    CLAIM_ACTION_DENY: _ClassVar[ClaimAction]
    CLAIM_ACTION_RETRACT: _ClassVar[ClaimAction]
    CLAIM_ACTION_CONFIRM: _ClassVar[ClaimAction]
    CLAIM_ACTION_END: _ClassVar[ClaimAction]
    CLAIM_ACTION_RESOLVE: _ClassVar[ClaimAction]
    CLAIM_ACTION_ARCHIVE: _ClassVar[ClaimAction]
    CLAIM_ACTION_REOPEN: _ClassVar[ClaimAction]

class ClaimOrigin(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CLAIM_ORIGIN_UNSPECIFIED: _ClassVar[ClaimOrigin]
    CLAIM_ORIGIN_CALLER: _ClassVar[ClaimOrigin]
    CLAIM_ORIGIN_RULE: _ClassVar[ClaimOrigin]
    CLAIM_ORIGIN_MODEL: _ClassVar[ClaimOrigin]

class Operation(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OPERATION_UNSPECIFIED: _ClassVar[Operation]
    OPERATION_DAYS_BETWEEN: _ClassVar[Operation]
    OPERATION_ORDER: _ClassVar[Operation]
    OPERATION_COUNT: _ClassVar[Operation]
    OPERATION_DISTINCT_COUNT: _ClassVar[Operation]
    OPERATION_SUM: _ClassVar[Operation]
    OPERATION_DIFFERENCE: _ClassVar[Operation]
    OPERATION_AVERAGE: _ClassVar[Operation]
    OPERATION_LATEST: _ClassVar[Operation]
    OPERATION_UNION: _ClassVar[Operation]
    OPERATION_INTERSECTION: _ClassVar[Operation]
    OPERATION_EXCEPT: _ClassVar[Operation]
FACT_KIND_UNSPECIFIED: FactKind
FACT_KIND_PROFILE: FactKind
FACT_KIND_FACT: FactKind
FACT_KIND_DECISION: FactKind
FACT_KIND_COMMITMENT: FactKind
FACT_KIND_EPISODE: FactKind
FACT_KIND_PROCEDURE: FactKind
FACT_KIND_HANDOFF: FactKind
FACT_STATUS_UNSPECIFIED: FactStatus
FACT_STATUS_ACTIVE: FactStatus
FACT_STATUS_SUPERSEDED: FactStatus
FACT_STATUS_RESOLVED: FactStatus
FACT_STATUS_ARCHIVED: FactStatus
AUTHORITY_UNSPECIFIED: Authority
AUTHORITY_INFERENCE: Authority
AUTHORITY_HEARSAY: Authority
AUTHORITY_OWN: Authority
AUTHORITY_EXPLICIT: Authority
PRECISION_UNSPECIFIED: Precision
PRECISION_SAID: Precision
PRECISION_EXACT: Precision
PRECISION_DAY: Precision
PRECISION_WEEK: Precision
PRECISION_MONTH: Precision
PRECISION_SEASON: Precision
PRECISION_YEAR: Precision
CLAIM_ACTION_UNSPECIFIED: ClaimAction
CLAIM_ACTION_STATE: ClaimAction
CLAIM_ACTION_DENY: ClaimAction
CLAIM_ACTION_RETRACT: ClaimAction
CLAIM_ACTION_CONFIRM: ClaimAction
CLAIM_ACTION_END: ClaimAction
CLAIM_ACTION_RESOLVE: ClaimAction
CLAIM_ACTION_ARCHIVE: ClaimAction
CLAIM_ACTION_REOPEN: ClaimAction
CLAIM_ORIGIN_UNSPECIFIED: ClaimOrigin
CLAIM_ORIGIN_CALLER: ClaimOrigin
CLAIM_ORIGIN_RULE: ClaimOrigin
CLAIM_ORIGIN_MODEL: ClaimOrigin
OPERATION_UNSPECIFIED: Operation
OPERATION_DAYS_BETWEEN: Operation
OPERATION_ORDER: Operation
OPERATION_COUNT: Operation
OPERATION_DISTINCT_COUNT: Operation
OPERATION_SUM: Operation
OPERATION_DIFFERENCE: Operation
OPERATION_AVERAGE: Operation
OPERATION_LATEST: Operation
OPERATION_UNION: Operation
OPERATION_INTERSECTION: Operation
OPERATION_EXCEPT: Operation

class Fact(_message.Message):
    __slots__ = ("id", "scope", "subject", "predicate", "value", "valid_from", "valid_to", "precision", "sources", "ended_by", "kind", "status", "authority", "confidence", "contested", "due", "entities", "topics", "tags", "recorded_at", "last_stated_at", "possibly_out_of_date", "later_words")
    ID_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    PREDICATE_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    VALID_FROM_FIELD_NUMBER: _ClassVar[int]
    VALID_TO_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    ENDED_BY_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    AUTHORITY_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    CONTESTED_FIELD_NUMBER: _ClassVar[int]
    DUE_FIELD_NUMBER: _ClassVar[int]
    ENTITIES_FIELD_NUMBER: _ClassVar[int]
    TOPICS_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    RECORDED_AT_FIELD_NUMBER: _ClassVar[int]
    LAST_STATED_AT_FIELD_NUMBER: _ClassVar[int]
    POSSIBLY_OUT_OF_DATE_FIELD_NUMBER: _ClassVar[int]
    LATER_WORDS_FIELD_NUMBER: _ClassVar[int]
    id: str
    scope: str
    subject: str
    predicate: str
    value: str
    valid_from: str
    valid_to: str
    precision: Precision
    sources: _containers.RepeatedScalarFieldContainer[str]
    ended_by: _containers.RepeatedScalarFieldContainer[str]
    kind: FactKind
    status: FactStatus
    authority: Authority
    confidence: float
    contested: bool
    due: str
    entities: _containers.RepeatedScalarFieldContainer[str]
    topics: _containers.RepeatedScalarFieldContainer[str]
    tags: _containers.RepeatedScalarFieldContainer[str]
    recorded_at: str
    last_stated_at: str
    possibly_out_of_date: bool
    later_words: _containers.RepeatedCompositeFieldContainer[LaterWords]
    def __init__(self, id: _Optional[str] = ..., scope: _Optional[str] = ..., subject: _Optional[str] = ..., predicate: _Optional[str] = ..., value: _Optional[str] = ..., valid_from: _Optional[str] = ..., valid_to: _Optional[str] = ..., precision: _Optional[_Union[Precision, str]] = ..., sources: _Optional[_Iterable[str]] = ..., ended_by: _Optional[_Iterable[str]] = ..., kind: _Optional[_Union[FactKind, str]] = ..., status: _Optional[_Union[FactStatus, str]] = ..., authority: _Optional[_Union[Authority, str]] = ..., confidence: _Optional[float] = ..., contested: bool = ..., due: _Optional[str] = ..., entities: _Optional[_Iterable[str]] = ..., topics: _Optional[_Iterable[str]] = ..., tags: _Optional[_Iterable[str]] = ..., recorded_at: _Optional[str] = ..., last_stated_at: _Optional[str] = ..., possibly_out_of_date: bool = ..., later_words: _Optional[_Iterable[_Union[LaterWords, _Mapping]]] = ...) -> None: ...

class LaterWords(_message.Message):
    __slots__ = ("record_id", "text", "time")
    RECORD_ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    record_id: str
    text: str
    time: str
    def __init__(self, record_id: _Optional[str] = ..., text: _Optional[str] = ..., time: _Optional[str] = ...) -> None: ...

class Claim(_message.Message):
    __slots__ = ("id", "action", "origin", "kind", "subject", "predicate", "value", "valid_from", "valid_to", "precision", "due", "authority", "confidence", "recorded_at", "record_id", "speaker", "quote", "start", "end", "target_id")
    ID_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    PREDICATE_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    VALID_FROM_FIELD_NUMBER: _ClassVar[int]
    VALID_TO_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    DUE_FIELD_NUMBER: _ClassVar[int]
    AUTHORITY_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    RECORDED_AT_FIELD_NUMBER: _ClassVar[int]
    RECORD_ID_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    QUOTE_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    TARGET_ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    action: ClaimAction
    origin: ClaimOrigin
    kind: FactKind
    subject: str
    predicate: str
    value: str
    valid_from: str
    valid_to: str
    precision: Precision
    due: str
    authority: Authority
    confidence: float
    recorded_at: str
    record_id: str
    speaker: str
    quote: str
    start: int
    end: int
    target_id: str
    def __init__(self, id: _Optional[str] = ..., action: _Optional[_Union[ClaimAction, str]] = ..., origin: _Optional[_Union[ClaimOrigin, str]] = ..., kind: _Optional[_Union[FactKind, str]] = ..., subject: _Optional[str] = ..., predicate: _Optional[str] = ..., value: _Optional[str] = ..., valid_from: _Optional[str] = ..., valid_to: _Optional[str] = ..., precision: _Optional[_Union[Precision, str]] = ..., due: _Optional[str] = ..., authority: _Optional[_Union[Authority, str]] = ..., confidence: _Optional[float] = ..., recorded_at: _Optional[str] = ..., record_id: _Optional[str] = ..., speaker: _Optional[str] = ..., quote: _Optional[str] = ..., start: _Optional[int] = ..., end: _Optional[int] = ..., target_id: _Optional[str] = ...) -> None: ...

class DateMention(_message.Message):
    __slots__ = ("text", "first_day", "last_day", "precision")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    FIRST_DAY_FIELD_NUMBER: _ClassVar[int]
    LAST_DAY_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    text: str
    first_day: str
    last_day: str
    precision: Precision
    def __init__(self, text: _Optional[str] = ..., first_day: _Optional[str] = ..., last_day: _Optional[str] = ..., precision: _Optional[_Union[Precision, str]] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("text", "first_day", "last_day", "precision", "scope", "record_id", "speaker")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    FIRST_DAY_FIELD_NUMBER: _ClassVar[int]
    LAST_DAY_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    RECORD_ID_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    text: str
    first_day: str
    last_day: str
    precision: Precision
    scope: str
    record_id: str
    speaker: str
    def __init__(self, text: _Optional[str] = ..., first_day: _Optional[str] = ..., last_day: _Optional[str] = ..., precision: _Optional[_Union[Precision, str]] = ..., scope: _Optional[str] = ..., record_id: _Optional[str] = ..., speaker: _Optional[str] = ...) -> None: ...

class Operand(_message.Message):
    __slots__ = ("record_id", "quote", "fact_id", "second", "value")
    RECORD_ID_FIELD_NUMBER: _ClassVar[int]
    QUOTE_FIELD_NUMBER: _ClassVar[int]
    FACT_ID_FIELD_NUMBER: _ClassVar[int]
    SECOND_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    record_id: str
    quote: str
    fact_id: str
    second: bool
    value: str
    def __init__(self, record_id: _Optional[str] = ..., quote: _Optional[str] = ..., fact_id: _Optional[str] = ..., second: bool = ..., value: _Optional[str] = ...) -> None: ...

class Calculation(_message.Message):
    __slots__ = ("operation", "operands", "result", "number", "unit", "items", "unclear")
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    OPERANDS_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    UNCLEAR_FIELD_NUMBER: _ClassVar[int]
    operation: Operation
    operands: _containers.RepeatedCompositeFieldContainer[Operand]
    result: str
    number: str
    unit: str
    items: _containers.RepeatedScalarFieldContainer[str]
    unclear: str
    def __init__(self, operation: _Optional[_Union[Operation, str]] = ..., operands: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ..., result: _Optional[str] = ..., number: _Optional[str] = ..., unit: _Optional[str] = ..., items: _Optional[_Iterable[str]] = ..., unclear: _Optional[str] = ...) -> None: ...
