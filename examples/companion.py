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
RECENT_MESSAGES = 8  # Older ones come back by recall, so the prompt never outgrows the model.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # A reply must not steer the terminal.

Model = Callable[[list[Any]], Iterator[Any]]
"""From messages to the chunks of a chat completion."""


def local_model(path: str, most_tokens: int) -> Model:
    from llama_cpp import Llama

    llama = Llama(path, n_ctx=8192, n_gpu_layers=-1, verbose=False)
    return lambda messages: iter(llama.create_chat_completion(messages, max_tokens=most_tokens, stream=True))


def endpoint_model(url: str, name: str, most_tokens: int) -> Model:
    address = f"{url.rstrip('/')}/chat/completions"
    headers = {"Authorization": f"Bearer {key}"} if (key := os.environ.get("OPENAI_API_KEY")) else {}

    def complete(messages: list[Any]) -> Iterator[Any]:
        request = {"model": name, "messages": messages, "max_completion_tokens": most_tokens, "stream": True}
        with httpx.stream("POST", address, json=request, headers=headers, timeout=300) as response:
            for line in response.raise_for_status().iter_lines():
                if line.startswith("data:") and (data := line.removeprefix("data:").strip()) != "[DONE]":
                    yield json.loads(data)

    return complete


def chat(scope: Scope, model: Model) -> None:
    history, session = list[dict[str, str]](), uuid.uuid4().hex
    while True:
        if not (said := input("> ").strip()):
            continue
        earlier, asked = history[-RECENT_MESSAGES:], {"role": "user", "content": said}
        block = scope.prepare_context([*earlier, asked], budget=800)
        shown = {"role": "user", "content": f"{block}\n\n{said}".lstrip()}  # The history keeps `asked`, without it.
        reply = ""
        for chunk in model([{"role": "system", "content": INSTRUCTIONS}, *earlier, shown]):
            piece = "".join(choice["delta"].get("content") or "" for choice in chunk["choices"])
            print(CONTROL.sub("", piece), end="", flush=True)
            reply += piece
        print()
        history += [asked, {"role": "assistant", "content": reply}]
        scope.remember_turn(history, session=session, source="companion", time=datetime.now().astimezone())


def main() -> None:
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
