"""A chat in the terminal that remembers earlier ones. Ctrl-D ends it.

python examples/companion.py --model model.gguf                           # pip install ".[llm]"
python examples/companion.py --model NAME --url http://127.0.0.1:8080/v1  # pip install ".[server]"
"""

import argparse
import contextlib
import json
import os
import re
import sys
import uuid
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

import httpx

from quoth import Memory, QuothError, Scope

INSTRUCTIONS = "You are a warm, brief companion. A <memory> block quotes earlier chats; use it where it helps."
RECENT_MESSAGES = 8  # Older ones come back from memory, so the prompt never outgrows the model.
MEMORY_TOKENS = 800
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # A reply must not steer the terminal.

Model = Callable[[list[Any]], Iterator[Any]]
"""A function that takes messages, and yields the chunks of a streamed chat completion."""


def local_model(path: str, max_tokens: int) -> Model:
    """Return a model that runs a GGUF file in this process."""
    from llama_cpp import Llama

    llama = Llama(path, n_ctx=8192, n_gpu_layers=-1, verbose=False)

    def complete(messages: list[Any]) -> Iterator[Any]:
        return iter(llama.create_chat_completion(messages, max_tokens=max_tokens, stream=True))

    return complete


def endpoint_model(url: str, name: str, max_tokens: int) -> Model:
    """Return a model that calls an OpenAI-compatible endpoint."""
    address = f"{url.rstrip('/')}/chat/completions"
    key = os.environ.get("OPENAI_API_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}

    def complete(messages: list[Any]) -> Iterator[Any]:
        request = {"model": name, "messages": messages, "max_completion_tokens": max_tokens, "stream": True}
        with httpx.stream("POST", address, json=request, headers=headers, timeout=300) as response:
            response.raise_for_status()
            for line in response.iter_lines():
                data = line.removeprefix("data:").strip()
                if line.startswith("data:") and data != "[DONE]":
                    yield json.loads(data)

    return complete


def print_reply(model: Model, messages: list[Any]) -> str:
    """Print the model's reply as it arrives, and return all of it."""
    reply = ""
    for chunk in model(messages):
        piece = "".join(choice["delta"].get("content") or "" for choice in chunk["choices"])
        print(CONTROL_CHARACTERS.sub("", piece), end="", flush=True)
        reply += piece
    print()
    return reply


def chat(scope: Scope, model: Model) -> None:
    """Talk until the input ends, fetching the context before each reply and storing each turn after it."""
    history: list[dict[str, str]] = []
    session = uuid.uuid4().hex
    while True:
        text = input("> ").strip()
        if not text:
            continue
        recent = history[-RECENT_MESSAGES:]
        question = {"role": "user", "content": text}

        # Only the model sees the memory block. The history keeps the question without it.
        block = scope.prepare_context([*recent, question], budget=MEMORY_TOKENS)
        question_with_memory = {"role": "user", "content": f"{block}\n\n{text}".lstrip()}
        reply = print_reply(model, [{"role": "system", "content": INSTRUCTIONS}, *recent, question_with_memory])

        history += [question, {"role": "assistant", "content": reply}]
        scope.remember_turn(history, session=session, source="companion", time=datetime.now().astimezone())


def main() -> None:
    """Load the model that the command line names, open the memory, and chat."""
    parser = argparse.ArgumentParser(description="A chat in the terminal that remembers earlier ones.")
    parser.add_argument("--model", required=True, help="a GGUF file, or with --url the model's name there")
    parser.add_argument("--url", help="an OpenAI-compatible endpoint, with any key in OPENAI_API_KEY")
    parser.add_argument("--max-tokens", type=int, default=400, help="the longest reply")
    parser.add_argument("--scope", default="me")
    parser.add_argument("--data", default="~/.quoth")
    options = parser.parse_args()

    try:
        if options.url:
            model = endpoint_model(options.url, options.model, options.max_tokens)
        else:
            model = local_model(options.model, options.max_tokens)
        with Memory.open(options.data, prefer_running=True) as memory, contextlib.suppress(EOFError, KeyboardInterrupt):
            chat(memory.scope(options.scope), model)
    except (QuothError, httpx.HTTPError, ValueError) as error:
        sys.exit(f"companion: {error}".splitlines()[0])


if __name__ == "__main__":
    main()
