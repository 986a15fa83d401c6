"""Fixtures for the tests of the Claude Code and Codex integration."""

import pytest

from quoth.coding_agents import client, local_socket
from quoth.coding_agents.hook_options import HookOptions
from quoth.coding_agents.project_scope import project_scope
from support.coding_chat import Chat


@pytest.fixture(autouse=True)
def home(empty_home):
    """An empty home folder, so that no test here can reach a person's own settings."""
    return empty_home


@pytest.fixture
def chat(server, key, tmp_path, monkeypatch):
    """A session whose hooks use the shared server."""
    monkeypatch.setenv("QUOTH_KEY", key)
    monkeypatch.setattr(client, "CALL_SECONDS", 60)  # The machine may be busy.
    return Chat(tmp_path, HookOptions("claude-code", server=server.address, state=str(tmp_path / "state")))


@pytest.fixture
def project(memory, tmp_path):
    """The scope of the project in which `chat` runs."""
    return memory.scope(project_scope(tmp_path))


@pytest.fixture
def sent(monkeypatch):
    """The requests that hooks send over the local socket, in order."""
    requests = []
    real_call = local_socket.call

    def recording_call(path, method, request, **options):
        requests.append(request)
        return real_call(path, method, request, **options)

    monkeypatch.setattr(local_socket, "call", recording_call)
    return requests
