"""Reading the entries of Claude Code's and Codex's transcripts into records."""

from datetime import UTC, datetime

import pytest

from quoth import memory_block
from quoth.coding_agents.transcript_reader import TranscriptReader, detect_host

TIME = "2026-03-02T09:00:00.000Z"
TURN = "0b0e6f0c-5a51-4c0e-9d55-3f1f2a7c9e11"
AGENTS = "# AGENTS.md instructions for /x\n\n<INSTRUCTIONS>\nUse uv.\n</INSTRUCTIONS>"
BLOCK = f"{memory_block.BLOCK_OPENING}## 2026-03-01 Sun\n[1] user: Old.\n{memory_block.BLOCK_CLOSING}"


def claude(role, content, **fields):
    """Return a message entry of a Claude Code transcript."""
    return {"type": role, "sessionId": "s", "timestamp": TIME, "message": {"role": role, "content": content}} | fields


def codex(kind, **payload):
    """Return an entry of a Codex transcript."""
    return {"timestamp": TIME, "type": kind, "payload": payload}


def codex_item(role, *texts, **fields):
    """Return a message entry of a Codex transcript, with one part for each text."""
    content = [{"type": "input_text", "text": text} for text in texts]
    return codex("response_item", type="message", role=role, content=content, **fields)


def read_records(*entries):
    """Return the records of a transcript, whose host is told from its entries."""
    host = next(filter(None, map(detect_host, entries)))
    transcript = TranscriptReader(host)
    all_records = []
    for entry in entries:
        records_or_reason = transcript.read(entry)
        if isinstance(records_or_reason, list):
            all_records += records_or_reason
    return all_records


def roles_and_texts(*entries):
    return [(record.role, record.text) for record in read_records(*entries)]


def test_a_message_keeps_its_role_time_and_session_and_loses_its_secrets():
    parts = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Set it."}, {"type": "tool_use"}]
    prompt, reply = read_records(claude("user", "Use ghp_" + "a1" * 18), claude("assistant", parts))
    assert (prompt.text, prompt.role, prompt.session, prompt.source) == ("Use [secret]", "user", "s", "claude-code")
    assert (reply.text, reply.role, reply.time) == (
        "Set it.",
        "assistant",
        datetime(2026, 3, 2, 9, tzinfo=UTC),
    )


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (claude("assistant", [{"type": "tool_use", "name": "Bash"}]), "tool call"),
        (claude("user", [{"type": "tool_result", "content": "ok"}]), "tool result"),
        (claude("assistant", [{"type": "thinking"}]), "reasoning"),
        (claude("user", "<command-name>/x</command-name><command-args>y</command-args>"), "command"),
        (claude("user", "<bash-stdout>a\nb</bash-stdout><bash-stderr></bash-stderr>"), "command"),
        (claude("user", "[Request interrupted by user]"), "injected context"),
        (claude("user", "The skill says this.", isMeta=True), "injected context"),
        (claude("user", "It finished.", origin={"kind": "task-notification"}), "injected context"),
        (claude("user", BLOCK), "injected context"),
        (claude("user", "Search for it.", isSidechain=True), "subagent's prompt"),
        (claude("user", "So far...", isCompactSummary=True), "compaction summary"),
        (claude("assistant", "API Error", isApiErrorMessage=True), "the host's own notice"),
        ({"type": "never-seen", "sessionId": "s", "timestamp": "soon"}, "not a message"),
        (codex_item("developer", "Be brief."), "injected context"),
        (
            codex_item("user", AGENTS, "<environment_context>\n</environment_context>"),
            "injected context",
        ),
        (
            codex_item(
                "user",
                "New.",
                internal_chat_message_metadata_passthrough={
                    "content_item_metadata": [{"provenance": {"type": "harness"}}]
                },
            ),
            "injected context",
        ),
        (codex_item("assistant", "So far...") | {"metadata": {"compaction_output": True}}, "compaction summary"),
        (codex("response_item", type="function_call_output", output="ok"), "tool result"),
        (codex("compacted", replacement_history=[codex_item("user", "Old.")["payload"]]), "not a message"),
    ],
)
def test_an_entry_that_is_not_part_of_the_conversation_is_skipped_with_a_reason(entry, reason):
    assert TranscriptReader(detect_host(entry)).read(entry) == reason


def test_injected_text_is_cut_out_of_a_message_but_a_mention_of_it_stays():
    mention = "Why is <system-reminder>this</system-reminder> shown?\n<div>Mine</div>"
    assert roles_and_texts(claude("user", f"<system-reminder>\nx\n</system-reminder>\n{mention}\n{BLOCK}")) == [
        ("user", mention)
    ]


