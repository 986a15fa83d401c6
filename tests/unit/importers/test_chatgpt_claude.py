"""Importing ChatGPT's and Claude's data exports."""

import json
from zoneinfo import ZoneInfo

import pytest

NOON = 1772452800  # 2026-03-02 12:00 UTC.


def node(parent, role, *parts, at=0, kind="text", **fields):
    """Return a node of ChatGPT's tree of messages, written `at` seconds after noon."""
    content = {"content_type": kind, "parts": list(parts)}
    time = None if at is None else NOON + at
    return {"parent": parent, "message": {"author": {"role": role}, "create_time": time, "content": content, **fields}}


def chatgpt(conversation_id="c1", current=None, **nodes):
    """Return a ChatGPT conversation with these nodes, by id, below a root."""
    mapping = {"root": {"parent": None, "message": None}, **nodes}
    return {
        "title": "Kiln",
        "create_time": NOON - 60,
        "mapping": mapping,
        "current_node": current,
        "id": conversation_id,
    }


def claude_message(uuid, sender, text="", second=0, **fields):
    return {"uuid": uuid, "sender": sender, "text": text, "created_at": f"2026-03-02T12:00:{second:02}Z", **fields}


def claude(*messages):
    """Return a Claude export with one conversation."""
    return [{"uuid": "k1", "name": "Kiln", "chat_messages": list(messages)}]


REGENERATED = {
    "ask": node("root", "user", "How hot?"),
    "kept": node("ask", "assistant", "1,200 degrees.", at=5),
    "dropped": node("ask", "assistant", "900 degrees.", at=9),
}


def test_only_the_active_branch_of_a_regenerated_reply_is_imported(read):
    result = read([chatgpt(current="kept", **REGENERATED)], timezone=ZoneInfo("Asia/Tokyo"))
    assert [
        (record.role, record.text, record.time.isoformat(), record.session, record.source, record.metadata)
        for record in result.records
    ] == [
        ("user", "How hot?", "2026-03-02T21:00:00+09:00", "c1", "chatgpt", {"title": "Kiln"}),
        ("assistant", "1,200 degrees.", "2026-03-02T21:00:05+09:00", "c1", "chatgpt", {"title": "Kiln"}),
    ]
    assert result.skips == ["edited or regenerated"]


def test_without_a_current_node_the_latest_branch_is_taken(read):
    assert read(chatgpt(**REGENERATED)).texts == ["How hot?", "900 degrees."]


def test_parents_that_form_a_ring_end(read):
    assert read(chatgpt(current="b", a=node("b", "user", "one"), b=node("a", "user", "two"))).texts == ["one", "two"]


def test_an_export_reads_the_same_however_it_is_packed(read, zipped, folder):
    one, two = (chatgpt(name, "kept", **REGENERATED) for name in ("c1", "c2"))
    expected = read([one, two]).records
    files = {
        "conversations-000.json": [one],
        "conversations-001.json": [two],
        "message_feedback.json": [{"id": "f", "content": "{}"}],
        "chat.html": "<html>",
    }
    assert len({record.external_id for record in expected}) == 4
    for packed in (
        zipped(files),
        folder(files),
        {"conversations": [one, two]},
        f"{json.dumps(one)}\n{json.dumps(two)}",
    ):
        assert read(packed).records == expected
    assert read(one).records == expected[:2]
    assert read(zipped(files)).skips.count("other file") == 2


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (node("root", "system", "Be kind."), "instructions"),
        (node("root", "user", kind="user_editable_context"), "instructions"),
        (node("root", "assistant", "search(kiln)", recipient="web"), "tool call or result"),
        (node("root", "tool", "3 results"), "tool call or result"),
        (node("root", "assistant", "Hmm.", kind="thoughts"), "reasoning"),
        (node("root", "user", "x", metadata={"is_visually_hidden_from_conversation": True}), "hidden message"),
        (node("root", "user", {"content_type": "image_asset_pointer"}, kind="multimodal_text"), "no text"),
    ],
)
def test_what_nobody_said_is_skipped_with_a_reason(read, message, reason):
    result = read(chatgpt(only=message))
    assert (result.texts, result.skips) == ([], [reason])


@pytest.mark.parametrize(
    ("parts", "text"),
    [
        (["\ue203Fire it slowly.\ue204\ue200cite\ue202turn0search1\ue201【3†source】"], "Fire it slowly."),
        (['Go to \ue200entity\ue202["city","Porto",0]\ue201.'], "Go to Porto."),
        ([{"content_type": "audio_transcription", "text": "Spoken."}], "Spoken."),
        (["Cut \ud83d\0"], "Cut \ufffd"),
    ],
    ids=ascii,
)
def test_a_reply_is_stored_as_it_was_shown(read, parts, text):
    assert read(chatgpt(only=node("root", "assistant", *parts))).texts == [text]


def test_a_reply_never_sorts_before_its_prompt(read):
    nodes = {
        "a": node("root", "user", "a", at=None),
        "b": node("a", "user", "b", at=5),
        "c": node("b", "assistant", "c"),
    }
    assert [record.time.timestamp() - NOON for record in read(chatgpt(**nodes)).records] == [-60, 5, 5]


def test_a_message_past_the_limit_goes_in_as_pieces(read):
    text = "word " * 50_000
    result = read(chatgpt(only=node("root", "user", text)))
    assert "".join(result.texts) == text
    assert len(set(result.ids)) == 2


def test_a_broken_conversation_or_message_is_named_and_the_rest_goes_in(read):
    odd = chatgpt("c2", a=node("root", "narrator", "x"), b=node("a", "user", "kept"))
    result = read(json.dumps([{"mapping": None}, 7, odd]))
    assert result.texts == ["kept"]
    assert list(result.errors) == ["line 1, item 1", "line 1, item 2", "line 1, item 3"]
    assert result.errors["line 1, item 3"].startswith("message 1: ")


def test_claude_gives_words_and_attachments_but_not_tools_or_reasoning(read):
    blocks = [{"type": "thinking", "thinking": "Hmm."}, {"type": "text", "text": "Cone 6."}, {"type": "tool_use"}]
    result = read(
        claude(
            claude_message(
                "a", "human", "Read this.", attachments=[{"file_name": "log.txt", "extracted_content": "I am a log."}]
            ),
            claude_message("b", "assistant", "Hmm. Cone 6.", 1, content=blocks),
            claude_message("c", "human", content=[{"type": "tool_result", "content": "ok"}]),
        )
    )
    assert [(record.role, record.kind, record.text, record.time.second) for record in result.records] == [
        ("user", None, "Read this.", 0),
        ("tool", "attachment", "I am a log.", 0),
        ("assistant", None, "Cone 6.", 1),
    ]
    assert len(set(result.ids)) == 3
    assert result.skips == ["tool call or result"]
    assert result.formats == {"claude": 1}


@pytest.mark.parametrize(
    ("parents", "texts"),
    [(("0", "a", "a"), ["a", "c"]), (("0", "0", "0"), ["a", "b", "c"]), (("0", "x", "b"), ["a", "b", "c"])],
)
def test_claude_follows_the_latest_branch_only_where_there_is_a_whole_tree(read, parents, texts):
    messages = [
        claude_message(letter, "human", text=letter, second=index, parent_message_uuid=parents[index])
        for index, letter in enumerate("abc")
    ]
    assert read(claude(*messages)).texts == texts
