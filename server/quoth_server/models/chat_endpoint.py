"""An OpenAI-compatible chat endpoint."""

import httpx

from quoth_server.domain.errors import NotNow, Reason, ServiceError
from quoth_server.models.language import LanguageSpec, NoAnswer, Prompt, Reply
from quoth_server.models.routes import CHAT, Route, shown

_CONNECT_SECONDS = 10
_LONGEST_WAIT_SECONDS = 3600
_ADVICE = {
    400: "check that it supports response_format with a JSON schema",
    401: "check QUOTH_LLM_KEY",
    403: "check QUOTH_LLM_KEY",
    404: "check the model's name and that the URL ends where /chat/completions begins",
}


class ChatEndpoint:
    paid = True

    def __init__(self, spec: LanguageSpec) -> None:
        self.name = spec.name
        route, timeout = Route.of(spec.url, CHAT, spec.key), httpx.Timeout(spec.timeout, connect=_CONNECT_SECONDS)
        self._url, self._shown = route.url, f"the language model at {shown(route.url)}"
        self._client = httpx.AsyncClient(headers=route.headers, timeout=timeout)

    async def complete(self, prompt: Prompt) -> Reply:
        shape = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": prompt.schema}}
        body = {"model": self.name, "messages": prompt.messages, "response_format": shape}
        try:
            response = await self._client.post(
                self._url, json={**body, "temperature": 0, "max_tokens": prompt.most_tokens}
            )
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise self._failure(f"cannot be reached ({type(error).__name__}); check that it is running") from error
        except httpx.HTTPError as error:
            raise NoAnswer(f"{self._shown} did not answer ({type(error).__name__})") from error
        if response.status_code == httpx.codes.TOO_MANY_REQUESTS:
            wait = response.headers.get("Retry-After", "")
            seconds = min(int(wait), _LONGEST_WAIT_SECONDS) if wait.isdecimal() else 0
            raise NotNow(Reason.MODEL_UNAVAILABLE, f"{self._shown} answered HTTP 429; it is limiting requests", seconds)
        if not response.is_success:  # The body may quote the input or the key, so it is left out.
            raise self._failure(
                f"answered HTTP {response.status_code}; {_ADVICE.get(response.status_code, 'see its log')}"
            )
        try:
            answer = response.json()
            usage = answer.get("usage") or {}
            tokens = (int(usage.get(f"{part}_tokens") or 0) for part in ("prompt", "completion"))
            return Reply(str(answer["choices"][0]["message"]["content"] or ""), *tokens)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise self._failure("did not answer with a chat completion; check the URL") from error

    async def close(self) -> None:
        await self._client.aclose()

    def _failure(self, what: str) -> ServiceError:
        return ServiceError(Reason.MODEL_UNAVAILABLE, f"{self._shown} {what}")
