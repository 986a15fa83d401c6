"""Which folder on this machine each collection of documents comes from."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

import typer

from quoth.errors import for_reason
from quoth_cli.options import Destination


class Source(NamedTuple):
    folder: str
    suffixes: list[str]
    encoding: str


class Collections:
    """Those of one scope of one memory."""

    def __init__(self, destination: Destination, scope: str) -> None:
        digest = hashlib.sha256(json.dumps([destination.name, scope]).encode()).hexdigest()[:16]
        self._file = Path(typer.get_app_dir("quoth"), "collections", f"{digest}.json")
        try:
            listed = json.loads(self._file.read_bytes()) if self._file.exists() else {}
            self.sources = {name: Source(**source) for name, source in listed.items()}
        except (OSError, ValueError, TypeError, AttributeError) as error:
            raise for_reason("LOCAL_FILE", f"cannot read {self._file} ({error}); remove it and add again") from None

    def set(self, name: str, source: Source | None) -> None:
        if source == self.sources.get(name):
            return
        listed = {own: one._asdict() for own, one in {**self.sources, name: source}.items() if one}
        draft = self._file.with_suffix(".new")
        try:
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(json.dumps(listed, indent=2))
            draft.replace(self._file)
        except OSError as error:
            raise for_reason("LOCAL_FILE", f"cannot write {self._file}: {error.strerror}") from None
