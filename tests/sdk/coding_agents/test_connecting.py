"""`quoth connect`, which edits the settings of Claude Code and Codex."""

import json
import os
import shlex
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from quoth import Outbox, Pairing, QuothError
from quoth.coding_agents import hook_command
from quoth.coding_agents.hook_options import HookOptions
from quoth.coding_agents.json_edits import rewrite_json
from quoth.coding_agents.project_scope import project_scope
from quoth_cli.commands import app
from support.harness import free_port

SETTINGS = """{
\t"permissions": {"allow": ["Bash(ls)", "Read(café)"]},
\t"hooks": {
\t\t"Stop": [
\t\t\t{"hooks": [{"type": "command", "command": "say 'quoth hook"}]}
\t\t]
\t},
\t"env": {"DB_PASSWORD": "sesame", "N": 1.50}
}"""
CONFIG = """# Mine.
model = "small"  # For now.

[mcp_servers.other]
command = "other"
# The end.
"""


@pytest.fixture
def connect(home):
    """A function that runs `quoth connect`, and types `answer` at its question or else gives --yes."""

    def run(*arguments, answer=None):
        data_flag = () if "--server" in arguments else ("--data", str(home / 'the "data"'))
        yes_flag = () if answer is not None else ("--yes",)
        command_line = ["connect", *arguments, *data_flag, *yes_flag]
        return CliRunner().invoke(app, command_line, input=answer, catch_exceptions=False)

    return run


def write_file(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def hook_options(file):
    """Return the options of the last Stop hook in a settings file."""
    last_group = json.loads(file.read_text())["hooks"]["Stop"][-1]
    words = shlex.split(last_group["hooks"][0]["command"])
    return HookOptions.parse(words[6:])  # After "python -E -P -m quoth hook".


def test_claude_code_s_settings_gain_only_quoth_s_part_and_undo_restores_every_byte(connect, home):
    file = write_file(home / ".claude/settings.json", SETTINGS)
    state = write_file(home / ".claude.json", '{"projects":{"/x":{}}}')

    output = connect("claude-code").output
    assert '+\t\t"PreCompact": [' in output
    assert "sesame" not in output
    hooks = json.loads(file.read_text())["hooks"]
    assert set(hooks) == {"SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd"}
    assert hooks["Stop"][0] == json.loads(SETTINGS)["hooks"]["Stop"][0]
    assert hook_options(file).data == str(home / 'the "data"')
    assert "mcp" in json.loads(state.read_text())["mcpServers"]["quoth"]["args"]

    connected = file.read_text()
    assert "already connected" in connect("claude-code", answer="").output
    assert file.read_text() == connected

    connect("claude-code", "--undo")
    assert file.read_text() == SETTINGS
    assert state.read_text() == '{"projects":{"/x":{}}}'
    assert "not connected" in connect("claude-code", "--undo").output


@pytest.mark.parametrize("config", [CONFIG, CONFIG.replace("\n", "\r\n"), ""])
def test_codex_s_comments_stay_through_connecting_changing_and_undoing(connect, home, config):
    file = write_file(home / ".codex/config.toml", config)
    assert "/hooks" in connect("codex").output
    assert file.read_bytes().startswith(config.encode())

    connect("codex", "--scope", "mine")
    assert tomllib.loads(file.read_text())["mcp_servers"]["quoth"]["args"][-2:] == ["--scope", "mine"]
    assert len(json.loads((home / ".codex/hooks.json").read_text())["hooks"]["Stop"]) == 1

    write_file(file, file.read_bytes().decode() + '[mcp_servers.quoth.tools.get]\nmode = "auto"\n# Later.\n[tui]\n')
    connect("codex", "--undo")
    assert file.read_bytes().decode() == config + "# Later.\n[tui]\n"
    assert json.loads((home / ".codex/hooks.json").read_text()) == {}


@pytest.mark.parametrize(
    "config", ['mcp_servers = { a = { command = "a" } }\n', '[mcp_servers.quoth]\ncommand = "me"\n']
)
def test_servers_that_are_not_quoth_s_to_edit_are_left_with_a_note(connect, home, config):
    file = write_file(home / ".codex/config.toml", config)
    assert str(file) in connect("codex").stderr
    connect("codex", "--undo")
    assert file.read_text() == config


def test_without_a_yes_nothing_is_written(connect, home):
    assert connect("codex", answer="n\n").exit_code == 1
    with pytest.raises(QuothError, match="--yes"):
        connect("codex", answer="")
    assert not list(home.iterdir())
    assert connect("codex", answer="y\n").exit_code == 0
    assert (home / ".codex/hooks.json").exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [("config.toml", "a = "), ("hooks.json", "{,}"), ("hooks.json", "[]"), ("hooks.json", '{"hooks": {"Stop": 1}}')],
)
def test_a_file_that_cannot_be_parsed_stops_every_change(connect, home, name, text):
    file = write_file(home / ".codex" / name, text)
    with pytest.raises(QuothError, match=f"{name} is left alone"):
        connect("codex")
    assert list(file.parent.iterdir()) == [file]
    assert file.read_text() == text


