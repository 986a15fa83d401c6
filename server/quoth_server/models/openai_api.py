"""Where the requests to an OpenAI-compatible endpoint go, and how a message names it.

An OpenAI-compatible embeddings endpoint.

An OpenAI-compatible chat endpoint.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import httpx
import numpy as np

from quoth_server.domain.errors import Reason, RetryLaterError, ServiceError, invalid
from quoth_server.models.interface import Floats, LanguageSpec, NoAnswer, Prompt, Reply, RuntimeInfo

CHAT, EMBEDDINGS = "/chat/completions", "/embeddings"
_PORTS = range(2**16)


@dataclass(frozen=True, slots=True)
class Route:
    base: str = field(repr=False)
    path: str
    headers: dict[str, str] = field(repr=False)

    @classmethod
    def of(cls, url: str, path: str, key: str) -> "Route":
        """`url` may end with `path` already. No refusal quotes it, since it may hold a password."""
        base, key = url.rstrip("/").removesuffix(path), key.strip()
        try:
            usable = (parsed := httpx.URL(base)).host and (parsed.port or 0) in _PORTS
        except (httpx.InvalidURL, UnicodeError):
            usable = False
        if not usable:
            raise invalid(f"the URL for {path} has a malformed host or port; write it like http://localhost:8080/v1")
        if not (key.isascii() and key.isprintable()):
            raise invalid(f"the key for {path} holds a character that HTTP cannot carry; copy it again")
        return cls(base, path, {"Authorization": f"Bearer {key}"} if key else {})

    @property
    def url(self) -> str:
        return self.base + self.path


def shown(url: str) -> str:
    """Without its password or its query, which may hold a key."""
    return str(httpx.URL(url).copy_with(userinfo=b"", query=None))


_TIMEOUT_SECONDS = 30
_ADVICE = {
    401: "check QUOTH_EMBEDDER_KEY",
    403: "check QUOTH_EMBEDDER_KEY",
    404: "check the model's name and that --embedder-url ends where /embeddings begins",
    429: "it is limiting requests; try again later",
}


class EndpointEmbedder:
    # Even of the shortest texts, such a batch holds fewer than the usual limit of 2,048 inputs.
    placement = RuntimeInfo("endpoint", "remote", "", workers=4, batch_bytes=16_000)

    def __init__(self, url: str, name: str, key: str) -> None:
        route = Route.of(url, EMBEDDINGS, key)
        self._url, self._name = route.url, name
        self._client = httpx.Client(headers=route.headers, timeout=_TIMEOUT_SECONDS)

    def embed(self, texts: Sequence[str], *, query: bool) -> Floats:
        try:
            response = self._client.post(self._url, json={"model": self._name, "input": list(texts)})
        except httpx.HTTPError as error:
            raise self._failure(f"did not answer ({type(error).__name__}); check that it is running") from error
        if not response.is_success:  # The body may quote the input or the key, so it is left out.
            advice = _ADVICE.get(response.status_code, "see its log")
            raise self._failure(f"answered HTTP {response.status_code}; {advice}")
        try:
            rows = {item["index"]: item["embedding"] for item in response.json()["data"]}
            return np.array([rows[index] for index in range(len(texts))], np.float32).reshape(len(texts), -1)
        except (ValueError, KeyError, TypeError) as error:
            raise self._failure("did not answer with one embedding an input; check --embedder-url") from error

    def close(self) -> None:
        self._client.close()

    def _failure(self, what: str) -> ServiceError:
        return ServiceError(Reason.MODEL_UNAVAILABLE, f"the embeddings endpoint {shown(self._url)} {what}")


_CONNECT_SECONDS = 10
_LONGEST_WAIT_SECONDS = 3600
_CHAT_ADVICE = {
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
            raise RetryLaterError(
                Reason.MODEL_UNAVAILABLE, f"{self._shown} answered HTTP 429; it is limiting requests", seconds
            )
        if not response.is_success:  # The body may quote the input or the key, so it is left out.
            raise self._failure(
                f"answered HTTP {response.status_code}; {_CHAT_ADVICE.get(response.status_code, 'see its log')}"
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
