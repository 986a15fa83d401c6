"""Putting, finding, reading and erasing documents, through the same writes and reads as any record."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from quoth_server.documents import parts
from quoth_server.documents.parts import Described, Part
from quoth_server.domain import limits, names, paths, times
from quoth_server.domain.errors import Reason, ServiceError, invalid
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.records import DOCUMENT, HINT, Ack, Filter
from quoth_server.domain.scopes import Scope
from quoth_server.ingest.deletion import Deleter
from quoth_server.ingest.validation import Submission, admit
from quoth_server.ingest.writer import Writer, pending_by_job
from quoth_server.recall.pipeline import Recaller
from quoth_server.recall.request import Request
from quoth_server.store import records, scopes
from quoth_server.store.database import Database

_PAGE_CHARACTERS = 1_000_000
_MOST_PARTS = 2 * limits.DOCUMENT_CHARACTERS // limits.TEXT_CHARACTERS  # All but the last are at least half full.
_SEARCH_BUDGET = 2_500  # For which a recall gathers as many candidates as a search may return.


class NewDocument(NamedTuple):
    path: str
    text: str
    modified_at: str


class Document(NamedTuple):
    path: str
    title: str
    lines: int
    sha256: str
    modified_at: str
    hints: list[str]


class Passage(NamedTuple):
    document: Document
    first_line: int
    last_line: int
    text: str
    score: float = 0


class Library:
    def __init__(self, database: Database, writer: Writer, deleter: Deleter, recaller: Recaller) -> None:
        self._database, self._writer, self._deleter, self._recaller = database, writer, deleter, recaller

    async def put(self, key: Key, scope_name: str, given: Sequence[NewDocument], wait: bool) -> list[str]:
        """Each document's error, if it has one."""
        grant = key.grant(scope_name, Permission.WRITE)
        limits.at_most(limits.DOCUMENTS, len(given), "the message", "documents")
        if len({one.path for one in given}) < len(given):
            raise invalid("two of the documents have the same path")
        made = list(map(_submissions, given))
        good = {one.path: own for one, own in zip(given, made, strict=True) if isinstance(own, list)}
        sent = [part for own in good.values() for part in own]
        acks = await self._writer.write(key, scope_name, sent, replace=True, restore=True)
        if scope := await scopes.find(self._database, grant):  # A document that has shrunk leaves parts behind.
            beyond = [parts.part_id(path, n) for path, own in good.items() for n in range(len(own), _MOST_PARTS)]
            await self._erase(key, scope, (await records.by_external_id(self._database, scope, beyond)).values())
        for group in pending_by_job(acks) if wait else ():
            await self._writer.await_job(key, [acks[place] for place in group])
        failed = {part.source: ack.error for part, ack in zip(sent, acks, strict=True) if ack.error}
        return [own if isinstance(own, str) else failed.get(one.path, "") for one, own in zip(given, made, strict=True)]

    async def page(self, key: Key, scope_name: str, pattern: str, after: str, size: int) -> tuple[list[Document], str]:
        """And the path after which the next page begins, if there is one."""
        if (scope := await scopes.find(self._database, key.grant(scope_name, Permission.READ))) is None:
            return [], ""
        heads = {part.path: (part, head) for part, head in await self._parts(scope) if part.number == 0}
        found = [path for path in paths.matching(pattern, heads) if path > after]
        documents = await self._described(scope, [heads[path] for path in found[:size]])
        return documents, found[size - 1] if found[size:] else ""

    async def get(
        self, key: Key, scope_name: str, pattern: str, first: int, last: int, after: str
    ) -> tuple[list[Passage], str]:
        """Like `page`. Lines count from 1, and 0 leaves an end open."""
        if min(first, last) < 0 or 0 < last < first:
            raise invalid(f"lines {first} to {last} are no range; they count from 1")
        names.required_label(pattern, "the pattern")
        documents, more = await self.page(key, scope_name, pattern, after, limits.DOCUMENTS)
        scope = await scopes.find(self._database, key.grant(scope_name, Permission.READ))
        if scope is None or not (documents or after):
            raise ServiceError(Reason.NOT_FOUND, "no document matches; give a path, the end of one, or a glob")
        passages, size = list[Passage](), 0
        for document in documents:
            if size > _PAGE_CHARACTERS:
                return passages, passages[-1].document.path
            if whole := await self._whole(scope, document):
                passages.append(_lines(*whole, first or 1, last))
                size += len(passages[-1].text)
        return passages, more

    async def search(self, key: Key, scope_name: str, query: str, collection: str, limit: int) -> list[Passage]:
        limits.within(range(1, limits.DOCUMENTS + 1), limit, "the limit")
        tags = (parts.collection_tag(paths.checked(collection, file=False)),) if collection else ()
        if "/" in collection.removesuffix("/"):
            raise invalid("a collection's name has no slash")
        request = Request((scope_name,), query, datetime.now(UTC), _SEARCH_BUDGET, Filter(kinds=(DOCUMENT,), tags=tags))
        quotes = await self._recaller.best(key, request, limit)
        found = [(part, quote) for quote in quotes if (part := Part.of(quote.record))]
        if not found or (scope := await scopes.find(self._database, key.grant(scope_name, Permission.READ))) is None:
            return []
        documents, passages = await self._described(scope, [(part, quote.record) for part, quote in found]), []
        for document, (part, quote) in zip(documents, found, strict=True):
            text = quote.text.strip()
            first = part.first_line + quote.record.text.count("\n", 0, quote.record.text.index(text, quote.start))
            passages.append(Passage(document, first, first + text.count("\n"), text, quote.score))
        return passages

    async def delete(self, key: Key, scope_name: str, given: Sequence[str]) -> int:
        grant = key.grant(scope_name, Permission.DELETE)
        doomed = {paths.checked(path, file=False) for path in names.labels(given, "paths", limits.BATCH)}
        if not doomed:
            raise invalid("give at least one path")
        if (scope := await scopes.find(self._database, grant)) is None:
            return 0
        found = [(part, head) for part, head in await self._parts(scope) if doomed & {*paths.lineage(part.path)}]
        # A file's own hint stays, since an editor may save it by removing it and writing it again.
        folders = doomed - {part.path for part, _ in found}
        within = tuple(f"{paths.hint_id(folder)}/" for folder in folders)
        hints = await records.heads(self._database, scope, HINT)
        hints = [head for head in hints if f"{head.external_id}/".startswith(within)]
        await self._erase(key, scope, [*(head for _, head in found), *hints], always=True)
        return len({part.path for part, _ in found})

    async def set_hint(self, key: Key, scope_name: str, path: str, hint: str) -> None:
        key.grant(scope_name, Permission.WRITE)
        path = paths.checked(path, file=False)
        limits.at_most(limits.VALUE_CHARACTERS, len(hint), "the hint", "characters")
        if not hint.strip():
            await self._deleter.records(key, scope_name, (), [paths.hint_id(path)])
            return
        sent = Submission(hint, source=path, external_id=paths.hint_id(path), kind=HINT)
        [ack] = await self._writer.write(key, scope_name, [sent], replace=True, restore=True)
        if not ack.record_id:
            raise invalid(ack.error or "the hint is only a memory block")

    async def _parts(self, scope: Scope) -> list[tuple[Part, records.Head]]:
        heads = await records.heads(self._database, scope, DOCUMENT)
        return [(part, head) for head in heads if (part := Part.of(head))]

    async def _described(self, scope: Scope, found: Sequence[tuple[Part, Described]]) -> list[Document]:
        wanted = [[paths.hint_id(path) for path in paths.lineage(part.path)] for part, _ in found]
        hints = await records.by_external_id(self._database, scope, list({one for own in wanted for one in own}))
        return [
            _document(part, head, [hints[one].text for one in own if one in hints])
            for (part, head), own in zip(found, wanted, strict=True)
        ]

    async def _whole(self, scope: Scope, listed: Document) -> tuple[Document, str] | None:
        """As it is now, read in one statement. None if it has gone since it was listed."""
        ids = [parts.part_id(listed.path, number) for number in range(_MOST_PARTS)]
        stored = await records.by_external_id(self._database, scope, ids)
        if ids[0] not in stored or not (part := Part.of(stored[ids[0]])):
            return None
        if any(one not in stored for one in ids[: part.parts]):
            raise ServiceError(Reason.NOT_FOUND, "a record that held a part of the document was deleted; put it again")
        return _document(part, stored[ids[0]], listed.hints), "".join(stored[one].text for one in ids[: part.parts])

    async def _erase(self, key: Key, scope: Scope, doomed: Iterable[Described], *, always: bool = False) -> None:
        """`always` finishes an earlier erasure even if nothing is left to erase."""
        ids = [one.record_id for one in doomed]
        for chunk in records.chunks(ids):
            await self._deleter.records(key, scope.name, chunk, ())
        if always and not ids:
            await self._deleter.finish(key.grant(scope.name, Permission.DELETE))


def _submissions(given: NewDocument) -> list[Submission] | str:
    """Or why it cannot be stored whole."""
    try:
        made = parts.submissions(paths.checked(given.path, file=True), given.text, given.modified_at)
    except ServiceError as error:
        return str(error)
    return next((ack.error for ack in map(admit, made) if isinstance(ack, Ack)), made)


def _document(part: Part, head: Described, hints: list[str]) -> Document:
    return Document(part.path, part.title, part.lines, part.sha256, times.text(head.time, head.utc_offset), hints)


def _lines(document: Document, text: str, first: int, last: int) -> Passage:
    last = min(last or document.lines, document.lines)
    lines = text.split("\n")
    ended = first <= last < len(lines)
    return Passage(document, first, max(last, first - 1), "\n".join(lines[first - 1 : last]) + "\n" * ended)