def test_settings_follow_the_hosts_variables_and_keep_symlinks_and_modes(connect, home, tmp_path, monkeypatch):
    real = write_file(tmp_path / "dotfiles.json", "{}")
    real.chmod(0o640)
    moved = tmp_path / "moved"
    moved.mkdir()
    (moved / "settings.json").symlink_to(real)
    for name, host in (("CLAUDE_CONFIG_DIR", "claude-code"), ("CODEX_HOME", "codex")):
        monkeypatch.setenv(name, str(moved))
        connect(host)
    assert {file.name for file in moved.iterdir()} == {"settings.json", ".claude.json", "hooks.json", "config.toml"}
    assert "hooks" in json.loads(real.read_text())
    assert real.stat().st_mode & 0o777 == 0o640
    assert not list(home.iterdir())


def test_a_key_goes_only_into_a_private_file_which_undo_removes(connect, home, server, key, monkeypatch):
    monkeypatch.setenv("QUOTH_KEY", key)
    assert key not in connect("codex", "--server", server.address).output
    options = hook_options(home / ".codex/hooks.json")
    assert [file for file in home.rglob("*") if file.is_file() and key in file.read_text()] == [options.key_file]
    assert options.key_file.stat().st_mode & 0o777 == 0o600

    monkeypatch.setenv("QUOTH_KEY", "a project's own")
    monkeypatch.chdir(home)
    scopes = [f"--scope={project_scope(home)}", "--scope=default"]
    arguments = hook_command.run(["mcp", *options.to_arguments()])
    assert arguments == ["mcp", *scopes, f"--server={server.address}", "--no-tls"]
    assert os.environ["QUOTH_KEY"] == key

    Outbox(options.outbox_file).scope("x").remember("Unsent.")
    assert "still holds 1 write" in connect("codex", "--undo").stderr
    assert list(options.state_folder.iterdir()) == [options.outbox_file]


def test_a_link_gives_its_one_scope_to_everything_even_while_its_server_is_down(connect, home):
    link = Pairing(f"127.0.0.1:{free_port()}", "laptop", "its-key", tls=False).link
    assert "not checked" in connect("codex", "--server", link).stderr
    options = hook_options(home / ".codex/hooks.json")
    assert options.scopes() == ["laptop"]
    assert options.read_key() == "its-key"


@pytest.mark.parametrize("rights", [{"scopes": ["default"]}, {"permissions": ["read"]}])
def test_a_key_that_cannot_read_and_write_projects_is_refused(connect, home, server, memory, monkeypatch, rights):
    monkeypatch.setenv("QUOTH_KEY", memory.create_key(**rights).secret)
    with pytest.raises(QuothError, match=r"read and write project/\*"):
        connect("codex", "--server", server.address)
    assert not list(home.iterdir())


KEYS = st.sampled_from(["a", "b", "", '"é,}'])
VALUES = st.recursive(
    st.none() | KEYS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=8
)


@given(st.dictionaries(KEYS, VALUES), st.dictionaries(KEYS, VALUES), st.sampled_from([None, 0, 4, "\t"]))
def test_any_json_can_be_rewritten_into_any_other(old, new, indent):
    assert json.loads(rewrite_json(json.dumps(old, indent=indent), new)) == new
