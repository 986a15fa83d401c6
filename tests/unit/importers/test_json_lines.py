"""Importing JSON Lines that have a record's own field names."""

import io
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from quoth.importers import Options
from quoth.importers.format_interface import ImportContext
from quoth.importers.formats import json_lines
from quoth.importers.input_files import InputFile

CLEAN = '{"text": "Olá", "session": "7", "time": "2026-03-02T09:00:00+00:00"}\n{"text": "two"}\n'


def read_lines(content, zone=UTC):
    """Return the Record or the Broken for each line, read as from a pipe, where the format is already known."""
    data = content.encode(errors="surrogateescape")
    file = InputFile("lines.jsonl", size=None, encoding="utf-8", open_binary=lambda: io.BytesIO(data))
    context = ImportContext(Options(zone), file.name)
    return [outcome for _, outcome in json_lines.read_stream(file, context)]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\n  " + CLEAN.replace("\n", " \n\n").rstrip(),
        CLEAN.replace('"text"', '"Text "'),
        CLEAN.replace('"7"', "7"),
        CLEAN.replace("T09:00:00+00:00", " 09:00z"),
        CLEAN.replace("á", "\\u00e1"),
        CLEAN.replace('"two"', '"two", "speaker": null, "time": "", "record_id": "r"'),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content):
    assert read_lines(content) == read_lines(CLEAN)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "cut off', "not one JSON object"),
        ('[{"text": "a"}]', "no enclosing array"),
        ('{"text": "a", "external_id": []}', "external_id must be a string"),
        ('{"content": "a"}', 'no string in "text"; the line has content'),
        ('{"text": "a", "time": "03/04/2026"}', "ISO 8601"),
        ('{"text": "a", "time": 1772442000}', "ISO 8601"),
        ('{"text": "caf\udce9"}', "--encoding"),
        ('{"a":' * 100_000, "nested"),
        ('{"text": "a", "importance": true}', "number from 0 to 1"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_bad_line_gives_its_cause_and_the_next_is_read(line, cause):
    broken, record = read_lines(f'{line}\n{{"text": "next"}}')
    assert cause in broken.error
    assert record.text == "next"


def test_alike_lines_get_different_ids_that_a_longer_file_repeats():
    line = '{"text": "ok"}\n'
    ids = [record.external_id for record in read_lines(line * 3)]
    assert len(set(ids)) == 3
    assert [record.external_id for record in read_lines(line * 2)] == ids[:2]


def test_the_zone_applies_only_without_an_offset_and_does_not_change_the_id():
    content = '{"text": "a", "time": "2026-07-01T12:00"}\n{"text": "b", "time": "2026-07-01T12:00Z"}'
    local, fixed = read_lines(content, ZoneInfo("Asia/Tokyo"))
    assert (local.time, fixed.time) == (datetime(2026, 7, 1, 3, tzinfo=UTC), datetime(2026, 7, 1, 12, tzinfo=UTC))
    assert local.external_id == read_lines(content)[0].external_id


def test_an_unknown_field_is_kept_in_metadata():
    assert read_lines('{"text": "a", "mood": "calm", "metadata": {"n": 1}}')[0].metadata == {"n": 1, "mood": "calm"}
