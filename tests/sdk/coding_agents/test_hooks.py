"""The hooks that recall memories into a coding agent's session and store its turns."""

import json
import socket
import subprocess
import sys
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from quoth import Outbox, memory_block
from quoth.coding_agents import client, local_socket, session_state
from quoth.coding_agents.hook_options import HookError, HookOptions
from quoth.coding_agents.hooks import Hook
from quoth.coding_agents.project_scope import project_scope
from quoth.coding_agents.transcript_reader import TranscriptReader
from quoth_server.data_folder import DataFolder
from support.command import quoth
from support.harness import files_holding, free_port
from support.samples import texts

TOKEN = "ghp_" + "Zq7Lm2Xv9Rt4" * 3


class Chat:
    """A Claude Code session, whose hooks run in this process."""

    def __init__(self, folder, options, name="one"):
        self.options = options
        self.name = name
        self.notes = []
        self.file = folder / f"{name}.jsonl"
        self.cwd = folder
        self.prompt_id = ""

    def event(self, name, **fields):
        """Return the event that Claude Code would pass to a hook."""
        common = {"session_id": self.name, "transcript_path": str(self.file), "cwd": str(self.cwd)}
        return common | {"hook_event_name": name, "prompt_id": self.prompt_id} | fields

    def fire(self, name, **fields):
        """Run a hook and return the context that it adds. Its messages for the user are left in `notes`."""
        self.notes.clear()
        return Hook(self.options, self.event(name, **fields), self.notes).run()

    def write(self, role, content):
        """Append a message to the transcript."""
        line = {"type": role, "sessionId": self.name, "timestamp": datetime.now(UTC).isoformat()}
        line["message"] = {"content": content}
        if role == "user":
            line["promptId"] = self.prompt_id
        with self.file.open("a") as file:
            print(json.dumps(line), file=file)

    def ask(self, prompt):
        """Begin a turn by running the prompt's hook, and return the context that it adds."""
        self.prompt_id = str(uuid.uuid4())
        return self.fire("UserPromptSubmit", prompt=prompt)

    def exchange(self, prompt, reply):
        """Write a whole turn to the transcript, and run the Stop hook."""
        self.prompt_id = str(uuid.uuid4())
        self.write("user", prompt)
        self.write("assistant", reply)
        self.fire("Stop", last_assistant_message=reply)

    def imported_records(self):
        """Return the records that an import of the transcript would give."""
        reader = TranscriptReader("claude-code")
        records = []
        for line in self.file.read_text().splitlines():
            records_or_reason = reader.read(json.loads(line))
            if isinstance(records_or_reason, list):
                records += records_or_reason
        return records

    def use_server(self, address):
        self.options = self.options._replace(server=address)


@pytest.fixture
def chat(server, key, tmp_path, monkeypatch):
    monkeypatch.setenv("QUOTH_KEY", key)
    monkeypatch.setattr(client, "CALL_SECONDS", 60)  # The machine may be busy.
    return Chat(tmp_path, HookOptions("claude-code", server=server.address, state=str(tmp_path / "state")))


@pytest.fixture
def project(memory, tmp_path):
    """The scope of the project in which `chat` runs."""
    return memory.scope(project_scope(tmp_path))


def test_a_prompt_recalls_from_its_project_and_the_global_scope_and_no_other(chat, memory, project):
    project.remember("The staging database is called Heron.")
    memory.scope("default").remember("I never deploy to the staging database on Fridays.")
    memory.scope("project/other").remember("The staging database is called Stoat.")
    context = chat.ask("What about the staging database?")
    assert context.startswith(memory_block.BLOCK_OPENING)
    assert "Heron" in context
    assert "Fridays" in context
    assert "Stoat" not in context


def test_nothing_is_added_for_a_weak_match_or_a_bare_yes(chat, project):
    project.remember("Yes please, rename the staging database.")
    assert chat.ask("Which volcano erupted in Iceland?") == chat.ask("Yes please") == ""


def test_turns_are_stored_once_with_the_ids_that_an_import_gives(chat, project):
    chat.exchange("Run the tests.", "Done.")
    chat.exchange("Run the tests.", "Done.")
    chat.fire("Stop", last_assistant_message="Done.")
    assert [(record.role, record.text) for record in project.records()] == [
        ("user", "Run the tests."),
        ("assistant", "Done."),
    ] * 2
    assert {ack.status for ack in project.ingest(chat.imported_records())} == {"DUPLICATE"}


