import json
from zoneinfo import ZoneInfo

import pytest

from quoth.coding_agents.transcripts import Transcript

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
TIME = "2026-03-02T12:00:00Z"


def claude_code(role, content):
    return {"type": role, "sessionId": "s1", "timestamp": TIME, "message": {"role": role, "content": content}}


def codex(role, text):
    payload = {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}
    return {"type": "response_item", "timestamp": TIME, "payload": payload}


def lines(*entries):
    return "".join((entry if isinstance(entry, str) else json.dumps(entry)) + "\n" for entry in entries)


@pytest.mark.parametrize(("host", "entry"), [("claude-code", claude_code), ("codex", codex)])
def test_a_token_is_masked_and_the_ids_are_those_of_the_hooks(read, host, entry):
    said = entry("user", f"Push with {TOKEN} today.")
    found = read(lines("{cut", said), timezone=ZoneInfo("Asia/Tokyo"))
    (record,) = found.records
    assert TOKEN not in repr(record)
    assert (record.text[:9], record.time.hour) == ("Push with", 21)
    assert record.external_id == Transcript(host).read(said)[0].external_id
    assert (found.formats, list(found.errors)) == ({host: 1}, ["line 1"])


def test_a_very_long_first_line_does_not_hide_the_format(read):
    content = [{"type": "image", "source": "A" * 5_000_000}, {"type": "text", "text": "Look"}]
    assert read(lines(claude_code("user", content))).formats == {"claude-code": 1}


def test_a_folder_gives_its_transcripts_and_none_of_the_hosts_other_files(read, folder):
    result = claude_code("user", [{"type": "tool_result", "content": "ok"}])
    files = {
        "history.jsonl": lines({"text": TOKEN}),
        "projects/a/s1.jsonl": lines(claude_code("user", "Hello"), result, claude_code("user", 7)),
        "sessions/2026/r.jsonl": lines(codex("assistant", "Done")),
    }
    found = read(folder(files))
    assert (found.texts, found.skips) == (["Hello", "Done"], ["tool result", "other file"])
    assert list(found.errors) == ["projects/a/s1.jsonl, line 3"]
