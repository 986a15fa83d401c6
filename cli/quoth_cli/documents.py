"""`quoth documents`: keep folders of text files in sync with a scope, and search and read them.

A folder's files are stored as a collection. The server does not know where they came from, so this machine notes each
collection's folder in a file of its own, for `quoth documents sync` to read.
"""

import hashlib
import json
import sys
import textwrap
import time
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from quoth.documents import DEFAULT_SUFFIXES, Passage, find_text_files
from quoth.errors import QuothError, for_reason, invalid
from quoth.memory import Memory
from quoth.scope import Scope
from quoth_cli.destination import Destination, with_destination, with_memory
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName, add_command_group
from quoth_cli.output import (
    escape_controls,
    format_count,
    print_items,
    print_json,
    print_line,
    print_note,
    show_progress,
)

_WATCH_INTERVAL_SECONDS = 1
_PATTERN_HELP = "A path, a collection or folder, the end of a path, or a glob."

WholePath = Annotated[str, typer.Argument(help="The whole path of a collection, folder or file.")]

_FolderState = list[tuple[Path, int, int]]
"""Each text file of a folder, with its modification time in nanoseconds and its size."""

app = typer.Typer()
documents_group = add_command_group(app, "documents", "Keep folders of text in sync, and search them.")


class _CollectionSource(NamedTuple):
    """Where a collection's files are on this machine, and how to read them. The fields are keys of a file on disk."""

    folder: str
    suffixes: list[str]
    encoding: str


class _CollectionRegistry:
    """The file in which this machine notes the source of each collection, for one scope of one memory."""

    def __init__(self, destination: Destination, scope: str) -> None:
        digest = hashlib.sha256(json.dumps([destination.name, scope]).encode()).hexdigest()[:16]
        self._file = Path(typer.get_app_dir("quoth"), "collections", f"{digest}.json")
        self.sources = self._read()
        """By the collection's name, as the file had them when this was made."""

    def save_source(self, name: str, source: _CollectionSource | None) -> None:
        """Write a collection's source to the file, or with None remove it from there."""
        if source == self.sources.get(name):
            return
        sources = dict(self.sources)
        if source is None:
            del sources[name]
        else:
            sources[name] = source
        self._write(sources)

    def _read(self) -> dict[str, _CollectionSource]:
        try:
            entries = json.loads(self._file.read_bytes()) if self._file.exists() else {}
            return {name: _CollectionSource(**fields) for name, fields in entries.items()}
        except (OSError, ValueError, TypeError, AttributeError) as error:
            raise for_reason("LOCAL_FILE", f"cannot read {self._file} ({error}); remove it and add again") from None

    def _write(self, sources: dict[str, _CollectionSource]) -> None:
        entries = {name: source._asdict() for name, source in sources.items()}
        draft = self._file.with_suffix(".new")
        try:
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(json.dumps(entries, indent=2))
            draft.replace(self._file)
        except OSError as error:
            raise for_reason("LOCAL_FILE", f"cannot write {self._file}: {error.strerror}") from None


@documents_group.command("add")
@with_destination(create=True)
def add_collection(
    destination: Destination,
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False)],
    name: Annotated[str | None, typer.Option(help="The collection's name; the folder's by default.")] = None,
    suffix: Annotated[
        list[str] | None, typer.Option(help=f"Instead of {' '.join(DEFAULT_SUFFIXES)}. May be repeated.")
    ] = None,
    encoding: Annotated[str, typer.Option(help="Of the files, such as utf-16 or cp1252.")] = "utf-8-sig",
    force: Annotated[bool, typer.Option("--force", help="Replace a collection of that name.")] = False,
    scope: ScopeName = DEFAULT_SCOPE,
    as_json: AsJson = False,
) -> None:
    """Store a folder's text files as a collection, and remember where it is."""
    folder = folder.resolve()
    name = name or folder.name
    source = _CollectionSource(str(folder), suffix or list(DEFAULT_SUFFIXES), encoding)
    registry = _CollectionRegistry(destination, scope)
    earlier_source = registry.sources.get(name)
    is_same_folder = earlier_source is not None and earlier_source.folder == source.folder

    with destination.open() as memory:
        memory_scope = memory.scope(scope)
        name_is_taken = any(document.path.startswith(f"{name}/") for document in memory_scope.documents(name))
        if name_is_taken and not (force or is_same_folder):
            raise invalid(f"the collection {name!r} holds another folder; give --name, or --force to replace it")
        succeeded = _sync_collection(memory_scope, name, source, as_json)

    registry.save_source(name, source)
    raise typer.Exit(0 if succeeded else 1)