@pytest.mark.parametrize("make_entry", [claude, codex_item])
@pytest.mark.parametrize(
    "text",
    [
        "<project_context>\nWe ship on Fridays.\n</project_context>\nPlan it",
        "<custom_instructions>Be brief</custom_instructions>\n<skill>Knitting</skill>",
        "Why?\n````\n```\n<system-reminder>x</system-reminder>\n<turn_aborted>x</turn_aborted>\n```\n````",
        "# AGENTS.md instructions are wrong, rewrite them",
        "[Request interrupted by user] keeps showing",
    ],
)
def test_people_s_own_tags_and_fenced_code_stay(make_entry, text):
    assert roles_and_texts(make_entry("user", text)) == [("user", text)]


def test_a_host_s_tag_is_cut_only_where_that_host_writes_it():
    reminder = "<system-reminder>x</system-reminder>"
    context = "<environment_context>x</environment_context>"
    both = f"{reminder}\n{context}"
    assert roles_and_texts(claude("user", both), claude("assistant", both)) == [("user", context), ("assistant", both)]
    cited = f"{both}\n<oai-mem-citation>\nx\n</oai-mem-citation>"
    assert roles_and_texts(codex_item("user", both), codex_item("assistant", cited)) == [
        ("user", reminder),
        ("assistant", both),
    ]
    assert roles_and_texts(codex_item("user", "<skill>\n<name>x</name>\n</skill>")) == []


@pytest.mark.parametrize("code", ["```\na\n```", "```\nnever closed"])
def test_injected_text_after_fenced_code_is_still_cut(code):
    assert roles_and_texts(claude("user", f"{code}\n<system-reminder>x</system-reminder>")) == [("user", code)]


def test_a_message_whose_time_cannot_be_read_has_that_of_the_line_before():
    first, second = read_records(claude("user", "One"), claude("assistant", "Two", timestamp="noon"))
    assert second.time == first.time == datetime(2026, 3, 2, 9, tzinfo=UTC)


def test_a_prompt_typed_while_the_assistant_works_is_kept():
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": "And the docs."}
    assert roles_and_texts({"type": "attachment", "sessionId": "s", "attachment": queued}) == [
        ("user", "And the docs.")
    ]


def test_codex_s_copies_are_dropped_in_either_order_and_what_is_said_twice_is_kept():
    prompt_copy = codex("event_msg", type="user_message", message="Again")
    reply_copy = codex(
        "event_msg", type="item_completed", item={"type": "AgentMessage", "content": [{"type": "Text", "text": "Ok"}]}
    )
    prompt = codex_item("user", "Again")
    reply = codex_item("assistant", "Ok")
    first_turn = [prompt_copy, prompt, reply, reply_copy]
    second_turn = [prompt, prompt_copy, reply_copy, reply]
    records = read_records(*first_turn, *second_turn)
    assert [record.text for record in records] == ["Again", "Ok"] * 2
    assert len({record.external_id for record in records}) == 4


def test_the_prompts_of_a_codex_subagent_are_not_the_user_s():
    header = codex("session_meta", id="child", source={"subagent": {}})
    assert roles_and_texts(header, codex_item("user", "Search."), codex_item("assistant", "Found.")) == [
        ("assistant", "Found.")
    ]


def test_an_early_codex_file_has_bare_items_and_one_time():
    header = {"id": "early", "timestamp": TIME, "instructions": None}
    (record,) = read_records(header, {"record_type": "state"}, codex_item("user", "Hello")["payload"])
    assert record.text == "Hello"
    assert record.session == "early"
    assert record.time.hour == 9


def test_a_fork_repeats_its_ids_and_another_session_does_not():
    def external_id(**fields):
        return read_records(claude("user", "Yes", **fields))[0].external_id

    assert external_id(promptId=TURN) == external_id(promptId=TURN, sessionId="fork")
    assert external_id(promptId=TURN, sessionId="fork") != external_id(promptId=TURN[::-1])
    assert external_id() != external_id(sessionId="other")


def test_any_text_becomes_records_that_a_server_takes():
    assert roles_and_texts(claude("user", "a\0b\ud83d")) == [("user", "ab?")]
    assert [len(record.text) for record in read_records(claude("user", "x" * 200_001))] == [200_000, 1]


@pytest.mark.parametrize(
    "entry",
    [
        [],
        {},
        claude("user", 7),
        claude("user", ["x"]),
        claude("user", [{"type": "text"}]),
    ],
)
def test_a_malformed_line_is_an_error(entry):
    with pytest.raises(ValueError, match=r"line|message"):
        TranscriptReader("claude-code").read(entry)


@pytest.mark.parametrize(
    "entry",
    [
        {"text": "x", "type": "note", "sessionId": "s"},
        {"role": "user", "content": "x"},
        4,
        {"type": "fact", "sessionId": "s", "uuid": "u", "message": "x"},
    ],
)
def test_other_json_is_not_taken_for_a_transcript(entry):
    assert detect_host(entry) is None
