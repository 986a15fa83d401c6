"""Importing Claude Code's and Codex's transcripts. Their parsing is tested with the hooks, in tests/sdk."""

import json
from zoneinfo import ZoneInfo

import pytest

from quoth.coding_agents.transcript_reader import TranscriptReader

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
TIME = "2026-03-02T12:00:00Z"


def claude_code(role, content):
    return {"type": role, "sessionId": "s1", "timestamp": TIME, "message": {"role": role, "content": content}}


def codex(role, text):
    payload = {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}
    return {"type": "response_item", "timestamp": TIME, "payload": payload}


def lines(*entries):
    """Return the entries as JSON Lines. A string is written as it is."""
    return "".join((entry if isinstance(entry, str) else json.dumps(entry)) + "\n" for entry in entries)


@pytest.mark.parametrize(("host", "make_entry"), [("claude-code", claude_code), ("codex", codex)])
def test_a_token_is_masked_and_the_ids_are_those_of_the_hooks(read, host, make_entry):
    prompt = make_entry("user", f"Push with {TOKEN} today.")
    result = read(lines("{cut", prompt), timezone=ZoneInfo("Asia/Tokyo"))
    (record,) = result.records
    assert TOKEN not in repr(record)
    assert (record.text[:9], record.time.hour) == ("Push with", 21)
    assert record.external_id == TranscriptReader(host).read(prompt)[0].external_id
    assert (result.formats, list(result.errors)) == ({host: 1}, ["line 1"])


def test_a_very_long_first_line_does_not_hide_the_format(read):
    content = [{"type": "image", "source": "A" * 5_000_000}, {"type": "text", "text": "Look"}]
    assert read(lines(claude_code("user", content))).formats == {"claude-code": 1}


def test_a_folder_gives_its_transcripts_and_none_of_the_hosts_other_files(read, folder):
    tool_result = claude_code("user", [{"type": "tool_result", "content": "ok"}])
    files = {
        "history.jsonl": lines({"text": TOKEN}),
        "projects/a/s1.jsonl": lines(claude_code("user", "Hello"), tool_result, claude_code("user", 7)),
        "sessions/2026/record.jsonl": lines(codex("assistant", "Done")),
    }
    result = read(folder(files))
    assert (result.texts, result.skips) == (["Hello", "Done"], ["tool result", "other file"])
    assert list(result.errors) == ["projects/a/s1.jsonl, line 3"]
