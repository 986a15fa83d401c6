"""The release's files hold one of everything, and the comparison with them notices a loss."""

import contextlib
import gzip
import json
import re
import sqlite3

import pytest

from released.reading import find_differences


def count_rows(file):
    with contextlib.closing(sqlite3.connect(file)) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {table: database.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables}


def test_no_table_is_empty(release, unpack):
    files = [file for name in ("data", "profile", "app") for file in unpack(name).rglob("*.db")]
    files.append(release / "outbox.db")
    assert len(files) == 13

    empty = {(file.name, table) for file in files for table, count in count_rows(file).items() if not count}
    assert empty == {("outbox.db", "obstacles")}  # A profile's outbox has met none. The one that stands alone has.
    assert count_rows(release / "outbox.db")["obstacles"]


def test_the_postgresql_dump_fills_every_table(release, unpack):
    dump = gzip.decompress((release / "postgresql.sql.gz").read_bytes()).decode()
    filled = set(re.findall(r"^INSERT INTO public\.(\w+)", dump, re.MULTILINE))
    assert filled == count_rows(unpack("data") / "quoth.db").keys() - {"sqlite_sequence"}
    assert "INSERT INTO public.alembic_version VALUES ('0006');" in dump


def test_there_is_one_of_each_kind(release, expected):
    _header, *lines = map(json.loads, (release / "export.jsonl").read_text("utf-8").splitlines())
    assert {line["type"] for line in lines} == {"settings", "speaker", "record", "claim", "tombstones", "end"}

    claims = [line for line in lines if line["type"] == "claim"]
    claims += [claim for line in lines for claim in line.get("claims", ())]
    assert {claim["origin"] for claim in claims} == {"caller", "rule", "model"}
    assert {claim["action"] for claim in claims} == set("state deny retract confirm end resolve archive reopen".split())

    tenant = expected["database"]["default"]
    assert {job["state"] for job in tenant["jobs"]} == {"queued", "succeeded", "failed", "cancelled"}
    assert {delivery["state"] for log in tenant["deliveries"] for delivery in log} == {"pending", "delivered"}
    assert {summary["author"] for summary in tenant["scopes"][0]["summaries"]} == {"scripted", None}

    actions = {entry["action"] for entry in expected["outbox"]["pending"]}
    assert actions == {"record", "delete", "delete_by_record_id", "name", "merge", "owner", "correct"}


@pytest.mark.parametrize(
    ("current", "differs"),
    [
        ([{"text": "a", "pinned": True}, {"text": "b"}], False),
        ([{"text": "a", "pinned": True, "new": {"text": 1}}, {"text": "b"}], False),
        ([{"text": "a"}, {"text": "b"}], True),
        ([{"text": "a", "pinned": 1}, {"text": "b"}], True),
        ([{"text": "a", "pinned": True}, {"text": "b", "pinned": True}], True),
        ([{"text": "a", "pinned": True}], True),
        ([{"text": "a", "pinned": True}, {"text": "b"}, {}], True),
    ],
    ids=["same", "new field", "lost field", "changed value", "old field set", "lost item", "added item"],
)
def test_the_comparison_tolerates_only_new_fields(current, differs):
    assert bool(find_differences([{"text": "a", "pinned": True}, {"text": "b"}], current)) == differs
