"""Embedders in ONNX Runtime on the CPU: the default model, or an export in a folder."""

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


class OnnxEmbedder:
    def __init__(self, graph: Path, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.enable_padding()
        self._first_token = _pools_first_token(folder / "1_Pooling" / "config.json")
        # For throughput, small single-threaded batches side by side beat large ones across all cores by about a
        # quarter. A query is a third quicker across two cores, so queries have a session and threads of their own.
        self._documents, self._queries = _session(graph, 1), _session(graph, min(CORES, _QUERY_THREADS))
        self._inputs = [node.name for node in self._documents.get_inputs()]
        self._outputs = [self._documents.get_outputs()[0].name]
        precision = "int8" if "quantized" in graph.name else "float32"
        self.placement = RuntimeInfo("onnx", "cpu", precision, min(CORES, _MAX_WORKERS), batch_bytes=1000)

    def embed(self, texts: Sequence[str], *, query: bool) -> Floats:
        encodings = self._tokenizer.encode_batch_fast(list(texts))
        ids = np.array([encoding.ids for encoding in encodings], np.int64)
        mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        session = self._queries if query else self._documents
        tokens: Floats = session.run(self._outputs, {name: feed[name] for name in self._inputs})[0]
        return tokens[:, 0] if self._first_token else np.einsum("bt,btd->bd", mask.astype(np.float32), tokens)

    def close(self) -> None:
        """The sessions are freed with this object."""


def _session(graph: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Or idle threads burn a core between runs.
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _pools_first_token(config: Path) -> bool:
    """Read sentence-transformers' pooling file, in its older or newer form. Without one, pooling is by the mean."""
    pooling = json.loads(config.read_bytes()) if config.exists() else {}
    return bool(pooling.get("pooling_mode_cls_token")) or pooling.get("pooling_mode") == "cls"
