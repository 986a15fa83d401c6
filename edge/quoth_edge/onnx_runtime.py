"""Runs ONNX models through ONNX Runtime's C API, since Android has that library but not its Python package."""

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

# These values are from onnxruntime_c_api.h.
_API_VERSION = 17
_LOG_LEVEL_ERROR = 3
_DEVICE_ALLOCATOR = 0
_DEFAULT_MEMORY_TYPE = 0
_ELEMENT_TYPES = {"float32": 1, "int64": 7}

_POINTER = c_void_p
_PATH = ctypes.c_wchar_p if sys.platform == "win32" else c_char_p

# The API is a table of function pointers, the OrtApi struct. It only ever grows, so a function's index never changes.
# These functions return a status, which is null on success. Each is listed with its index and its argument types.
_FUNCTIONS: dict[str, tuple[int, list[Any]]] = {
    "CreateEnv": (3, [c_int, c_char_p, _POINTER]),
    "DisableTelemetryEvents": (6, [_POINTER]),
    "CreateSession": (7, [_POINTER, _PATH, _POINTER, _POINTER]),
    "Run": (9, [_POINTER, _POINTER, _POINTER, _POINTER, c_size_t, _POINTER, c_size_t, _POINTER]),
    "CreateSessionOptions": (10, [_POINTER]),
    "DisableMemPattern": (17, [_POINTER]),
    "SetIntraOpNumThreads": (24, [_POINTER, c_int]),
    "CreateTensorWithDataAsOrtValue": (49, [_POINTER, _POINTER, c_size_t, _POINTER, c_size_t, c_int, _POINTER]),
    "GetTensorMutableData": (51, [_POINTER, _POINTER]),
    "GetDimensionsCount": (61, [_POINTER, _POINTER]),
    "GetDimensions": (62, [_POINTER, _POINTER, c_size_t]),
    "GetTensorTypeAndShape": (65, [_POINTER, _POINTER]),
    "CreateCpuMemoryInfo": (69, [c_int, c_int, _POINTER]),
    "AddSessionConfigEntry": (130, [_POINTER, c_char_p, c_char_p]),
}
_GET_ERROR_MESSAGE_INDEX = 2
# The index of the function that frees each kind of object.
_RELEASE_INDEXES = {"Env": 92, "Status": 93, "MemoryInfo": 94, "Session": 95, "Value": 96, "Shape": 99, "Options": 100}


class OnnxRuntime:
    """ONNX Runtime's shared library, and the models that it has loaded."""

    def __init__(self, library: str | None = None) -> None:
        """Load the library from a path, or by a name that the system's loader knows.

        The default is the library inside the onnxruntime package.
        """
        table = _load_api_table(library or _find_packaged_library())
        self._functions = {
            name: ctypes.CFUNCTYPE(_POINTER, *argument_types)(table[index])
            for name, (index, argument_types) in _FUNCTIONS.items()
        }
        self._get_error_message = ctypes.CFUNCTYPE(c_char_p, _POINTER)(table[_GET_ERROR_MESSAGE_INDEX])
        self._release = {
            kind: ctypes.CFUNCTYPE(None, _POINTER)(table[index]) for kind, index in _RELEASE_INDEXES.items()
        }

        self._environment = self._call_for_pointer("CreateEnv", _LOG_LEVEL_ERROR, b"quoth")
        self._call("DisableTelemetryEvents", self._environment)
        self._memory_info = self._call_for_pointer("CreateCpuMemoryInfo", _DEVICE_ALLOCATOR, _DEFAULT_MEMORY_TYPE)
        self._models: list[OnnxModel] = []

    def load(self, path: Path, threads: int = 1) -> "OnnxModel":
        """Load a model file, to run on that many threads. It stays loaded until the runtime is closed."""
        options = self._call_for_pointer("CreateSessionOptions")
        try:
            self._call("SetIntraOpNumThreads", options, threads)
            self._call("DisableMemPattern", options)  # Or it would keep a memory plan for every length of input.
            self._call("AddSessionConfigEntry", options, b"session.force_spinning_stop", b"1")
            native_path = str(path) if sys.platform == "win32" else os.fsencode(path)
            session = self._call_for_pointer("CreateSession", self._environment, native_path, options)
        finally:
            self._release["Options"](options)

        model = OnnxModel(self, session)
        self._models.append(model)
        return model

    def close(self) -> None:
        """Free every model, and then the runtime. Closing it again does nothing."""
        while self._models:
            self._models.pop().close()
        if self._environment:
            self._release["MemoryInfo"](self._memory_info)
            self._release["Env"](self._environment)
            self._environment = c_void_p()

    def _call(self, function: str, *arguments: Any) -> None:
        """Call a function of the API, and raise if it returns an error status."""
        status = self._functions[function](*arguments)
        if status:
            message = " ".join(self._get_error_message(status).decode(errors="replace").split())
            self._release["Status"](status)
            raise _runtime_error(f"ONNX Runtime failed: {message}")

    def _call_for_pointer(self, function: str, *arguments: Any) -> c_void_p:
        """Call a function whose last parameter receives a pointer, and return that pointer."""
        pointer = c_void_p()
        self._call(function, *arguments, byref(pointer))
        return pointer

    def _wrap_array(self, array: NDArray[Any]) -> c_void_p:
        """Return a tensor that shares the array's memory. The array must outlive it."""
        shape = (c_int64 * array.ndim)(*array.shape)
        return self._call_for_pointer(
            "CreateTensorWithDataAsOrtValue",
            self._memory_info,
            array.ctypes.data,
            array.nbytes,
            shape,
            array.ndim,
            _ELEMENT_TYPES[array.dtype.name],
        )

    def _copy_to_array(self, tensor: int | None) -> Floats:
        """Return a copy of a float32 tensor."""
        shape_info = self._call_for_pointer("GetTensorTypeAndShape", tensor)
        dimension_count = c_size_t()
        self._call("GetDimensionsCount", shape_info, byref(dimension_count))
        shape = (c_int64 * dimension_count.value)()
        self._call("GetDimensions", shape_info, shape, dimension_count)
        self._release["Shape"](shape_info)

        array = np.empty(shape[:], np.float32)
        ctypes.memmove(array.ctypes.data, self._call_for_pointer("GetTensorMutableData", tensor), array.nbytes)
        return array


