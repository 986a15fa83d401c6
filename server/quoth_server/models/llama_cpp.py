"""A GGUF file in this process, through llama-cpp-python."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from quoth_server.domain.errors import Reason, ServiceError, first_line
from quoth_server.models.interface import CORES, Prompt, Reply

_CONTEXT_TOKENS = 8192


class LocalModel:
    paid = False

    def __init__(self, path: Path, device: str) -> None:
        """Blocks while it loads. Unless `device` is "cpu", all layers go to a GPU if the library was built for one."""
        self.name = path.name
        if not path.is_file():
            raise _unavailable(f"there is no file {path}; give a GGUF file, or a model's name with --llm-url")
        try:
            import llama_cpp
        except ImportError:
            raise _unavailable("a GGUF model needs the llm extra (pip install 'quoth[server,llm]')") from None
        layers = -1 if device != "cpu" and llama_cpp.llama_supports_gpu_offload() else 0
        threads = max(2, CORES // 2)  # The library's own half of the cores is one on a small machine.
        try:
            self._llama = llama_cpp.Llama(
                str(path), n_gpu_layers=layers, n_ctx=_CONTEXT_TOKENS, n_threads=threads, verbose=False
            )
        except ValueError as error:
            raise _unavailable(f"cannot load {path}: {first_line(error)}; check that it is a whole GGUF file") from None
        self._pool = ThreadPoolExecutor(1, "quoth-llm")

    async def complete(self, prompt: Prompt) -> Reply:
        unwanted = threading.Event()
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pool, self._complete, prompt, unwanted)
        finally:
            unwanted.set()

    async def close(self) -> None:
        await asyncio.wrap_future(self._pool.submit(self._llama.close))
        self._pool.shutdown()

    def _complete(self, prompt: Prompt, unwanted: threading.Event) -> Reply:
        """Streamed, so that a cancelled call ends at its next token."""
        shape: Any = {"type": "json_object", "schema": prompt.schema}
        pieces = []
        try:
            chunks: Any = self._llama.create_chat_completion(
                prompt.messages, temperature=0, max_tokens=prompt.most_tokens, response_format=shape, stream=True
            )
            for chunk in chunks:
                pieces.append(chunk["choices"][0]["delta"].get("content") or "")
                if unwanted.is_set():
                    break
        except (ValueError, RuntimeError) as error:
            raise _unavailable(f"{self.name} could not answer: {first_line(error)}") from None
        text = "".join(pieces)
        written = min(len(self._llama.tokenize(text.encode(), add_bos=False)), self._llama.n_tokens)
        return Reply(text, self._llama.n_tokens - written, written)


def _unavailable(message: str) -> ServiceError:
    return ServiceError(Reason.MODEL_UNAVAILABLE, message)