@documents_group.command("sync")
@with_destination()
def sync_collections(
    destination: Destination,
    name: Annotated[str | None, typer.Argument(help="A collection; by default all that were added here.")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Go on, as files change.")] = False,
    scope: ScopeName = DEFAULT_SCOPE,
    as_json: AsJson = False,
) -> None:
    """Store what has changed in the collections' folders, and erase what has gone."""
    sources = _CollectionRegistry(destination, scope).sources
    if name is not None:
        sources = {name: sources[name]} if name in sources else {}
    if not sources:
        missing = "no such folder" if name else "no folder"
        raise invalid(f"{missing} was added to {scope} from here; use quoth documents add")

    with destination.open() as memory:
        syncer = _Syncer(memory.scope(scope), as_json)
        while True:
            succeeded = [syncer.sync_if_changed(collection, source) for collection, source in sources.items()]
            if not watch:
                raise typer.Exit(0 if all(succeeded) else 1)
            time.sleep(_WATCH_INTERVAL_SECONDS)


@documents_group.command("list")
@with_memory()
def list_documents(
    memory: Memory,
    pattern: Annotated[str | None, typer.Argument(help=_PATTERN_HELP)] = None,
    scope: ScopeName = DEFAULT_SCOPE,
    as_json: AsJson = False,
) -> None:
    """List documents by path."""
    documents = memory.scope(scope).documents(pattern)
    columns = ("path", "title", "lines", "modified_at", "hints")
    print_items(documents, columns, as_json, if_empty="No documents; see quoth documents add.")


@documents_group.command("search")
@with_memory()
def search_documents(
    memory: Memory,
    query: str,
    collection: Annotated[str | None, typer.Option(help="Search only this one.")] = None,
    limit: int = 10,
    scope: ScopeName = DEFAULT_SCOPE,
    as_json: AsJson = False,
) -> None:
    """Find the passages that best match a query."""
    passages = memory.scope(scope).search_documents(query, limit, collection=collection)
    for passage in passages:
        if as_json:
            print_json(passage)
        else:
            _print_passage_heading(passage)
            print_line(textwrap.indent(passage.text, "    "))

    if not passages:
        missing = f"documents in {collection!r}" if collection else "documents"
        print_note(f"There are no {missing} to search; see quoth documents list.")


@documents_group.command("get")
@with_memory()
def get_documents(
    memory: Memory,
    pattern: Annotated[str, typer.Argument(help=_PATTERN_HELP)],
    lines: Annotated[str, typer.Option(metavar="FIRST-LAST", help="Such as 12, 12-30, 12- or -30.")] = "-",
    scope: ScopeName = DEFAULT_SCOPE,
    as_json: AsJson = False,
) -> None:
    """Print documents, or some of their lines."""
    first_line, last_line = _parse_line_range(lines)
    passages = memory.scope(scope).get_documents(pattern, first_line, last_line)
    for passage in passages:
        if as_json:
            print_json(passage)
        elif len(passages) > 1:
            _print_passage_heading(passage)
            print_line(passage.text)
        else:
            _print_bare_text(passage)


@documents_group.command("hint")
@with_memory()
def set_hint(
    memory: Memory,
    path: WholePath,
    text: Annotated[str, typer.Argument(help="What is there, or how far to trust it. Empty erases the hint.")],
    scope: ScopeName = DEFAULT_SCOPE,
) -> None:
    """Attach a hint to a path. It comes along with the results from there."""
    memory_scope = memory.scope(scope)
    memory_scope.set_hint(path, text)

    # As a pattern, the path also matches other paths that end in it, and the hint does not apply to those.
    prefix = f"{path.removesuffix('/')}/"
    document_count = sum(f"{document.path}/".startswith(prefix) for document in memory_scope.documents(path))
    if text.strip():
        print_line(f"The hint applies to {format_count(document_count, 'document')}.")
    else:
        print_line("The hint is erased.")


@documents_group.command("remove")
@with_destination()
def remove_documents(destination: Destination, path: WholePath, scope: ScopeName = DEFAULT_SCOPE) -> None:
    """Erase documents from the memory, and stop syncing a collection. The files themselves stay."""
    with destination.open() as memory:
        deleted_count = memory.scope(scope).delete_documents(path)
        print_line(f"Erased {format_count(deleted_count, 'document')}.")

    registry = _CollectionRegistry(destination, scope)
    collection, _, path_in_collection = path.removesuffix("/").partition("/")
    if not path_in_collection:
        registry.save_source(collection, None)
    elif collection in registry.sources:
        print_note(f"The next sync stores again whatever is still in {registry.sources[collection].folder}.")


class _Syncer:
    """Syncs collections over and over, as --watch does, without repeating work or errors."""

    def __init__(self, scope: Scope, as_json: bool) -> None:
        self._scope = scope
        self._as_json = as_json
        self._last_attempts: dict[str, _FolderState | str] = {}
        """For each collection, its folder's state at the last sync, or the error that stopped that sync."""

    def sync_if_changed(self, name: str, source: _CollectionSource) -> bool:
        """Sync a collection unless its files are as they were last time. Return False if anything failed."""
        last_attempt = self._last_attempts.get(name)
        try:
            state = _read_folder_state(source)
            if state == last_attempt:
                return True
            succeeded = _sync_collection(self._scope, name, source, self._as_json)
        except (QuothError, FileNotFoundError) as error:
            if str(error) != last_attempt:
                print_note(f"{name}: {error}")
            self._last_attempts[name] = str(error)
            return False

        self._last_attempts[name] = state
        return succeeded


def _read_folder_state(source: _CollectionSource) -> _FolderState:
    state = []
    for file in find_text_files(Path(source.folder), source.suffixes):
        status = file.stat()
        state.append((file, status.st_mtime_ns, status.st_size))
    return state


def _sync_collection(scope: Scope, name: str, source: _CollectionSource, as_json: bool) -> bool:
    """Sync one collection and print what changed. Return whether every file was stored."""
    with show_progress(escape_controls(name)) as on_progress:
        result = scope.sync_documents(
            source.folder, name, suffixes=source.suffixes, encoding=source.encoding, on_progress=on_progress
        )

    if as_json:
        print_json(result)
    else:
        for path, error in result.errors.items():
            print_note(f"{path}: {error}")
        changes = f"{len(result.added):,} added, {len(result.updated):,} updated, {len(result.removed):,} removed"
        print_line(f"{name}: {changes}, {result.unchanged:,} unchanged.")
    return not result.errors


def _parse_line_range(text: str) -> tuple[int, int]:
    """Parse the value of --lines into a first and a last line. An end that is left open is 0."""
    first, dash, last = text.partition("-")
    if not dash:
        last = first
    if not all(end.isdecimal() for end in (first, last) if end):
        raise invalid(f"--lines is {text!r}; write it like 12, 12-30, 12- or -30")
    return int(first or 0), int(last or 0)


def _print_passage_heading(passage: Passage) -> None:
    document = passage.document
    print_line((f"{document.path}:{passage.first_line}-{passage.last_line}", "bold"), f"  {document.title}")
    for hint in document.hints:
        print_line((f"  Hint: {hint}", "dim"))


def _print_bare_text(passage: Passage) -> None:
    """Write a passage's text and nothing else to standard output, so that it can be piped."""
    for hint in passage.document.hints:
        print_note(f"Hint: {hint}")
    if passage.last_line < passage.first_line:
        print_note(f"It has only {format_count(passage.document.lines, 'line')}.")
    sys.stdout.write(escape_controls(passage.text) if sys.stdout.isatty() else passage.text)