class OnnxModel:
    """A loaded model whose outputs are all float32. Threads may share it, and their runs take turns."""

    def __init__(self, runtime: OnnxRuntime, session: c_void_p) -> None:
        self._runtime = runtime
        self._session = session
        self._lock = threading.Lock()  # Freeing a model during a run would crash the process.

    def run(self, inputs: Mapping[str, NDArray[Any]], output_names: Sequence[str]) -> list[Floats]:
        """Run the model, and return the named outputs in order."""
        runtime = self._runtime
        arrays = [np.asarray(array, order="C") for array in inputs.values()]
        input_tensors = (c_void_p * len(arrays))()
        output_tensors = (c_void_p * len(output_names))()

        with self._lock:
            if not self._session:
                raise QuothError("the models are closed; load them again", "CLOSED")
            try:
                for index, array in enumerate(arrays):
                    input_tensors[index] = runtime._wrap_array(array)
                runtime._call(
                    "Run",
                    self._session,
                    None,  # No run options.
                    _to_c_strings(list(inputs)),
                    input_tensors,
                    len(input_tensors),
                    _to_c_strings(output_names),
                    len(output_tensors),
                    output_tensors,
                )
                return [runtime._copy_to_array(tensor) for tensor in output_tensors]
            finally:
                for tensor in (*input_tensors, *output_tensors):
                    if tensor:
                        runtime._release["Value"](tensor)

    def close(self) -> None:
        """Free the model, once any run in progress has finished."""
        with self._lock:
            self._runtime._release["Session"](self._session)
            self._session = c_void_p()


def _load_api_table(library: str) -> Any:
    """Load the shared library, and return its table of function pointers."""
    try:
        get_api_base = ctypes.CDLL(library).OrtGetApiBase
    except (OSError, AttributeError) as error:
        raise _runtime_error(f"cannot load ONNX Runtime from {library}: {error}") from None

    get_api_base.restype = POINTER(_POINTER)
    get_api = ctypes.CFUNCTYPE(POINTER(_POINTER), c_uint32)(get_api_base()[0])
    table = get_api(_API_VERSION)
    if not table:
        raise _runtime_error(f"{library} is too old; use ONNX Runtime 1.24 or newer")
    return table


def _find_packaged_library() -> str:
    """Return the path of the shared library inside the onnxruntime package, without importing the package."""
    package = importlib.util.find_spec("onnxruntime")
    if package and package.origin:
        folder = Path(package.origin).parent / "capi"
        files = [*folder.glob("libonnxruntime.*"), *folder.glob("onnxruntime.dll")]
        if files:
            return str(files[0])

    advice = "install the edge extra (pip install 'quoth[edge]')"
    raise _runtime_error(f"ONNX Runtime's shared library is not here; {advice}")


def _to_c_strings(names: Sequence[str]) -> "ctypes.Array[c_char_p]":
    return (c_char_p * len(names))(*map(str.encode, names))


def _runtime_error(message: str) -> QuothError:
    return for_reason("MODEL_UNAVAILABLE", message)
