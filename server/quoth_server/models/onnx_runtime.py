"""Running an embedder in ONNX Runtime on the CPU: the default model, or an export in a folder."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from quoth_server.models.interface import CORES, Floats, RuntimeInfo

_MAX_TOKENS = 256
_MAX_WORKERS = 16
_QUERY_THREADS = 2
_BATCH_BYTES = 1000
_LOG_ERRORS_ONLY = 3


class OnnxEmbedder:
    """An embedder from an ONNX graph, and a folder that has its tokenizer."""

    def __init__(self, graph: Path, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.enable_padding()
        self._pools_first_token = _pools_first_token(folder / "1_Pooling" / "config.json")

        # For throughput, small single-threaded batches side by side beat large ones across all cores by about a
        # quarter. A query is a third quicker across two cores, so queries have a session and threads of their own.
        self._document_session = _open_session(graph, threads=1)
        self._query_session = _open_session(graph, threads=min(CORES, _QUERY_THREADS))
        self._input_names = [node.name for node in self._document_session.get_inputs()]
        self._output_names = [self._document_session.get_outputs()[0].name]

        self.runtime_info = RuntimeInfo(
            runtime="onnx",
            device="cpu",
            precision="int8" if "quantized" in graph.name else "float32",
            workers=min(CORES, _MAX_WORKERS),
            batch_bytes=_BATCH_BYTES,
        )

    def embed(self, texts: Sequence[str], *, query: bool) -> Floats:
        """Return one vector for each text: that of its first token or the sum of its tokens', as the model pools."""
        encodings = self._tokenizer.encode_batch_fast(list(texts))
        token_ids = np.array([encoding.ids for encoding in encodings], np.int64)
        mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
        inputs = {"input_ids": token_ids, "attention_mask": mask, "token_type_ids": np.zeros_like(token_ids)}

        session = self._query_session if query else self._document_session
        token_vectors: Floats = session.run(self._output_names, {name: inputs[name] for name in self._input_names})[0]
        if self._pools_first_token:
            return token_vectors[:, 0]
        sums: Floats = np.einsum("bt,btd->bd", mask.astype(np.float32), token_vectors)  # Same direction as the mean.
        return sums

    def close(self) -> None:
        """Do nothing, since the sessions are freed with this object."""


def _open_session(graph: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _LOG_ERRORS_ONLY
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Or idle threads burn a core between runs.
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _pools_first_token(config: Path) -> bool:
    """Read sentence-transformers' pooling file, in its older or newer form. Without one, pooling is by the mean."""
    pooling = json.loads(config.read_bytes()) if config.exists() else {}
    return bool(pooling.get("pooling_mode_cls_token")) or pooling.get("pooling_mode") == "cls"
