"""The real Claude Code and Codex, set up by `quoth connect`, with a stand-in for the model on loopback."""

import json
import os
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from quoth.coding_agents.project_scope import project_scope
from quoth.coding_agents.transcript_reader import TranscriptReader
from support.command import quoth
from support.harness import ROOT, program

PROGRAMS = ROOT / ".tools/hosts/node_modules/.bin"
PROMPT = "Which is the staging database? Use ghp_" + "Zq7Lm2Xv9Rt4" * 3
REPLY = "It is the one you named."
CODEX_CONFIG = """\
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
model_providers.mock = {{ name = "mock", base_url = "{url}/v1" }}
"""


class Model(BaseHTTPRequestHandler):
    """A model API that answers both hosts with REPLY. It is also their proxy, which lets nothing through."""

    def do_POST(self):
        self.server.requests.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        message = {"id": uuid.uuid4().hex, "type": "message", "role": "assistant"}
        usage = {"input_tokens": 5000, "output_tokens": 1, "total_tokens": 5001}
        if "/messages" in self.path:
            events = {
                "message_start": {"message": message | {"model": "mock", "content": [], "usage": usage}},
                "content_block_start": {"index": 0, "content_block": {"type": "text", "text": ""}},
                "content_block_delta": {"index": 0, "delta": {"type": "text_delta", "text": REPLY}},
                "content_block_stop": {"index": 0},
                "message_delta": {"delta": {"stop_reason": "end_turn"}, "usage": usage},
                "message_stop": {},
            }
        else:
            events = {
                "response.output_item.done": {"item": message | {"content": [{"type": "output_text", "text": REPLY}]}},
                "response.completed": {"response": {"id": "r", "usage": usage}},
            }
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for name, fields in events.items():
            self.wfile.write(f"event: {name}\ndata: {json.dumps({'type': name} | fields)}\n\n".encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def model():
    """A running stand-in for the model, with its `url` and the bodies of the `requests` that it was sent."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as running:
        running.requests = []
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.02,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_a_host_gets_memory_stores_turns_and_is_told_where_it_left_off(host, empty_home, model, server, key, memory):
    home = empty_home
    executable = program(host.removesuffix("-code"), PROGRAMS)
    folder = home / "app"
    variables = {"PATH": os.environ["PATH"], "HOME": str(home), "NO_PROXY": "127.0.0.1", "ANTHROPIC_API_KEY": "none"}
    variables |= dict.fromkeys(("ANTHROPIC_BASE_URL", "HTTP_PROXY", "HTTPS_PROXY"), model.url)
    variables |= dict.fromkeys(
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"), "1"
    )

    def run(*arguments):
        """Run the host, and return its last request to the model followed by what it printed."""
        model.requests.clear()
        command = [executable, *arguments]
        result = subprocess.run(command, cwd=folder, env=variables, input="", capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return "".join(model.requests[-1:]) + result.stdout

    folder.mkdir()
    (folder / "json.py").write_text("raise SystemExit(2)")  # The hooks must not import a project's modules.
    (home / ".claude.json").write_text(json.dumps({"projects": {str(folder): {"hasTrustDialogAccepted": True}}}))
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=model.url))
    project = memory.scope(project_scope(folder))
    memory.scope("default").remember("The staging database is called Heron.")
    assert quoth("connect", host, "--yes", "--server", server.address, QUOTH_KEY=key).returncode == 0

    if host == "codex":
        start = ("exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust")  # In place of a person at /hooks.
        first = run(*start, "-c", "mcp_servers.quoth.required=true", PROMPT)
        assert "mcp__quoth" in first
        assert project.name in first
        start += ("-c", "mcp_servers.quoth.enabled=false")
        later = run(*start, "-c", "model_auto_compact_token_limit=1000", "resume", "--last", "Go on")
    else:
        assert "Connected" in run("mcp", "get", "quoth")
        first = run("--strict-mcp-config", "-p", PROMPT)  # It would not wait for the tools.
        run("--strict-mcp-config", "-p", "-c", "/compact")
        later = run("--strict-mcp-config", "-p", "-c", "Go on")

    assert "called Heron" in first
    assert "Which is the staging database? Use [secret]" in later  # Only Quoth has it masked.
    assert [(record.role, record.text) for record in project.records()] == [
        ("user", "Which is the staging database? Use [secret]"),
        ("assistant", REPLY),
        ("user", "Go on"),
        ("assistant", REPLY),
    ]

    # Importing the host's own transcript adds nothing to what the hooks stored.
    (transcript,) = [*home.glob(".claude/projects/*/*.jsonl"), *home.glob(".codex/sessions/**/*.jsonl")]
    reader = TranscriptReader(host)
    records = []
    for line in transcript.read_bytes().splitlines():
        line_records = reader.read(json.loads(line))
        if isinstance(line_records, list):
            records += line_records
    acks = project.ingest(iter(records))
    assert [ack.status for ack in acks] == ["DUPLICATE"] * 4
