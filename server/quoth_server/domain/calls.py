"""Calls to language models."""

from enum import IntEnum
from typing import NamedTuple

WRITER, REVIEWER, PLANNER, SUMMARISER = ROLES = ("writer", "reviewer", "planner", "summariser")


class CallState(IntEnum):
    STARTED = 1
    ANSWERED = 2
    FAILED = 3
    UNKNOWN = 4


class ModelCall(NamedTuple):
    id: str
    role: str
    model: str
    job_id: str
    started: int
    state: int = CallState.STARTED
    prompt_tokens: int = 0
    completion_tokens: int = 0
