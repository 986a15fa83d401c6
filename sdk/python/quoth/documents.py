"""The types about documents, which are text files kept in a scope, and the search for such files in a folder."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from quoth.errors import invalid

DEFAULT_SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".org")
"""The endings of the files that count as documents by default."""


@dataclass(slots=True)
class Document:
    """A stored text file, without its text."""

    path: str
    """Its path, which begins with its collection, as in "notes/garden/beds.md"."""
    title: str
    """Its title, from its front matter or its first heading, or else its file name."""
    lines: int
    """How many lines it has."""
    sha256: str
    """The hexadecimal hash of its text in UTF-8."""
    modified_at: datetime
    """When the file was last modified, or else when it arrived."""
    hints: list[str]
    """The hints on its collection, its folders and itself, in that order. See `Scope.set_hint`."""


@dataclass(slots=True)
class Passage:
    """A part of a document's text, or all of it."""

    document: Document
    """The document that it is from."""
    first_line: int
    """The number of its first line, counting from 1."""
    last_line: int
    """The number of its last line, which is included."""
    text: str
    """The text, verbatim. From a search, it may begin or end within a line."""
    score: float
    """How well it matches a search. Higher is better."""


@dataclass(slots=True)
class Synced:
    """The result of `Scope.sync_documents`."""

    added: list[str] = field(default_factory=list)
    """The paths of the documents that are new."""
    updated: list[str] = field(default_factory=list)
    """The paths of the documents whose text changed."""
    removed: list[str] = field(default_factory=list)
    """The paths of the documents that were erased, because their files are gone or blank."""
    unchanged: int = 0
    """How many documents already had their files' text."""
    errors: dict[str, str] = field(default_factory=dict)
    """Why files were not stored or not indexed, by path. A file that cannot be read keeps its earlier text."""


def find_text_files(root: Path, suffixes: Sequence[str] = DEFAULT_SUFFIXES) -> Iterator[Path]:
    """Yield the files under `root` that end in one of `suffixes`, leaving out node_modules and all that is hidden.

    A link is left out too if it leads out of the folder or to something hidden.

    Raises InvalidRequestError for a folder that cannot be read. Skipping it would make a sync erase its documents.
    """

    def raise_unreadable(error: OSError) -> None:
        raise invalid(f"cannot read the folder {error.filename}: {error.strerror}")

    endings = tuple(f".{suffix.lower().lstrip('.')}" for suffix in suffixes)
    for folder, subfolders, names in os.walk(root, onerror=raise_unreadable):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith(".") and name != "node_modules")
        for name in sorted(names):
            if name.startswith(".") or not name.lower().endswith(endings):
                continue
            file = Path(folder, name)
            if file.is_file() and not (file.is_symlink() and _leads_out(file, root)):
                yield file


def _leads_out(link: Path, root: Path) -> bool:
    """Return whether a link's target is outside a folder, or is hidden within it."""
    parts = Path(os.path.relpath(link.resolve(), root.resolve())).parts
    return any(part.startswith(".") for part in parts)  # That of ".." too.
