"""Fixtures that build an import's input and read it."""

import io
import json
import zipfile
from dataclasses import dataclass
from datetime import UTC

import pytest

from quoth import Record
from quoth.importers import Broken, Options, Reading, Skipped


@dataclass
class ImportResult:
    """Everything that a Reading gave."""

    items: list
    notes: list
    formats: dict

    @property
    def records(self):
        return [outcome for _, outcome in self.items if isinstance(outcome, Record)]

    @property
    def texts(self):
        return [record.text for record in self.records]

    @property
    def ids(self):
        return [record.external_id for record in self.records]

    @property
    def skips(self):
        return [outcome.reason for _, outcome in self.items if isinstance(outcome, Skipped)]

    @property
    def errors(self):
        return {str(place): outcome.error for place, outcome in self.items if isinstance(outcome, Broken)}


def _to_bytes(content):
    """Return bytes as they are, text as UTF-8, and a list or a dict as JSON."""
    if isinstance(content, list | dict):
        content = json.dumps(content, indent=2)
    return content.encode() if isinstance(content, str) else content


@pytest.fixture
def read():
    """A function that imports a path, a stream, bytes, text, or a list or a dict as JSON. The zone defaults to UTC."""

    def run(content, name=None, **options):
        source = content
        if isinstance(content, bytes | str | list | dict):
            source = io.BytesIO(_to_bytes(content))
        options.setdefault("timezone", UTC)
        with Reading(source, Options(**options), name) as reading:
            return ImportResult(list(reading), reading.notes, reading.formats)

    return run


@pytest.fixture
def zipped():
    """A function that returns the bytes of a zip archive, given its files' contents by name."""

    def pack(files, method=zipfile.ZIP_DEFLATED):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", method) as archive:
            for name, content in files.items():
                archive.writestr(name, _to_bytes(content))
        return buffer.getvalue()

    return pack


@pytest.fixture
def folder(tmp_path):
    """A function that writes a folder and returns its path, given its files' contents by name."""

    def write(files):
        for name, content in files.items():
            path = tmp_path / "export" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_to_bytes(content))
        return tmp_path / "export"

    return write
