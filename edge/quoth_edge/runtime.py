"""ONNX Runtime through its C API, since Android has that library but not its Python package."""

import ctypes
import importlib.util
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quoth.errors import QuothError, for_reason
from quoth_edge.audio import Floats

_API_VERSION = 17
_ERRORS_ONLY, _DEVICE_ALLOCATOR, _DEFAULT_MEMORY = 3, 0, 0
_ELEMENT_TYPES = {"float32": 1, "int64": 7}
_P = c_void_p
# Each function's place in the OrtApi struct of onnxruntime_c_api.h, which only ever grows, and its arguments.
# All return a status, except the last group.
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "CreateEnv": (3, c_int, c_char_p, _P),
    "DisableTelemetryEvents": (6, _P),
    "CreateSession": (7, _P, ctypes.c_wchar_p if sys.platform == "win32" else c_char_p, _P, _P),
    "Run": (9, _P, _P, _P, _P, c_size_t, _P, c_size_t, _P),
    "CreateSessionOptions": (10, _P),
    "DisableMemPattern": (17, _P),
    "SetIntraOpNumThreads": (24, _P, c_int),
    "CreateTensorWithDataAsOrtValue": (49, _P, _P, c_size_t, _P, c_size_t, c_int, _P),
    "GetTensorMutableData": (51, _P, _P),
    "GetDimensionsCount": (61, _P, _P),
    "GetDimensions": (62, _P, _P, c_size_t),
    "GetTensorTypeAndShape": (65, _P, _P),
    "CreateCpuMemoryInfo": (69, c_int, c_int, _P),
    "AddSessionConfigEntry": (130, _P, c_char_p, c_char_p),
}
_ERROR_MESSAGE = 2
_RELEASE = {"Env": 92, "Status": 93, "MemoryInfo": 94, "Session": 95, "Value": 96, "Shape": 99, "Options": 100}


class Runtime:
    def __init__(self, library: str | None = None) -> None:
        """`library` is a path or a name for the system's loader; by default the one in the onnxruntime package."""
        library = library or _packaged_library()
        try:
            base = ctypes.CDLL(library).OrtGetApiBase
        except (OSError, AttributeError) as error:
            raise _failed(f"cannot load ONNX Runtime from {library}: {error}") from None
        base.restype = POINTER(_P)
        table = ctypes.CFUNCTYPE(POINTER(_P), c_uint32)(base()[0])(_API_VERSION)
        if not table:
            raise _failed(f"{library} is too old; use ONNX Runtime 1.24 or newer")
        self._functions = {name: ctypes.CFUNCTYPE(_P, *rest)(table[at]) for name, (at, *rest) in _FUNCTIONS.items()}
        self._message = ctypes.CFUNCTYPE(c_char_p, _P)(table[_ERROR_MESSAGE])
        self._release = {name: ctypes.CFUNCTYPE(None, _P)(table[at]) for name, at in _RELEASE.items()}
        self._environment = self._make("CreateEnv", _ERRORS_ONLY, b"quoth")
        self._call("DisableTelemetryEvents", self._environment)
        self._memory = self._make("CreateCpuMemoryInfo", _DEVICE_ALLOCATOR, _DEFAULT_MEMORY)
        self._graphs: list[Graph] = []

    def load(self, path: Path, threads: int = 1) -> "Graph":
        options = self._make("CreateSessionOptions")
        try:
            self._call("SetIntraOpNumThreads", options, threads)
            self._call("DisableMemPattern", options)  # It would keep a plan for every length of input.
            self._call("AddSessionConfigEntry", options, b"session.force_spinning_stop", b"1")
            name = str(path) if sys.platform == "win32" else os.fsencode(path)
            graph = Graph(self, self._make("CreateSession", self._environment, name, options))
        finally:
            self._release["Options"](options)
        self._graphs.append(graph)
        return graph

    def close(self) -> None:
        while self._graphs:
            self._graphs.pop().close()
        if self._environment:
            self._release["MemoryInfo"](self._memory)
            self._release["Env"](self._environment)
            self._environment = _P()

    def _call(self, name: str, *arguments: Any) -> None:
        if status := self._functions[name](*arguments):
            message = " ".join(self._message(status).decode(errors="replace").split())
            self._release["Status"](status)
            raise _failed(f"ONNX Runtime failed: {message}")

    def _make(self, name: str, *arguments: Any) -> c_void_p:
        made = _P()
        self._call(name, *arguments, byref(made))
        return made

    def _tensor(self, array: NDArray[Any]) -> c_void_p:
        """It borrows the array's memory."""
        shape, kind = (c_int64 * array.ndim)(*array.shape), _ELEMENT_TYPES[array.dtype.name]
        data = array.ctypes.data
        return self._make("CreateTensorWithDataAsOrtValue", self._memory, data, array.nbytes, shape, array.ndim, kind)

    def _array(self, value: int | None) -> Floats:
        info, count = self._make("GetTensorTypeAndShape", value), c_size_t()
        self._call("GetDimensionsCount", info, byref(count))
        shape = (c_int64 * count.value)()
        self._call("GetDimensions", info, shape, count)
        self._release["Shape"](info)
        array = np.empty(shape[:], np.float32)
        ctypes.memmove(array.ctypes.data, self._make("GetTensorMutableData", value), array.nbytes)
        return array


class Graph:
    """A loaded model whose outputs are float32."""

    def __init__(self, runtime: Runtime, session: c_void_p) -> None:
        self._runtime, self._session = runtime, session
        self._in_use = threading.Lock()  # Freeing a model under a run would crash the process.

    def run(self, inputs: Mapping[str, NDArray[Any]], outputs: Sequence[str]) -> list[Floats]:
        runtime, arrays = self._runtime, [np.asarray(array, order="C") for array in inputs.values()]
        given, results = (_P * len(arrays))(), (_P * len(outputs))()
        with self._in_use:
            if not self._session:
                raise QuothError("the models are closed; load them again", "CLOSED")
            try:
                for n, array in enumerate(arrays):
                    given[n] = runtime._tensor(array)
                names, wanted = _names(list(inputs)), _names(outputs)
                runtime._call("Run", self._session, None, names, given, len(given), wanted, len(results), results)
                return [runtime._array(result) for result in results]
            finally:
                for value in filter(None, (*given, *results)):
                    runtime._release["Value"](value)

    def close(self) -> None:
        with self._in_use:
            self._runtime._release["Session"](self._session)
            self._session = _P()


def _names(names: Sequence[str]) -> "ctypes.Array[c_char_p]":
    return (c_char_p * len(names))(*map(str.encode, names))


def _packaged_library() -> str:
    package = importlib.util.find_spec("onnxruntime")
    folder = Path(package.origin).parent / "capi" if package and package.origin else None
    for file in (*folder.glob("libonnxruntime.*"), *folder.glob("onnxruntime.dll")) if folder else ():
        return str(file)
    raise _failed("ONNX Runtime's shared library is not here; install the edge extra (pip install 'quoth[edge]')")


def _failed(message: str) -> QuothError:
    return for_reason("MODEL_UNAVAILABLE", message)
