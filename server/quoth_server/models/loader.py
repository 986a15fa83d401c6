"""Choose a runtime and a device for a model, and load it there."""

import asyncio
import contextlib
import ctypes
import importlib.util
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from quoth import plugins
from quoth_server.domain.errors import Reason, ServiceError, first_line
from quoth_server.domain.models import ModelSpec
from quoth_server.models.interface import CrossEncoder, Embedder, LanguageModel, LanguageSpec
from quoth_server.models.plugins import PREFIX, PluginEmbedder, Plugins

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
TORCH_EXTRA = "the torch extra (pip install 'quoth[server,torch]')"

_DEFAULT_IN_ONNX = "Xenova/all-MiniLM-L6-v2"
_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")


@dataclass(frozen=True, slots=True)
class RuntimeOptions:
    """How this process runs models. Unlike a ModelSpec, it may differ between processes on one database."""

    runtime: str = "auto"
    device: str = "auto"
    endpoint_key: str = field(default="", repr=False)
    plugin: plugins.Embedder | None = None


def specify(name: str, query_prefix: str | None, document_prefix: str | None, url: str) -> ModelSpec:
    """The spec for a user's settings, in the one spelling that the database knows the model by."""
    if not url and Path(name).expanduser().is_dir():
        name = str(Path(name).expanduser().resolve())
    elif not url and name in (_DEFAULT_IN_ONNX, DEFAULT_EMBEDDER.rpartition("/")[2]):
        name = DEFAULT_EMBEDDER
    # E5 was trained with these, but says so only on its model card.
    e5 = name.startswith(("intfloat/e5-", "intfloat/multilingual-e5-")) and "instruct" not in name
    return ModelSpec(
        name,
        ("query: " if e5 else "") if query_prefix is None else query_prefix,
        ("passage: " if e5 else "") if document_prefix is None else document_prefix,
        url,
    )


def load_embedder(spec: ModelSpec, host: RuntimeOptions) -> Embedder:
    with _reported(f"the embedder {spec.name}"):
        if spec.name.startswith(PREFIX):
            if host.plugin is None or Plugins.name_of(host.plugin) != spec.name:
                raise _unavailable(f"this data's embedder is {spec.name}; give that plug-in with --plugin or plugins=")
            return PluginEmbedder(host.plugin)
        if spec.url:
            from quoth_server.models.openai_api import EndpointEmbedder

            return EndpointEmbedder(spec.url, spec.name, host.endpoint_key)
        if host.runtime == "onnx" and host.device == "cuda":
            raise _unavailable("the onnx runtime runs on the CPU; leave out --runtime to use --device cuda")
        folder = Path(spec.name)
        graph = next((folder / name for name in _GRAPHS if (folder / name).is_file()), None)
        in_onnx = graph is not None or spec.name == DEFAULT_EMBEDDER
        only_onnx = graph is not None and not any(folder.glob("*.safetensors"))
        device = "cpu" if host.runtime == "onnx" or (only_onnx and host.device == "auto") else find_device(host.device)
        if host.runtime == "onnx" or (host.runtime == "auto" and device == "cpu" and in_onnx):
            if not in_onnx:
                raise _unavailable(f"{spec.name} is not a folder with onnx/model.onnx; leave out --runtime onnx")
            from quoth_server.models.onnx_runtime import OnnxEmbedder

            return OnnxEmbedder(graph, folder) if graph else OnnxEmbedder(*_fetch_default())
        _require_torch(f"the embedder {spec.name}")
        from quoth_server.models.torch_runtime import TorchEmbedder

        return TorchEmbedder(spec.name, device)


def load_cross_encoder(name: str, host: RuntimeOptions) -> CrossEncoder:
    with _reported(f"the reranker {name}"):
        _require_torch(f"the reranker {name}")
        from quoth_server.models.torch_runtime import TorchCrossEncoder

        return TorchCrossEncoder(name, find_device(host.device))


def find_device(wanted: str) -> str:
    if wanted == "cpu" or (wanted == "auto" and not (_has_torch() and _torch_may_find_a_gpu())):
        return "cpu"
    _require_torch("--device cuda")
    import torch

    if torch.cuda.is_available():
        return "cuda"
    if wanted == "cuda":
        raise _unavailable("torch finds no CUDA device; check the driver and torch's build, or use --device cpu")
    return "cpu"


def _torch_may_find_a_gpu() -> bool:
    """Importing torch costs seconds and 200 MB, so first see whether there is a driver for it to find."""
    if "torch" in sys.modules:
        return True
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _has_torch() -> bool:
    return all(importlib.util.find_spec(module) for module in ("torch", "sentence_transformers"))


def _require_torch(subject: str) -> None:
    if not _has_torch():
        raise _unavailable(f"{subject} needs {TORCH_EXTRA}")


def _fetch_default() -> tuple[Path, Path]:
    """The default model's graph and folder. Once they are cached, a start needs no network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    def fetch(name: str) -> Path:
        cached = try_to_load_from_cache(_DEFAULT_IN_ONNX, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(_DEFAULT_IN_ONNX, name))

    return fetch(_GRAPHS[0]), fetch("tokenizer.json").parent


@contextlib.contextmanager
def _reported(subject: str) -> Iterator[None]:
    try:
        yield
    except ServiceError:
        raise
    except Exception as error:  # The hub, tokenizers, torch and ONNX Runtime share no narrower base class.
        advice = "check its name and the network, or give a folder that holds it"
        raise _unavailable(f"cannot load {subject}: {first_line(error)}; {advice}") from error


def _unavailable(message: str) -> ServiceError:
    return ServiceError(Reason.MODEL_UNAVAILABLE, message)


async def load_language_model(spec: LanguageSpec, device: str) -> LanguageModel:
    if spec.url:
        from quoth_server.models.openai_api import ChatEndpoint

        return ChatEndpoint(spec)
    from quoth_server.models.llama_cpp import LocalModel

    return await asyncio.to_thread(LocalModel, Path(spec.name).expanduser(), device)
