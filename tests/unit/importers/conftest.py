import io
import json
import zipfile
from dataclasses import dataclass
from datetime import UTC

import pytest

from quoth import Record
from quoth.importers import Broken, Options, Reading, Skipped


@dataclass
class Read:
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


def _encoded(content):
    text = json.dumps(content, indent=2) if isinstance(content, list | dict) else content
    return text.encode() if isinstance(text, str) else text


@pytest.fixture
def read():
    """Reads a path, a stream, bytes, text, or a value written as JSON."""

    def run(content, name=None, **options):
        source = io.BytesIO(data) if isinstance(data := _encoded(content), bytes) else data
        with Reading(source, Options(**{"timezone": UTC, **options}), name) as reading:
            return Read(list(reading), reading.notes, reading.formats)

    return run


@pytest.fixture
def zipped():
    def pack(files, method=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
            for name, content in files.items():
                archive.writestr(name, _encoded(content))
        return buffer.getvalue()

    return pack


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for name, content in files.items():
            (path := tmp_path / "export" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_encoded(content))
        return tmp_path / "export"

    return write
