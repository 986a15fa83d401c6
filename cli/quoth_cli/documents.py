"""quoth documents."""

import sys
import textwrap
import time
from pathlib import Path
from typing import Annotated

import typer

from quoth.documents import SUFFIXES, Passage, text_files
from quoth.errors import QuothError, invalid
from quoth.memory import Memory
from quoth.scope import Scope
from quoth_cli.collections import Collections, Source
from quoth_cli.options import DEFAULT_SCOPE, AsJson, Destination, ScopeName, group, with_memory
from quoth_cli.output import counted, note, print_json, printable, progress_bar, say, show

app = typer.Typer()
documents = group(app, "documents", "Keep folders of text in sync, and search them.")

_WATCH_SECONDS = 1
_PATTERN = "A path, a collection or folder, the end of a path, or a glob."


@documents.command()
@with_memory(create=True, lazily=True)
def add(
    destination: Destination,
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False)],
    name: Annotated[str | None, typer.Option(help="Of the collection; the folder's own by default.")] = None,
    suffix: Annotated[list[str] | None, typer.Option(help=f"Instead of {' '.join(SUFFIXES)}. May be repeated.")] = None,
    encoding: Annotated[str, typer.Option(help="Of the files, such as utf-16 or cp1252.")] = "utf-8-sig",
    force: Annotated[bool, typer.Option("--force", help="Replace a collection of that name.")] = False,
    scope: ScopeName = DEFAULT_SCOPE,
    as_json: AsJson = False,
) -> None:
    """Store a folder's text files as a collection, and remember where it is."""
    source, known = Source(str(folder.resolve()), suffix or list(SUFFIXES), encoding), Collections(destination, scope)
    name = name or folder.resolve().name
    with destination.open() as memory:
        own, earlier = memory.scope(scope), known.sources.get(name)
        taken = any(one.path.startswith(f"{name}/") for one in own.documents(name))
        if taken and not force and not (earlier and earlier.folder == source.folder):
            raise invalid(f"the collection {name!r} holds another folder; give --name, or --force to replace it")
        clean = _sync(own, name, source, as_json)
    known.set(name, source)
    raise typer.Exit(not clean)


