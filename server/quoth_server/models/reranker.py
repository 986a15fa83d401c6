"""A cross-encoder off the event loop."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from quoth_server.models.interface import CrossEncoder, Floats
from quoth_server.models.loader import RuntimeOptions, load_cross_encoder


class Reranker:
    def __init__(self, name: str, model: CrossEncoder) -> None:
        self.name, self._model = name, model
        self._pool = ThreadPoolExecutor(1, "quoth-rerank")

    @classmethod
    async def load(cls, name: str, host: RuntimeOptions) -> "Reranker":
        return cls(name, await asyncio.to_thread(load_cross_encoder, name, host))

    async def score(self, query: str, texts: Sequence[str]) -> Floats:
        return await asyncio.get_running_loop().run_in_executor(self._pool, self._model.score, query, texts)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
