"""Fixtures for testing Quoth inside agent frameworks, coding agents and the example programs."""

import io
import json
import os
import runpy
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from quoth import Memory
from support.harness import ROOT, free_port

os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", OPENAI_AGENTS_DISABLE_TRACING="1")


class _Completions(BaseHTTPRequestHandler):
    """Answers every chat completion with "Duly noted.", streamed or whole."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.prompts.append(request["messages"])
        reply = {"id": "c", "object": "chat.completion", "created": 1, "model": request["model"]}
        if request.get("stream"):
            chunks = [[{"index": 0, "delta": {"content": piece}}] for piece in ("Duly ", "noted.")]
            chunks.append([])  # A last chunk with no choices.
            events = [json.dumps({**reply, "choices": choices}) for choices in chunks]
            events.append("[DONE]")
            body = "".join(f"data: {event}\n\n" for event in events)
        else:
            message = {"role": "assistant", "content": "Duly noted."}
            body = json.dumps({**reply, "choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def chat_api():
    """An OpenAI-compatible endpoint that answers "Duly noted.", and keeps the `prompts` that it was sent."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Completions) as api:
        api.url = f"http://127.0.0.1:{api.server_port}/v1"
        api.prompts = []
        threading.Thread(target=api.serve_forever, args=(0.02,), daemon=True).start()
        yield api
        api.shutdown()


@pytest.fixture
def example(server, monkeypatch, capsys):
    """A function that runs an example program on the shared server's folder, and returns its output.

    It runs in this process, since the imports take seconds.
    """

    def run(name, *arguments, stdin=""):
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        monkeypatch.setattr(sys, "argv", [name, "--data", str(server.folder), *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(stdin))
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.fixture
def recalls(monkeypatch):
    """The scopes of each real recall that an adapter makes."""
    recalled_scopes = []
    prepare_context = Memory.prepare_context

    def counted(self, *arguments, scopes, **options):
        recalled_scopes.append(list(scopes))
        return prepare_context(self, *arguments, scopes=scopes, **options)

    monkeypatch.setattr(Memory, "prepare_context", counted)
    return recalled_scopes


@pytest.fixture
def unreachable():
    """A client whose server is not there."""
    with Memory.connect(f"127.0.0.1:{free_port()}", key="none", retry_for=0) as connected:
        yield connected