@documents.command()
@with_memory(lazily=True)
def sync(
    destination: Destination,
    name: Annotated[str | None, typer.Argument(help="A collection; by default all that were added here.")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Go on, as files change.")] = False,
    scope: ScopeName = DEFAULT_SCOPE,
    as_json: AsJson = False,
) -> None:
    """Store what has changed in the collections' folders, and erase what has gone."""
    chosen = {own: source for own, source in Collections(destination, scope).sources.items() if name in (None, own)}
    if not chosen:
        raise invalid(f"no {'such ' * bool(name)}folder was added to {scope} from here; use quoth documents add")
    seen: dict[str, object] = {}
    with destination.open() as memory:
        while True:
            clean = [_sync_if_changed(memory.scope(scope), *entry, seen, as_json) for entry in chosen.items()]
            if not watch:
                raise typer.Exit(not all(clean))
            time.sleep(_WATCH_SECONDS)


@documents.command("list")
@with_memory()
def list_(
    memory: Memory,
    pattern: Annotated[str | None, typer.Argument(help=_PATTERN)] = None,
    scope: ScopeName = DEFAULT_SCOPE,
    as_json: AsJson = False,
) -> None:
    """List documents by path."""
    columns = ("path", "title", "lines", "modified_at", "hints")
    show(memory.scope(scope).documents(pattern), columns, as_json, if_none="No documents; see quoth documents add.")


@documents.command()
@with_memory()
def search(
    memory: Memory,
    query: str,
    collection: Annotated[str | None, typer.Option(help="Search only this one.")] = None,
    limit: int = 10,
    scope: ScopeName = DEFAULT_SCOPE,
    as_json: AsJson = False,
) -> None:
    """Find the passages that best match a query."""
    found = memory.scope(scope).search_documents(query, limit, collection=collection)
    for passage in found:
        if as_json:
            print_json(passage)
        else:
            _print_heading(passage)
            say(textwrap.indent(passage.text, "    "))
    if not found:
        note(f"There are no documents {f'in {collection!r} ' * bool(collection)}to search; see quoth documents list.")


@documents.command()
@with_memory()
def get(
    memory: Memory,
    pattern: Annotated[str, typer.Argument(help=_PATTERN)],
    lines: Annotated[str, typer.Option(metavar="FIRST-LAST", help="Such as 12, 12-30, 12- or -30.")] = "-",
    scope: ScopeName = DEFAULT_SCOPE,
    as_json: AsJson = False,
) -> None:
    """Print documents, or some of their lines."""
    first, dash, last = lines.partition("-")
    if not all(end.isdecimal() for end in (first, last) if end):
        raise invalid(f"--lines is {lines!r}; write it like 12, 12-30, 12- or -30")
    found = memory.scope(scope).get_documents(pattern, int(first or 0), int((last if dash else first) or 0))
    for passage in found:
        if as_json:
            print_json(passage)
        elif len(found) > 1:
            _print_heading(passage)
            say(passage.text)
        else:  # Only the text, so that it can be piped.
            for hint in passage.document.hints:
                note(f"Hint: {hint}")
            if passage.last_line < passage.first_line:
                note(f"It has only {counted(passage.document.lines, 'line')}.")
            sys.stdout.write(printable(passage.text) if sys.stdout.isatty() else passage.text)


@documents.command()
@with_memory()
def hint(
    memory: Memory,
    path: Annotated[str, typer.Argument(help="The whole path of a collection, folder or file.")],
    text: Annotated[str, typer.Argument(help="What is there, or how far to trust it. Empty erases the hint.")],
    scope: ScopeName = DEFAULT_SCOPE,
) -> None:
    """Attach a hint to a path. It comes along with the results from there."""
    own, whole = memory.scope(scope), f"{path.removesuffix('/')}/"
    own.set_hint(path, text)
    count = sum(f"{one.path}/".startswith(whole) for one in own.documents(path))
    say(f"The hint applies to {counted(count, 'document')}." if text.strip() else "The hint is erased.")


@documents.command()
@with_memory(lazily=True)
def remove(
    destination: Destination,
    path: Annotated[str, typer.Argument(help="The whole path of a collection, folder or file.")],
    scope: ScopeName = DEFAULT_SCOPE,
) -> None:
    """Erase documents from the memory, and stop syncing a collection. The files themselves stay."""
    with destination.open() as memory:
        say(f"Erased {counted(memory.scope(scope).delete_documents(path), 'document')}.")
    known, (name, _, within) = Collections(destination, scope), path.removesuffix("/").partition("/")
    if not within:
        known.set(name, None)
    elif name in known.sources:
        note(f"The next sync stores again whatever is still in {known.sources[name].folder}.")


def _sync_if_changed(scope: Scope, name: str, source: Source, seen: dict[str, object], as_json: bool) -> bool:
    """`seen` has each folder's state at its last sync, or the error that stopped that, which is said once."""
    try:
        files = text_files(Path(source.folder), source.suffixes)
        state = [(file, status.st_mtime_ns, status.st_size) for file in files for status in [file.stat()]]
        clean = state == seen.get(name) or _sync(scope, name, source, as_json)
    except (QuothError, FileNotFoundError) as error:
        if str(error) != seen.get(name):
            note(f"{name}: {error}")
        seen[name] = str(error)
        return False
    seen[name] = state
    return clean


def _sync(scope: Scope, name: str, source: Source, as_json: bool) -> bool:
    """Whether every file went in."""
    with progress_bar() as bar:
        task = bar.add_task(printable(name), total=None)
        synced = scope.sync_documents(
            source.folder,
            name,
            suffixes=source.suffixes,
            encoding=source.encoding,
            on_progress=lambda done, total: bar.update(task, completed=done, total=total),
        )
    if as_json:
        print_json(synced)
    else:
        for path, error in synced.errors.items():
            note(f"{path}: {error}")
        counts = f"{len(synced.added):,} added, {len(synced.updated):,} updated, {len(synced.removed):,} removed"
        say(f"{name}: {counts}, {synced.unchanged:,} unchanged.")
    return not synced.errors


def _print_heading(passage: Passage) -> None:
    document = passage.document
    say((f"{document.path}:{passage.first_line}-{passage.last_line}", "bold"), f"  {document.title}")
    for text in document.hints:
        say((f"  Hint: {text}", "dim"))
