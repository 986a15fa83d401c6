"""Text files in a scope, and the methods of a Scope that are about them."""

import hashlib
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from quoth._convert.fields import as_list, build_message, encode_time
from quoth._transport.connection import PAGE, Connection
from quoth.errors import QuothError, invalid
from quoth.v1 import document_service_pb2 as pb

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".org")

_CHARACTERS = 2_000_000
_BATCH, _BATCH_CHARACTERS = 100, 1_000_000


@dataclass(slots=True)
class Document:
    path: str
    """It begins with its collection, as in "notes/garden/beds.md"."""
    title: str
    lines: int
    sha256: str
    modified_at: datetime
    hints: list[str]
    """Those of its collection, its folders and itself, in that order."""


@dataclass(slots=True)
class Passage:
    document: Document
    first_line: int
    last_line: int
    """Included. Lines count from 1."""
    text: str
    score: float


@dataclass(slots=True)
class Synced:
    """The paths that a sync changed."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    unchanged: int = 0
    errors: dict[str, str] = field(default_factory=dict)
    """Why each of these files was not stored or indexed. One that cannot be read keeps its earlier text."""


class Documents:
    name: str
    _connection: Connection

    def sync_documents(
        self,
        folder: str | os.PathLike[str],
        collection: str | None = None,
        *,
        suffixes: Sequence[str] = SUFFIXES,
        encoding: str = "utf-8-sig",
        wait: bool = True,
        on_progress: Callable[[int, int], object] | None = None,
    ) -> Synced:
        """Make a collection, by default named after the folder, hold its text files and no others.

        `on_progress` is given how many files are done, and how many there are.
        """
        root = Path(folder).expanduser().resolve()
        if "/" in (collection := collection or root.name) or not collection.strip():
            raise invalid(f"{collection!r} cannot name a collection; give a name without a slash")
        files = {f"{collection}/{file.relative_to(root).as_posix()}": file for file in text_files(root, suffixes)}
        stored = {one.path: one.sha256 for one in self.documents(collection) if one.path.startswith(f"{collection}/")}
        synced, batch = Synced(removed=sorted(stored.keys() - files.keys())), list[pb.NewDocument]()
        self.delete_documents(synced.removed)  # First, since a file's path may now be a folder's.
        for done, (path, file) in enumerate(files.items(), 1):
            try:
                new = _read(path, file, encoding)
            except QuothError as error:
                synced.errors[path] = str(error)
            else:
                if not new.text.strip():
                    synced.removed += [path] if path in stored and self.delete_documents(path) else []
                elif hashlib.sha256(new.text.encode()).hexdigest() == stored.get(path):
                    synced.unchanged += 1
                else:
                    batch.append(new)
            if len(batch) == _BATCH or done == len(files) or sum(len(new.text) for new in batch) > _BATCH_CHARACTERS:
                for new, refusal in zip(batch, self._put(batch, wait) if batch else (), strict=True):
                    if refusal:
                        synced.errors[new.path] = refusal
                    else:
                        (synced.updated if new.path in stored else synced.added).append(new.path)
                batch.clear()
                if on_progress:
                    on_progress(done, len(files))
        return synced

    def put_document(self, path: str, text: str, *, modified_at: datetime | None = None, wait: bool = True) -> None:
        """Store one text at a path such as "notes/garden.md", in place of any that is there."""
        new = build_message(pb.NewDocument, path=path, text=text, modified_at=encode_time(modified_at, "modified_at"))
        if refusal := self._put([new], wait)[0]:
            raise invalid(refusal)

    def documents(self, pattern: str | None = None) -> Generator[Document]:
        """By path. A pattern is a path, a collection or folder, the end of a path, or a glob."""
        request = build_message(pb.ListDocumentsRequest, scope=self.name, pattern=pattern, page_size=PAGE)
        method = self._connection.documents.ListDocuments
        return self._connection.pages(method, request, lambda page: map(_document, page.documents))

    def get_documents(self, pattern: str, first_line: int | None = None, last_line: int | None = None) -> list[Passage]:
        """The text, or some lines, of each document that a pattern names. Raises NotFoundError if there is none."""
        lines = {"first_line": first_line, "last_line": last_line}
        request = build_message(pb.GetDocumentsRequest, scope=self.name, pattern=pattern, **lines)
        method = self._connection.documents.GetDocuments
        return list(self._connection.pages(method, request, lambda page: map(_passage, page.passages)))

    def search_documents(self, query: str, limit: int = 10, *, collection: str | None = None) -> list[Passage]:
        """Best first."""
        request = build_message(
            pb.SearchDocumentsRequest, scope=self.name, query=query, limit=limit, collection=collection
        )
        return list(map(_passage, self._connection.call(self._connection.documents.SearchDocuments, request).passages))

    def delete_documents(self, paths: Iterable[str]) -> int:
        """Erase documents, folders or collections by their whole paths, and return how many documents there were."""
        paths, method = as_list(paths), self._connection.documents.DeleteDocuments
        requests = (
            build_message(pb.DeleteDocumentsRequest, scope=self.name, paths=paths[start : start + PAGE])
            for start in range(0, len(paths), PAGE)
        )
        return sum(self._connection.call(method, request).deleted for request in requests)

    def set_hint(self, path: str, hint: str | None) -> None:
        """Attach a hint to a collection, folder or file, to come along with its results. None erases it."""
        request = build_message(pb.SetHintRequest, scope=self.name, path=path, hint=hint)
        self._connection.call(self._connection.documents.SetHint, request)

    def _put(self, batch: Sequence[pb.NewDocument], wait: bool) -> Sequence[str]:
        request = build_message(pb.PutDocumentsRequest, scope=self.name, documents=batch, wait_for_index=wait)
        return list(self._connection.call_within(None, self._connection.documents.PutDocuments, request).errors)


def text_files(root: Path, suffixes: Sequence[str] = SUFFIXES) -> Iterator[Path]:
    """Hidden ones and node_modules are left out. A folder that cannot be read raises, or its files would seem gone."""

    def unreadable(error: OSError) -> None:
        raise invalid(f"cannot read the folder {error.filename}: {error.strerror}")

    endings = tuple(f".{suffix.lower().lstrip('.')}" for suffix in as_list(suffixes))
    for folder, inner, files in os.walk(root, onerror=unreadable):
        inner[:] = sorted(name for name in inner if name[0] != "." and name != "node_modules")
        found = (Path(folder, name) for name in sorted(files) if name[0] != "." and name.lower().endswith(endings))
        yield from filter(Path.is_file, found)


def _read(path: str, file: Path, encoding: str) -> pb.NewDocument:
    try:
        with file.open(encoding=encoding) as opened:
            modified = datetime.fromtimestamp(os.fstat(opened.fileno()).st_mtime, UTC).astimezone()
            text = opened.read(_CHARACTERS + 1)
    except OSError as error:
        raise invalid(f"it cannot be read: {error.strerror}") from None
    except LookupError:
        raise invalid(f"{encoding!r} is not an encoding; give one such as utf-8, utf-16 or cp1252") from None
    except UnicodeError:
        raise invalid(f"it is not in {encoding.removesuffix('-sig')}; save it so, or give another encoding") from None
    if len(text) > _CHARACTERS:
        raise invalid(f"it is past the limit of {_CHARACTERS:,} characters")
    return build_message(pb.NewDocument, path=path, text=text, modified_at=modified.isoformat())


def _document(m: Any) -> Document:
    return Document(m.path, m.title, m.lines, m.sha256, datetime.fromisoformat(m.modified_at), m.hints[:])


def _passage(m: Any) -> Passage:
    return Passage(_document(m.document), m.first_line, m.last_line, m.text, m.score)
