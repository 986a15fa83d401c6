"""Importing Slack's workspace export."""

from datetime import UTC, datetime

import pytest


def message(text, second=0, **fields):
    return {"type": "message", "user": "U1", "text": text, "ts": f"177245280{second}.000200", **fields}


def export(*messages, channel="garden"):
    """Return the files of an export with one channel and one day, by name."""
    users = [
        {"id": "U1", "name": "ann", "profile": {"real_name": "Ann Lee", "display_name": "annie"}},
        {"id": "U2", "name": "bo", "real_name": "Bo Park"},
        {"id": "U3", "name": "bo2", "real_name": "Bo Park"},
    ]
    days = {f"{channel}/2026-03-02.json": list(messages)}
    return {"users.json": users, "channels.json": [{"id": "C1", "name": channel}], **days}


def test_a_zip_a_folder_a_channel_and_a_day_give_the_same_records(read, zipped, folder):
    files = export(message("Hello"))
    root = folder(files)
    (record,) = read(zipped({f"Acme export/{name}": content for name, content in files.items()})).records
    assert (record.speaker, record.role, record.session) == ("Ann Lee", "user", "#garden")
    assert record.time == datetime(2026, 3, 2, 12, 0, 0, 200, UTC)
    for path in (root, root / "garden", root / "garden/2026-03-02.json"):
        assert read(path).records == [record]


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("<@U1> and <@U9|gone>, see <#C1> <!here>", "@Ann Lee and @gone, see #garden @here"),
        ("<@U2>, not <@U3>", "@Bo Park (bo), not @Bo Park (bo2)"),
        ("<https://a.example/?x=1&amp;y=2|the plan>", "the plan (https://a.example/?x=1&y=2)"),
        ("<mailto:bo@a.example|bo@a.example>", "bo@a.example"),
        ("&lt;@U1&gt; &amp;lt; &copy;", "<@U1> &lt; &copy;"),
    ],
)
def test_mentions_links_and_escapes_read_as_they_were_shown(read, zipped, written, text):
    assert read(zipped(export(message(written)))).texts == [text]


def test_a_thread_is_a_session_of_its_own(read, zipped):
    thread = {"thread_ts": message("")["ts"]}
    result = read(zipped(export(message("Seeds?", **thread), message("Lunch", 1), message("Beans", 2, **thread))))
    parent, other, reply = (record.session for record in result.records)
    assert parent == reply != other


def test_bots_are_not_people_and_notices_are_skipped(read, zipped):
    bot = message("", 1, user=None, subtype="bot_message", username="CI", attachments=[{"text": "Build passed"}])
    others = [message("joined", 2, subtype="channel_join"), message("", 3, files=[{}]), message("x", ts="soon")]
    result = read(zipped(export(bot, *others, message("Hi", 4, user="W7", user_profile={"real_name": "Guest"}))))
    assert [(record.speaker, record.role, record.text) for record in result.records] == [
        ("CI", "tool", "Build passed"),
        ("Guest", "user", "Hi"),
    ]
    assert result.skips == ["system notice", "media", "other file", "other file"]
    assert [place.split(", ")[::2] for place in result.errors] == [["garden/2026-03-02.json", "item 4"]]


def test_renaming_a_channel_keeps_the_ids(read, zipped):
    assert read(zipped(export(message("Hi")))).ids == read(zipped(export(message("Hi"), channel="yard"))).ids


def test_without_the_list_of_users_it_says_so(read):
    result = read([message("Hi")])
    assert result.records[0].speaker == "U1"
    assert "users.json" in result.notes[0]
