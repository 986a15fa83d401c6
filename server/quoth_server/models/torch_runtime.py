"""Any sentence-transformers embedder or cross-encoder: half precision on CUDA, full on the CPU."""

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

# Keep the bar for downloads, but not the one for reading weights, which would land in every log.
_download_bars = not are_progress_bars_disabled()
transformers.utils.logging.disable_progress_bar()
if _download_bars:
    enable_progress_bars()


class TorchEmbedder:
    def __init__(self, name: str, device: str) -> None:
        self._model = sentence_transformers.SentenceTransformer(name, **_placed_on(device))
        self._model.max_seq_length = min(self._model.max_seq_length or _MAX_TOKENS, _MAX_TOKENS)
        self._urgent_stream = _urgent_stream(device)
        # On CUDA a second worker tokenises while the first one's batch is on the device.
        self.placement = (
            RuntimeInfo("torch", device, "float16", workers=2, batch_bytes=64_000)
            if device == "cuda"
            else RuntimeInfo("torch", device, "float32", workers=1, batch_bytes=4_000)
        )

    def embed(self, texts: Sequence[str], *, query: bool) -> Floats:
        with _on(self._urgent_stream if query else None):
            vectors = self._model.encode(list(texts), prompt="", batch_size=len(texts), show_progress_bar=False)
        return np.asarray(vectors, np.float32)

    def close(self) -> None:
        """The weights are freed with this object."""


class TorchCrossEncoder:
    def __init__(self, name: str, device: str) -> None:
        self._model = sentence_transformers.CrossEncoder(name, max_length=_MAX_TOKENS, **_placed_on(device))
        self._urgent_stream = _urgent_stream(device)
        self._batch_size = 32 if device == "cuda" else 8  # On the CPU, padding costs more than batching saves.

    def score(self, query: str, texts: Sequence[str]) -> Floats:
        with _on(self._urgent_stream):
            logits = self._model.predict(
                [(query, text) for text in texts],
                batch_size=self._batch_size,
                activation_fn=torch.nn.Identity(),
                show_progress_bar=False,
            )
        return np.asarray(logits, np.float32)


def _placed_on(device: str) -> dict[str, Any]:
    return {"device": device, "model_kwargs": {"dtype": torch.float16 if device == "cuda" else torch.float32}}


def _urgent_stream(device: str) -> torch.cuda.Stream | None:
    """Kernels on the default stream run in order, so there a query would wait for a bulk batch."""
    return torch.cuda.Stream(priority=-1) if device == "cuda" else None


def _on(stream: torch.cuda.Stream | None) -> contextlib.AbstractContextManager[object]:
    return contextlib.nullcontext() if stream is None else torch.cuda.stream(stream)
