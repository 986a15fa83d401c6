"""A few lines to write an ONNX graph with."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Operand = str | NDArray[Any]
"""The name of a value, or a constant."""

# Within what ONNX Runtime 1.24, the phone's, can run.
_OPSETS = {"": 20, "com.microsoft": 1}
_IR_VERSION = 9
_BLOCK = 128


class GraphWriter:
    def __init__(self) -> None:
        self._graph = helper.make_graph([], "quoth", [], [])

    def input(self, name: str, kind: type = np.float32) -> str:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
        self._graph.input.append(helper.make_tensor_value_info(name, element, None))
        return name

    def output(self, name: str, value: str) -> None:
        self._graph.node.append(helper.make_node("Identity", [value], [name]))
        self._graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))

    def __call__(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        """Add a node, and return the name of its first output."""
        name = f"v{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, list(map(self._named, operands)), [name], **attributes))
        return name

    def reshape(self, value: str, *shape: int) -> str:
        return self("Reshape", value, np.array(shape, np.int64))

    def linear(self, value: str, weight: NDArray[Any], bias: NDArray[Any] | None = None) -> str:
        """In 8 bits with a scale for each block of inputs, since one scale for all is swamped by Whisper's outliers."""
        outputs, inputs = weight.shape
        codes, scales = to_int8(weight.reshape(-1, _BLOCK))
        unsigned = (codes.astype(np.int16) + 128).astype(np.uint8).reshape(outputs, -1, _BLOCK)
        sizes = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK}
        product = self(
            "MatMulNBits", value, unsigned, scales.ravel(), domain="com.microsoft", accuracy_level=4, **sizes
        )
        return product if bias is None else self("Add", product, bias)

    def save(self, path: Path) -> None:
        opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
        onnx.save(helper.make_model(self._graph, opset_imports=opsets, ir_version=_IR_VERSION), path)

    def _named(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        name = f"c{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(operand, name))
        return name


def to_int8(rows: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Codes, and a column of the scales that turn each row back."""
    scales = np.maximum(np.abs(rows).max(1, keepdims=True), 1e-12).astype(np.float32) / np.float32(127)
    return (rows / scales).round().astype(np.int8), scales
