"""Resemblyzer's speaker encoder as an ONNX graph, read from its checkpoint without torch."""

import collections
import pickle
from pathlib import Path
from typing import IO, Any

import numpy as np

from quoth_edge.audio import Floats
from quoth_edge.desktop.graph import GraphWriter

_LAYERS = 3
_HIDDEN = 256


def write(checkpoint: IO[bytes], path: Path) -> None:
    """From `mel` [frames, batch, 40] to `voice` [batch, 256], which is not yet of unit length."""
    weights, g = _weights(checkpoint), GraphWriter()
    x = g.input("mel")
    for n in range(_LAYERS):
        # torch orders an LSTM's gates as input, forget, cell, output, and ONNX as input, output, forget, cell.
        w, r, *biases = (
            np.concatenate([np.split(weights[f"lstm.{name}_l{n}"], 4)[gate] for gate in (0, 3, 1, 2)])[None]
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        x = g("Squeeze", g("LSTM", x, w, r, np.concatenate(biases, 1), hidden_size=_HIDDEN), np.array([1], np.int64))
    last = g("Gather", x, np.array(-1, np.int64))
    g.output("voice", g("Relu", g("Gemm", last, weights["linear.weight"], weights["linear.bias"], transB=1)))
    g.save(path)


class _Unpickler(pickle.Unpickler):
    """Gives each tensor as its storage's key, offset and shape, and runs none of the pickle's own code."""

    def find_class(self, module: str, name: str) -> Any:
        return collections.OrderedDict if name == "OrderedDict" else lambda *arguments: arguments[:3]

    def persistent_load(self, pid: Any) -> Any:
        return pid[2]


def _weights(file: IO[bytes]) -> dict[str, Floats]:
    """torch's first format: three pickles of header, the object, the storages' keys, then each storage."""
    *_, saved, keys = (_Unpickler(file).load() for _ in range(5))
    storages = {key: np.frombuffer(file.read(4 * int.from_bytes(file.read(8), "little")), "<f4") for key in keys}
    return {
        name: storages[key][offset : offset + np.prod(shape)].reshape(shape)
        for name, (key, offset, shape) in saved["model_state"].items()
    }