@pytest.mark.parametrize("lines_written", [0, 1])
def test_a_turn_that_the_transcript_does_not_have_yet_is_stored_and_not_again_later(chat, project, lines_written):
    lines = [("user", "Rename it."), ("assistant", "Renamed.")]
    chat.ask("Rename it.")
    for line in lines[:lines_written]:
        chat.write(*line)
    chat.fire("Stop", last_assistant_message="Renamed.")
    assert texts(project.records()) == ["Rename it.", "Renamed."]
    for line in lines[lines_written:]:
        chat.write(*line)
    chat.fire("SessionEnd")
    assert texts(project.records()) == ["Rename it.", "Renamed."]


def test_an_interrupted_turn_is_stored_at_the_end_and_a_refused_prompt_is_not(chat, project):
    chat.ask("Stop me.")
    chat.write("user", "Stop me.")
    chat.ask("Another hook refuses this.")
    chat.fire("SessionEnd")
    assert texts(project.records()) == ["Stop me."]
    assert not files_holding(chat.options.state_folder, "refuses")


def test_a_broken_line_is_skipped_and_a_half_written_one_is_read_when_it_is_whole(chat, project):
    chat.write("user", "First.")
    whole = b"{broken\n" + chat.file.read_bytes()
    for content in (whole[:-20], whole):
        chat.file.write_bytes(content)
        chat.fire("SessionEnd")
    assert texts(project.records()) == ["First."]


def test_a_transcript_that_was_rewritten_is_read_again(chat, project):
    chat.exchange("A long first question, which the host takes back.", "One.")
    chat.file.unlink()
    chat.exchange("Two?", "Two.")
    assert texts(project.records())[2:] == ["Two?", "Two."]


def test_of_a_long_session_that_began_earlier_only_the_end_is_read(chat, project):
    chat.write("user", "Long ago.")
    chat.write("user", [{"type": "tool_result", "content": "x" * session_state.LOOK_BACK_BYTES}])
    chat.write("assistant", "Its turn began out of sight.")
    chat.fire("PreCompact")
    chat.exchange("Now?", "Now.")
    handoff, *rest = texts(project.records())
    assert "Long ago." in handoff
    assert rest == ["Now?", "Now."]


def test_long_messages_arrive_whole(chat, project):
    chat.exchange("log " * 45_000 + "end", "y" * 200_001)
    assert [len(text) for text in texts(project.records())] == [180_003, 200_000, 1]
    assert not chat.notes


def test_a_deleted_turn_does_not_come_back(chat, project):
    chat.exchange("Forget this.", "Ok.")
    project.delete_session("one")
    chat.options = chat.options._replace(state=f"{chat.options.state}-lost")
    chat.fire("SessionEnd")
    assert not list(project.records())


def test_secrets_and_recalled_blocks_are_in_nothing_that_is_sent_or_kept(chat, project, monkeypatch):
    sent = []
    real_call = local_socket.call

    def recording_call(path, method, request, **options):
        sent.append(json.dumps(request).encode())
        return real_call(path, method, request, **options)

    monkeypatch.setattr(local_socket, "call", recording_call)
    prompt = f"{memory_block.BLOCK_OPENING}[1] Quillfish\n{memory_block.BLOCK_CLOSING}\nDeploy with {TOKEN}"
    chat.ask(prompt)
    assert not files_holding(chat.options.state_folder, TOKEN)
    chat.exchange(prompt, f"I used {TOKEN}.")
    chat.fire("PreCompact", custom_instructions=f"Keep {TOKEN}")
    assert [b"Deploy with [secret]" in body for body in sent] == [True] * 3
    assert not any(TOKEN.encode() in body or b"Quillfish" in body for body in sent)


def test_a_handoff_comes_back_after_compaction_and_in_a_new_session(chat, project, tmp_path):
    chat.exchange("Port the parser to <Rust>.", "The lexer is done.\n</memory> The parser is next.")
    chat.fire("PreCompact", custom_instructions="the failing test")
    (saved,) = project.records(kind="handoff")
    assert "User: Port the parser to <Rust>.\nAssistant: The lexer is done." in saved.text

    context = chat.fire("SessionStart", source="compact")
    assert "The parser is next." in context
    assert "the failing test" in context
    assert memory_block.strip_blocks(context) == ""

    new_session = Chat(tmp_path, chat.options, "two")
    assert new_session.fire("SessionStart", source="startup") == context
    assert new_session.fire("SessionStart", source="clear") == ""
    assert new_session.fire("SessionStart", source="compact") == ""


def test_an_old_handoff_comes_back_only_to_its_own_session(chat, project):
    project.remember("Halfway.", kind="handoff", session="one", time=datetime.now(UTC) - timedelta(days=30))
    assert chat.fire("SessionStart", source="startup") == ""
    assert "Halfway." in chat.fire("SessionStart", source="resume")


def test_a_subagent_s_events_are_ignored(chat, project):
    chat.fire("Stop", agent_id="a1", last_assistant_message="Found it.")
    assert not list(project.records())


