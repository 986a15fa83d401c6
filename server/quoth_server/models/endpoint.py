"""An OpenAI-compatible embeddings endpoint."""

from collections.abc import Sequence

import httpx
import numpy as np

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.models.interface import Floats, Placement
from quoth_server.models.routes import EMBEDDINGS, Route, shown

_TIMEOUT_SECONDS = 30
_ADVICE = {
    401: "check QUOTH_EMBEDDER_KEY",
    403: "check QUOTH_EMBEDDER_KEY",
    404: "check the model's name and that --embedder-url ends where /embeddings begins",
    429: "it is limiting requests; try again later",
}


class EndpointEmbedder:
    # Even of the shortest texts, such a batch holds fewer than the usual limit of 2,048 inputs.
    placement = Placement("endpoint", "remote", "", workers=4, batch_bytes=16_000)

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
