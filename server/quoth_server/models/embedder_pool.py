"""An embedder off the event loop, with separate threads for queries, small writes and bulk work."""

import asyncio
import contextlib
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.models import ModelSpec
from quoth_server.models.interface import Embedder, Floats

# The first is the stored probe, so it must never change. They have nothing to do with one another.
_PROBES = (
    "The ferry to the island leaves at a quarter past seven.",
    "She sharpened the chisel before cutting the joint.",
    "Quarterly invoices are paid within thirty days.",
    "Why do onions make you cry?",
    "The compiler warned about an unused variable.",
    "I think my brother has finally learned to whistle.",
)
# Between int8 ONNX and float32 torch the probe's cosine is 0.99; between MiniLM's sibling models it is under 0.9.
_SAME_MODEL = 0.95
_SPECIAL_TOKEN_BYTES = 8
_BULK_NICENESS = 10


class EmbedderPool:
    """Gives vectors of length one."""

    def __init__(self, embedder: Embedder, spec: ModelSpec) -> None:
        """Blocks while it tries the model out."""
        self.spec, self.placement = spec, embedder.placement
        self._embedder = embedder
        self.dimensions = 0
        probes = self._embed([spec.document_prefix + text for text in _PROBES], query=False)
        self.dimensions = probes.shape[1]
        self._probe: Floats = probes[0]
        self.unrelated = float((probes @ probes.T)[np.triu_indices(len(probes), 1)].mean())
        """The cosine of texts that have nothing in common: near 0 for MiniLM, and 0.7 for E5."""
        self._queries = ThreadPoolExecutor(max(2, self.placement.workers), "quoth-query")
        self._urgent = ThreadPoolExecutor(1, "quoth-urgent")
        self._bulk = ThreadPoolExecutor(self.placement.workers, "quoth-bulk", _yield_to_other_threads)

    @property
    def probe(self) -> bytes:
        return self._probe.astype("<f4").tobytes()

    def agrees_with(self, probe: bytes) -> bool:
        other = np.frombuffer(probe, "<f4")
        return other.shape == self._probe.shape and float(other @ self._probe) >= _SAME_MODEL

    def query(self, text: str) -> asyncio.Future[Floats]:
        """Starts at once, so that the caller can do other work meanwhile."""
        prefixed = [self.spec.query_prefix + text]
        return asyncio.get_running_loop().run_in_executor(self._queries, lambda: self._embed(prefixed, query=True)[0])

    async def documents(self, texts: Sequence[str], *, urgent: bool = False) -> Floats:
        loop, pool = asyncio.get_running_loop(), self._urgent if urgent else self._bulk
        vectors = np.empty((len(texts), self.dimensions), np.float32)

        def run(batch: list[int]) -> None:
            vectors[batch] = self._embed([self.spec.document_prefix + texts[i] for i in batch], query=False)

        running = [loop.run_in_executor(pool, run, batch) for batch in plan_batches(texts, self.placement.batch_bytes)]
        try:
            await asyncio.gather(*running)
        finally:
            for future in running:
                future.cancel()
        return vectors

    def close(self) -> None:
        for pool in (self._queries, self._urgent, self._bulk):
            pool.shutdown(wait=False, cancel_futures=True)
        self._embedder.close()

    def _embed(self, texts: Sequence[str], *, query: bool) -> Floats:
        vectors = self._embedder.embed(texts, query=query)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if self.dimensions not in (0, vectors.shape[1]) or not np.all(np.isfinite(lengths) & (lengths > 0)):
            message = f"{self.spec.name} gave vectors that are empty, not finite or of a new size; check the model"
            raise ServiceError(Reason.MODEL_UNAVAILABLE, message)
        return np.asarray(vectors / lengths, np.float32)


def plan_batches(texts: Sequence[str], batch_bytes: int) -> Iterator[list[int]]:
    """Indexes of `texts` in batches of like length, so that little of a batch is padding."""
    batch: list[int] = []
    for size, index in sorted((len(text.encode()) + _SPECIAL_TOKEN_BYTES, i) for i, text in enumerate(texts)):
        if batch and (len(batch) + 1) * size > batch_bytes:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def _yield_to_other_threads() -> None:
    if sys.platform == "linux":  # Elsewhere, niceness belongs to the whole process.
        with contextlib.suppress(PermissionError):  # The process is nicer than this already.
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _BULK_NICENESS)
