"""Running any sentence-transformers embedder or cross-encoder: in half precision on CUDA, and in full on the CPU."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import sentence_transformers
import torch
import transformers
from huggingface_hub.utils.tqdm import are_progress_bars_disabled, enable_progress_bars

from quoth_server.models.interface import Floats, RuntimeInfo

_MAX_TOKENS = 512  # More than a span needs. It spares long-context models an 8,000-character query.
_CUDA_RERANK_BATCH = 32
_CPU_RERANK_BATCH = 8  # On the CPU, padding costs more than batching saves.
_HIGH_PRIORITY = -1


def _hide_progress_of_reading_weights() -> None:
    """Turn off the progress bar for reading weights, which would land in every log, but keep that for downloads."""
    shows_downloads = not are_progress_bars_disabled()
    transformers.utils.logging.disable_progress_bar()
    if shows_downloads:
        enable_progress_bars()


_hide_progress_of_reading_weights()


class TorchEmbedder:
    """A sentence-transformers embedder, by its name on the Hugging Face hub or from a folder."""

    def __init__(self, name: str, device: str) -> None:
        self._model = sentence_transformers.SentenceTransformer(name, **_device_arguments(device))
        self._model.max_seq_length = min(self._model.max_seq_length or _MAX_TOKENS, _MAX_TOKENS)
        self._priority_stream = _make_priority_stream(device)
        # On CUDA a second worker tokenises while the first one's batch is on the device.
        self.runtime_info = (
            RuntimeInfo("torch", device, "float16", workers=2, batch_bytes=64_000)
            if device == "cuda"
            else RuntimeInfo("torch", device, "float32", workers=1, batch_bytes=4_000)
        )

    def embed(self, texts: Sequence[str], *, query: bool) -> Floats:
        """Return one vector for each text, from one batch."""
        with _on_stream(self._priority_stream if query else None):
            vectors = self._model.encode(list(texts), prompt="", batch_size=len(texts), show_progress_bar=False)
        return np.asarray(vectors, np.float32)

    def close(self) -> None:
        """Do nothing, since the weights are freed with this object."""


class TorchCrossEncoder:
    """A sentence-transformers cross-encoder, by its name on the Hugging Face hub or from a folder."""

    def __init__(self, name: str, device: str) -> None:
        self._model = sentence_transformers.CrossEncoder(name, max_length=_MAX_TOKENS, **_device_arguments(device))
        self._priority_stream = _make_priority_stream(device)
        self._batch_size = _CUDA_RERANK_BATCH if device == "cuda" else _CPU_RERANK_BATCH

    def score(self, query: str, texts: Sequence[str]) -> Floats:
        """Return the model's logit for each text's relevance to a query."""
        with _on_stream(self._priority_stream):
            logits = self._model.predict(
                [(query, text) for text in texts],
                batch_size=self._batch_size,
                activation_fn=torch.nn.Identity(),
                show_progress_bar=False,
            )
        return np.asarray(logits, np.float32)


def _device_arguments(device: str) -> dict[str, Any]:
    """Return the keyword arguments that load a model on a device, in the precision for that device."""
    dtype = torch.float16 if device == "cuda" else torch.float32
    return {"device": device, "model_kwargs": {"dtype": dtype}}


def _make_priority_stream(device: str) -> torch.cuda.Stream | None:
    """Return a CUDA stream for queries, or None on the CPU.

    Kernels on the default stream run in order, so there a query would wait for a bulk batch.
    """
    return torch.cuda.Stream(priority=_HIGH_PRIORITY) if device == "cuda" else None


def _on_stream(stream: torch.cuda.Stream | None) -> contextlib.AbstractContextManager[object]:
    return contextlib.nullcontext() if stream is None else torch.cuda.stream(stream)