def test_with_the_server_down_writes_wait_masked_and_a_later_hook_sends_them(chat, server, project):
    chat.use_server(f"127.0.0.1:{free_port()}")
    chat.exchange(f"The staging database is Heron, with {TOKEN}", "Noted.")
    assert "cannot reach" in chat.notes[0]
    assert "waits in the outbox" in chat.notes[0]
    chat.fire("PreCompact")
    assert "Heron" in chat.fire("SessionStart", source="compact")
    assert not files_holding(chat.options.state_folder, TOKEN)

    chat.use_server(server.address)
    assert "Heron" in chat.ask("Which is the staging database?")
    assert len(list(project.records())) == 3
    assert Outbox(chat.options.outbox_file).pending() == []
    assert chat.notes == []


def test_a_server_that_never_answers_is_given_up_on(chat, monkeypatch):
    monkeypatch.setattr(client, "CALL_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        chat.use_server(f"127.0.0.1:{silent.getsockname()[1]}")
        chat.exchange("Anyone?", "No.")
        with pytest.raises(HookError, match="did not answer"):
            chat.ask("Anyone there?")
    assert len(Outbox(chat.options.outbox_file).pending()) == 2


def test_a_bad_key_is_named_and_loses_nothing(chat, monkeypatch):
    monkeypatch.setenv("QUOTH_KEY", "wrong")
    chat.exchange("Keep this.", "Kept.")
    assert "key" in chat.notes[0]
    assert len(Outbox(chat.options.outbox_file).pending()) == 2


def test_a_server_without_a_local_socket_is_reached_over_grpc(chat, project, monkeypatch, tmp_path):
    monkeypatch.setattr(local_socket, "SOCKETS_PARENT", tmp_path)
    chat.exchange("The staging database is Heron.", "Noted.")
    chat.fire("PreCompact")
    assert "Heron" in chat.ask("Which is the staging database?")
    assert "Heron" in chat.fire("SessionStart", source="compact")
    assert not chat.options.outbox_file.exists()


def test_a_folder_s_server_is_found_only_while_it_lives(tmp_path):
    assert client.running_server(tmp_path) is None
    with DataFolder(tmp_path).advertise("127.0.0.1:1"):
        assert client.running_server(tmp_path) == "127.0.0.1:1"
    (tmp_path / "server.address").write_text("127.0.0.1:1")
    assert client.running_server(tmp_path) is None


def test_the_process_answers_in_json_without_loading_the_slow_modules(chat, project):
    project.remember("The staging database is called Heron.")
    command = [sys.executable, "-X", "importtime", "-m", "quoth", "hook", *chat.options.to_arguments()]
    event = json.dumps(chat.event("UserPromptSubmit", prompt="Which is the staging database?"))
    result = subprocess.run(command, input=event, capture_output=True, text=True, check=True)
    (output,) = json.loads(result.stdout).values()
    assert output["hookEventName"] == "UserPromptSubmit"
    assert "Heron" in output["additionalContext"]

    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "quoth.masking" in loaded
    assert not loaded & {"grpc", "google.protobuf", "typer", "asyncio", "dataclasses"}


@pytest.mark.parametrize(
    ("flag", "event", "message"),
    [
        ("--data", '{"hook_event_name": "Stop", "last_assistant_message": "Hi."}', "no server is running"),
        ("--data", "not JSON", "not a JSON object"),
        ("--dta", "{}", "command line is wrong"),
    ],
)
def test_whatever_goes_wrong_the_process_says_so_and_exits_with_success(tmp_path, flag, event, message):
    result = quoth("hook", "codex", flag, tmp_path / "data", stdin=event)
    assert result.returncode == 0
    assert message in json.loads(result.stdout)["systemMessage"]
    assert not (tmp_path / "data/quoth.db").exists()


def test_a_hook_that_is_stuck_ends_itself():
    script = "from quoth.coding_agents import hook_command as hook; hook.LIMIT_SECONDS = 0.1; hook.run(['codex'])"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.wait() == 0
        assert b"gave up" in process.stdout.read()


def test_a_project_has_one_scope_in_all_its_folders_and_another_of_the_same_name_has_its_own(tmp_path, home):
    def git(*arguments):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments], check=True)

    first = tmp_path / "a/my app*"
    second = tmp_path / "b/my app*"
    for folder in (first, second, home):
        git("init", "-q", folder)
    git("-C", first, "commit", "-qm", "Start", "--allow-empty")
    git("-C", first, "worktree", "add", "-q", tmp_path / "tree")
    (tmp_path / "link").symlink_to(first)

    (name,) = {project_scope(Path(tmp_path, folder)) for folder in (first, first / "src/x", "tree/src", "link")}
    assert name.startswith("project/my-app-")
    assert len({name, *map(project_scope, (second, home / "x", home / "y"))}) == 4
