"""Clients of OpenAI-compatible endpoints, for embeddings and for chat completions.

An error never quotes the body of a response, which may repeat the input or the key.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import httpx
import numpy as np

from quoth_server.domain.errors import Reason, RetryLaterError, ServiceError, invalid_request
from quoth_server.models.interface import (
    Floats,
    LanguageModelSpec,
    NoAnswerError,
    Prompt,
    Reply,
    RuntimeInfo,
    unavailable_error,
)

CHAT_PATH = "/chat/completions"
EMBEDDINGS_PATH = "/embeddings"

_VALID_PORTS = range(2**16)
_EMBEDDINGS_TIMEOUT_SECONDS = 30
_CHAT_CONNECT_SECONDS = 10
_MAX_RETRY_AFTER_SECONDS = 3600

# What to tell the user, by HTTP status.
_EMBEDDINGS_ADVICE = {
    401: "check QUOTH_EMBEDDER_KEY",
    403: "check QUOTH_EMBEDDER_KEY",
    404: "check the model's name and that --embedder-url ends where /embeddings begins",
    429: "it is limiting requests; try again later",
}
_CHAT_ADVICE = {
    400: "check that it supports response_format with a JSON schema",
    401: "check QUOTH_LLM_KEY",
    403: "check QUOTH_LLM_KEY",
    404: "check the model's name and that the URL ends where /chat/completions begins",
}
_DEFAULT_ADVICE = "see its log"


@dataclass(frozen=True, slots=True)
class EndpointAddress:
    """Where the requests to an endpoint go, and the headers that authorise them."""

    base: str = field(repr=False)
    path: str
    headers: dict[str, str] = field(repr=False)

    @classmethod
    def parse(cls, url: str, path: str, key: str) -> "EndpointAddress":
        """Check a user's URL and key. The URL may end with `path` already.

        No error quotes the URL, since it may hold a password.
        """
        base = url.rstrip("/").removesuffix(path)
        key = key.strip()
        if not _has_valid_host_and_port(base):
            raise invalid_request(
                f"the URL for {path} has a malformed host or port; write it like http://localhost:8080/v1"
            )
        if not (key.isascii() and key.isprintable()):
            raise invalid_request(f"the key for {path} holds a character that HTTP cannot carry; copy it again")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return cls(base, path, headers)

    @property
    def url(self) -> str:
        """The whole URL. Pass it through `redact_url` before showing it."""
        return self.base + self.path


class EndpointEmbedder:
    """An embedder behind an embeddings endpoint."""

    # Even of the shortest texts, such a batch holds fewer than the usual limit of 2,048 inputs.
    runtime_info = RuntimeInfo(runtime="endpoint", device="remote", precision="", workers=4, batch_bytes=16_000)

    def __init__(self, url: str, name: str, key: str) -> None:
        address = EndpointAddress.parse(url, EMBEDDINGS_PATH, key)
        self._url = address.url
        self._name = name
        self._client = httpx.Client(headers=address.headers, timeout=_EMBEDDINGS_TIMEOUT_SECONDS)

    def embed(self, texts: Sequence[str], *, query: bool) -> Floats:
        """Return one vector for each text, from one request."""
        try:
            response = self._client.post(self._url, json={"model": self._name, "input": list(texts)})
        except httpx.HTTPError as error:
            raise self._error(f"did not answer ({type(error).__name__}); check that it is running") from error
        if not response.is_success:
            advice = _EMBEDDINGS_ADVICE.get(response.status_code, _DEFAULT_ADVICE)
            raise self._error(f"answered HTTP {response.status_code}; {advice}")

        try:
            by_index = {item["index"]: item["embedding"] for item in response.json()["data"]}
            return np.array([by_index[index] for index in range(len(texts))], np.float32).reshape(len(texts), -1)
        except (ValueError, KeyError, TypeError) as error:
            raise self._error("did not answer with one embedding an input; check --embedder-url") from error

    def close(self) -> None:
        """Close the connections."""
        self._client.close()

    def _error(self, problem: str) -> ServiceError:
        return unavailable_error(f"the embeddings endpoint {redact_url(self._url)} {problem}")


class ChatEndpoint:
    """A language model behind a chat completions endpoint."""

    paid = True

    def __init__(self, spec: LanguageModelSpec) -> None:
        address = EndpointAddress.parse(spec.url, CHAT_PATH, spec.key)
        self.name = spec.name
        self._url = address.url
        self._description = f"the language model at {redact_url(address.url)}"
        timeout = httpx.Timeout(spec.timeout, connect=_CHAT_CONNECT_SECONDS)
        self._client = httpx.AsyncClient(headers=address.headers, timeout=timeout)

    async def complete(self, prompt: Prompt) -> Reply:
        """Return the model's answer to a prompt.

        Raise `NoAnswerError` if the request may have arrived but nothing came back, and `RetryLaterError` if the
        endpoint is limiting requests.
        """
        body = {
            "model": self.name,
            "messages": prompt.messages,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": prompt.schema},
            },
            "temperature": 0,
            "max_tokens": prompt.max_tokens,
        }
        try:
            response = await self._client.post(self._url, json=body)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise self._error(f"cannot be reached ({type(error).__name__}); check that it is running") from error
        except httpx.HTTPError as error:
            raise NoAnswerError(f"{self._description} did not answer ({type(error).__name__})") from error

        self._check_status(response)
        return self._parse_reply(response)

    async def close(self) -> None:
        """Close the connections."""
        await self._client.aclose()

    def _check_status(self, response: httpx.Response) -> None:
        if response.status_code == httpx.codes.TOO_MANY_REQUESTS:
            retry_after = response.headers.get("Retry-After", "")
            seconds = min(int(retry_after), _MAX_RETRY_AFTER_SECONDS) if retry_after.isdecimal() else 0
            message = f"{self._description} answered HTTP 429; it is limiting requests"
            raise RetryLaterError(Reason.MODEL_UNAVAILABLE, message, seconds)
        if not response.is_success:
            advice = _CHAT_ADVICE.get(response.status_code, _DEFAULT_ADVICE)
            raise self._error(f"answered HTTP {response.status_code}; {advice}")

    def _parse_reply(self, response: httpx.Response) -> Reply:
        try:
            body = response.json()
            usage = body.get("usage") or {}
            return Reply(
                text=str(body["choices"][0]["message"]["content"] or ""),
                prompt_tokens=int(usage.get("prompt_tokens") or 0),
                completion_tokens=int(usage.get("completion_tokens") or 0),
            )
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise self._error("did not answer with a chat completion; check the URL") from error

    def _error(self, problem: str) -> ServiceError:
        return unavailable_error(f"{self._description} {problem}")


def redact_url(url: str) -> str:
    """Return a URL that is safe to show: without its user and password, or its query, which may hold a key."""
    return str(httpx.URL(url).copy_with(userinfo=b"", query=None))


def _has_valid_host_and_port(url: str) -> bool:
    try:
        parsed = httpx.URL(url)
        return bool(parsed.host) and (parsed.port or 0) in _VALID_PORTS
    except (httpx.InvalidURL, UnicodeError):
        return False
