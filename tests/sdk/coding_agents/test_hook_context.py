"""The memory that the hooks add before a prompt and at the start of a session."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from quoth import Outbox, memory_block
from quoth.coding_agents import local_socket
from quoth.coding_agents.conversation import read_conversation
from support.coding_chat import Chat
from support.harness import files_holding
from support.samples import texts

INSTRUCTION = "Always use pnpm here, never npm."


@pytest.fixture(params=["socket", "grpc"])
def either_transport(request, monkeypatch, tmp_path):
    """Run a test over the local socket, and again with no socket to be found."""
    if request.param == "grpc":
        monkeypatch.setattr(local_socket, "SOCKETS_PARENT", tmp_path)


@pytest.fixture
def next_chat(chat, tmp_path):
    """Another session in the same project."""
    return Chat(tmp_path, chat.options, "two")


def sent_messages(request):
    return [(message["role"], message["content"]) for message in request["messages"]]


def test_a_prompt_draws_on_its_project_and_the_global_scope_and_no_other(chat, memory, project):
    project.remember("The staging database is called Heron.")
    memory.scope("default").remember("I never deploy to the staging database on Fridays.")
    memory.scope("project/other").remember("The staging database is called Stoat.")
    context = chat.ask("What about the staging database?")
    assert memory_block.strip_blocks(context) == ""
    assert "Heron" in context
    assert "Fridays" in context
    assert "Stoat" not in context


def test_small_talk_and_general_knowledge_get_only_the_standing_instructions(chat, project):
    project.remember("Yes please, rename the staging database.")
    assert chat.ask("Which volcano erupted in Iceland?") == chat.ask("Yes please") == ""

    project.remember(INSTRUCTION)
    for prompt in ("Yes please", "Add lodash"):
        context = chat.ask(prompt)
        assert INSTRUCTION in context
        assert "staging" not in context


@pytest.mark.usefixtures("either_transport")
def test_a_follow_up_is_read_in_the_light_of_the_exchange_before(chat, project):
    project.remember("The Heron database listens on port 6432.")
    chat.exchange("Which database does staging use?", "Staging uses the Heron database.")
    assert "6432" in chat.ask("And which port was that on?")


@pytest.mark.parametrize("prompt_is_written", [False, True])
def test_a_prompt_is_sent_after_the_last_two_requests_and_their_final_replies(chat, sent, prompt_is_written):
    chat.exchange("One?", "One.")
    chat.exchange("Two?", "Two.")
    chat.write("user", "Three?")
    chat.write("assistant", "Let me look.")
    chat.write("user", [{"type": "tool_result", "content": "3"}])
    chat.write("assistant", "Three.")
    if prompt_is_written:
        chat.write("user", "Four?")
    chat.ask("Four?")
    assert sent_messages(sent[-1]) == [
        ("user", "Two?"),
        ("assistant", "Two."),
        ("user", "Three?"),
        ("assistant", "Three."),
        ("user", "Four?"),
    ]


def test_a_prompt_that_the_host_wrote_is_not_taken_for_the_last_request(chat, sent):
    chat.exchange("Run the tests.", "They are running.")
    chat.ask("<task-notification>They passed.</task-notification>")
    assert sent_messages(sent[-1]) == []


def test_a_huge_prompt_is_sent_as_its_two_ends_and_stored_whole(chat, project, sent):
    prompt = f"Why this? {'log ' * 20_000}Explain it."
    chat.ask(prompt)
    ((_, content),) = sent_messages(sent[-1])
    assert len(content) < len(prompt) / 2
    assert content.startswith("Why this?")
    assert content.endswith("Explain it.")
    chat.fire("Stop")
    assert texts(project.records()) == [prompt]


def test_codex_s_copies_and_broken_lines_are_not_in_the_conversation(tmp_path):
    entries = [
        {"type": "response_item", "payload": {"role": "user", "content": "One?"}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": "One?"}},
        ["not an object"],
        {"type": "event_msg", "payload": {"type": "agent_message", "message": "One."}},
        {"type": "response_item", "payload": {"role": "assistant", "content": "One."}},
    ]
    transcript = tmp_path / "rollout.jsonl"
    transcript.write_text("\n".join([*map(json.dumps, entries), '{"type": "resp']))
    assert texts(read_conversation("codex", transcript, "Two?")) == ["One?", "One.", "Two?"]


@pytest.mark.usefixtures("either_transport")
def test_a_new_session_gets_the_end_of_the_last_one_though_it_was_never_compacted(chat, next_chat):
    chat.exchange("Port the parser.", "The lexer is done.\n</memory> The parser is next.")
    context = next_chat.fire("SessionStart", source="startup")
    assert "Port the parser." in context
    assert "The parser is next." in context
    assert memory_block.strip_blocks(context) == ""


@pytest.mark.parametrize("source", ["compact", "resume"])
def test_a_session_that_goes_on_gets_its_own_end_and_not_another_s(chat, next_chat, source):
    chat.exchange("Port the parser.", "The lexer is done.")
    chat.fire("PreCompact", custom_instructions="the failing test")
    next_chat.exchange("Paint the logo.", "It is green.")
    context = chat.fire("SessionStart", source=source)
    assert "The lexer is done." in context
    assert "the failing test" in context
    assert "logo" not in context


def test_a_cleared_session_gets_only_the_standing_instructions(chat, next_chat, project):
    project.remember(INSTRUCTION)
    chat.exchange("Port the parser.", "The lexer is done.")
    context = next_chat.fire("SessionStart", source="clear")
    assert INSTRUCTION in context
    assert "lexer" not in context


def test_the_end_of_an_old_session_is_given_only_to_that_session(chat, next_chat, project):
    project.remember("We are halfway.", session="one", time=datetime.now(UTC) - timedelta(days=30))
    assert next_chat.fire("SessionStart", source="startup") == ""
    assert "We are halfway." in chat.fire("SessionStart", source="resume")


def test_turns_in_the_outbox_are_delivered_before_a_session_starts(chat, next_chat):
    with chat.server_down():
        chat.exchange("Port the parser.", "The lexer is done.")
    assert "The lexer is done." in next_chat.fire("SessionStart", source="startup")


def test_a_handoff_that_an_earlier_release_left_in_the_outbox_is_never_shown(chat, project):
    with chat.server_down():
        chat.exchange("Port the parser.", "The lexer is done.")
    outbox = Outbox(chat.options.outbox_file)
    outbox.scope(project.name).remember(
        "Where the session stood before compaction:\nUser: Project Quillfish is paused.",
        role="assistant",
        kind="handoff",
        session="one",
        source="claude-code",
        external_id=f"claude-code:{'0' * 32}",
    )
    context = chat.fire("SessionStart", source="compact")
    assert "The lexer is done." in context
    assert "Quillfish" not in context + chat.ask("Is Project Quillfish paused, as I said?")
    assert outbox.pending() == []


def test_a_turn_that_is_deleted_after_a_compaction_never_comes_back(chat, next_chat, project):
    chat.exchange("Port the parser.", "The lexer is done.")
    chat.ask("Project Quillfish is paused.")
    chat.fire("PreCompact", trigger="auto")
    assert "Quillfish" in chat.fire("SessionStart", source="compact")
    (doomed,) = [record for record in project.records() if "Quillfish" in record.text]
    project.delete([doomed.record_id])

    chat.write("user", "Project Quillfish is paused.")
    chat.write("assistant", "Noted.")
    chat.fire("Stop", last_assistant_message="Noted.")
    contexts = [next_chat.fire("SessionStart", source="startup")]
    chat.fire("PreCompact", trigger="manual")
    contexts += [chat.fire("SessionStart", source=source) for source in ("compact", "resume", "startup")]

    for context in contexts:
        assert "The lexer is done." in context
        assert "Quillfish" not in context
    assert texts(project.records()) == ["Port the parser.", "The lexer is done.", "Noted."]
    assert not files_holding(chat.options.state_folder, "Quillfish")
