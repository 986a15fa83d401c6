"""The language models of a server, by role, and one call to any of them from start to finish."""

import contextlib
import hashlib
import json
from collections.abc import AsyncIterator, Collection, Mapping
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from quoth_server.domain import identifiers, times
from quoth_server.domain.errors import PermanentJobError, Reason, ServiceError
from quoth_server.domain.jobs import Job
from quoth_server.domain.limits import ModelUsage, Prices
from quoth_server.domain.models import CallState, ModelCall
from quoth_server.models.interface import LanguageModel, NoAnswer, Prompt
from quoth_server.store import llm_calls
from quoth_server.store.database import Database

Answer = TypeVar("Answer", bound=BaseModel)

_UNKNOWN = "so the call may have been paid for; retry the job to send it again"


class Resumable(NamedTuple):
    """A job's calls save their replies, so that running it again repeats none that was answered."""

    job: Job
    inputs: Collection[int]


class LlmClient:
    def __init__(self, database: Database, models: Mapping[str, LanguageModel], prices: Prices) -> None:
        self.database, self.models, self._prices = database, models, prices

    def require(self, role: str) -> LanguageModel:
        if role not in self.models:
            raise ServiceError(Reason.NO_LANGUAGE_MODEL, f"this needs a {role}; serve with --llm or --{role}")
        return self.models[role]

    @contextlib.asynccontextmanager
    async def resuming(self, job: Job) -> AsyncIterator[None]:
        """Around a job that may ask. A call whose outcome is unknown fails it, so that none is repeated unasked."""
        for role in await llm_calls.abandon(self.database, job):
            if (model := self.models.get(role)) is None or model.paid:
                raise PermanentJobError(
                    Reason.MODEL_UNAVAILABLE, f"a worker stopped while the {role} was answering, {_UNKNOWN}"
                )
        try:
            yield
        except NoAnswer as error:
            raise PermanentJobError(error.reason, f"{error}, {_UNKNOWN}") from None
        await llm_calls.drop_replies(self.database, job)

    async def ask(
        self, role: str, scope_id: int, prompt: Prompt, shape: type[Answer], within: Resumable | None = None
    ) -> Answer:
        model, request_hash = self.require(role), hashlib.sha256(json.dumps(prompt).encode()).digest()
        if within and (saved := await llm_calls.saved(self.database, within.job, request_hash)):
            call, text = saved
        else:
            call = ModelCall(identifiers.new_id(), role, model.name, within.job.id if within else "", times.now())
            payer = await llm_calls.begin(self.database, scope_id, call)
            try:
                reply = await model.complete(prompt)
            except ServiceError as error:
                state = CallState.UNKNOWN if isinstance(error, NoAnswer) else CallState.FAILED
                await llm_calls.finish(self.database, scope_id, call._replace(state=state))
                raise
            text = reply.text.encode(errors="replace").decode().replace("\0", "")  # As a database can hold it.
            call = ModelCall(*call[:5], CallState.ANSWERED, reply.prompt_tokens, reply.completion_tokens)
            kept = llm_calls.Saved(request_hash, within.inputs, text) if within else None
            use = ModelUsage(role, model.name, 1, reply.prompt_tokens, reply.completion_tokens).priced(self._prices)
            await llm_calls.finish(self.database, scope_id, call, kept, (payer, use))
        try:
            return shape.model_validate_json(text)
        except ValidationError as error:  # Its message quotes the reply.
            await llm_calls.finish(self.database, scope_id, call._replace(state=CallState.FAILED))
            fault = "prose or cut-off JSON" if error.errors()[0]["type"] == "json_invalid" else "JSON of another shape"
            message = f"the {role}, {model.name}, answered with {fault}; check that it follows a JSON schema"
            raise ServiceError(Reason.MODEL_UNAVAILABLE, message) from None


def as_data(value: object) -> str:
    """With "<" escaped, since a tokeniser would read <|im_end|> in a record as the end of the message."""
    return json.dumps(value, ensure_ascii=False).replace("<", "\\u003c")


def fields(**properties: Mapping[str, Any]) -> dict[str, Any]:
    """The schema of an object, in the strict form that OpenAI requires."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def one_of(values: Collection[str] | Collection[int]) -> dict[str, Any]:
    return {"type": "integer" if isinstance(next(iter(values)), int) else "string", "enum": list(values)}


def list_of(item: Mapping[str, Any], most: int) -> dict[str, Any]:
    return {"type": "array", "items": item, "maxItems": most}


TEXT = {"type": "string"}
