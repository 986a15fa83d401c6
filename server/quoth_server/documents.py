"""A document as records. Most are one; a longer one is cut into parts, and each part describes the whole.

Putting, finding, reading and erasing documents, through the same writes and reads as any record.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from quoth import memory_block
from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.errors import Reason, ServiceError, invalid
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.records import DOCUMENT, HINT, Ack, Filter, StoredRecord
from quoth_server.domain.scopes import Scope
from quoth_server.recall.pipeline import RecallPipeline
from quoth_server.recall.types import RecallRequest
from quoth_server.records.delete import RecordDeleter
from quoth_server.records.validate import Submission, admit
from quoth_server.records.write import RecordWriter, pending_by_job
from quoth_server.store import records, scopes
from quoth_server.store.database import Database
from quoth_server.store.records import Head

Described = Head | StoredRecord

_FRONT_MATTER = re.compile(r"---\r?\n(.*?)\n---", re.DOTALL)
_TITLE = re.compile(r"^title:(.*)", re.MULTILINE)
_HEADING = re.compile(r"^(?:#{1,6}[ \t](.*)|(\S.*)\n={3,}\r?$|```|~~~)", re.MULTILINE)
_TITLE_CHARACTERS, _TITLE_REACH = 200, 4_000


class DocumentPart(BaseModel):
    """A part's metadata."""

    path: str
    title: str
    sha256: str
    lines: int
    parts: int
    number: int
    first_line: int

    @classmethod
    def of(cls, record: Described) -> "DocumentPart | None":
        """None for a record that only calls itself a document."""
        try:
            part = cls.model_validate_json(record.metadata_json)
        except ValidationError:
            return None
        return part if record.external_id == part_id(part.path, part.number) else None


def part_id(path: str, number: int) -> str:
    return f"{DOCUMENT}:{number}:{path}"


def collection_tag(collection: str) -> str:
    return f"collection:{collection}"


def submissions(path: str, text: str, modified_at: str) -> list[Submission]:
    limits.at_most(limits.DOCUMENT_CHARACTERS, len(text), "the document", "characters")
    digest, text = hashlib.sha256(text.encode()).hexdigest(), memory_block.blank_blocks(text)
    if not text.strip():
        raise invalid("the document is empty")
    pieces, lines = list(_cut(text)), text.count("\n") + (not text.endswith("\n"))
    part = DocumentPart(
        path=path, title=title(path, text), sha256=digest, lines=lines, parts=len(pieces), number=0, first_line=1
    )
    shared = Submission("", session=path, source=path, time=modified_at, kind=DOCUMENT)
    tags, made = [collection_tag(path.partition("/")[0])], []
    for piece in pieces:
        own_id = part_id(path, part.number)
        made.append(shared._replace(text=piece, external_id=own_id, tags=tags, metadata_json=part.model_dump_json()))
        part.number, part.first_line = part.number + 1, part.first_line + piece.count("\n")
    return made


def title(path: str, text: str) -> str:
    """A heading after the first block of code is too far down to be one."""
    front = _FRONT_MATTER.match(text, 0, _TITLE_REACH)
    found = (front and _TITLE.search(front[1])) or _HEADING.search(text, front.end() if front else 0, _TITLE_REACH)
    words = "".join(filter(None, found.groups())).split() if found else []
    given = " ".join(word for word in words if word.strip("#"))
    unquoted = given[1:-1] if given[:1] in "\"'" and given[:1] == given[-1:] else given
    return unquoted[:_TITLE_CHARACTERS] or PurePosixPath(path).stem


def _cut(text: str) -> Iterator[str]:
    """At the ends of lines where it can. The last piece is never only white space, which no record may be."""
    start, most = 0, limits.TEXT_CHARACTERS
    while len(text) - start > most:
        end = text.rfind("\n", start + most // 2, min(start + most, len(text.rstrip()))) + 1 or start + most * 3 // 4
        yield text[start:end]
        start = end
    yield text[start:]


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


class DocumentPassage(NamedTuple):
    document: Document
    first_line: int
    last_line: int
    text: str
    score: float = 0


class DocumentStore:
    def __init__(
        self, database: Database, writer: RecordWriter, deleter: RecordDeleter, recaller: RecallPipeline
    ) -> None:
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
            beyond = [part_id(path, n) for path, own in good.items() for n in range(len(own), _MOST_PARTS)]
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
        found = [path for path in identifiers.matching(pattern, heads) if path > after]
        documents = await self._described(scope, [heads[path] for path in found[:size]])
        return documents, found[size - 1] if found[size:] else ""

    async def get(
        self, key: Key, scope_name: str, pattern: str, first: int, last: int, after: str
    ) -> tuple[list[DocumentPassage], str]:
        """Like `page`. Lines count from 1, and 0 leaves an end open."""
        if min(first, last) < 0 or 0 < last < first:
            raise invalid(f"lines {first} to {last} are no range; they count from 1")
        identifiers.required_label(pattern, "the pattern")
        documents, more = await self.page(key, scope_name, pattern, after, limits.DOCUMENTS)
        scope = await scopes.find(self._database, key.grant(scope_name, Permission.READ))
        if scope is None or not (documents or after):
            raise ServiceError(Reason.NOT_FOUND, "no document matches; give a path, the end of one, or a glob")
        passages, size = list[DocumentPassage](), 0
        for document in documents:
            if size > _PAGE_CHARACTERS:
                return passages, passages[-1].document.path
            if whole := await self._whole(scope, document):
                passages.append(_lines(*whole, first or 1, last))
                size += len(passages[-1].text)
        return passages, more

    async def search(self, key: Key, scope_name: str, query: str, collection: str, limit: int) -> list[DocumentPassage]:
        limits.within(range(1, limits.DOCUMENTS + 1), limit, "the limit")
        tags = (collection_tag(identifiers.checked(collection, file=False)),) if collection else ()
        if "/" in collection.removesuffix("/"):
            raise invalid("a collection's name has no slash")
        request = RecallRequest(
            (scope_name,), query, datetime.now(UTC), _SEARCH_BUDGET, Filter(kinds=(DOCUMENT,), tags=tags)
        )
        quotes = await self._recaller.best(key, request, limit)
        found = [(part, quote) for quote in quotes if (part := DocumentPart.of(quote.record))]
        if not found or (scope := await scopes.find(self._database, key.grant(scope_name, Permission.READ))) is None:
            return []
        documents, passages = await self._described(scope, [(part, quote.record) for part, quote in found]), []
        for document, (part, quote) in zip(documents, found, strict=True):
            text = quote.text.strip()
            first = part.first_line + quote.record.text.count("\n", 0, quote.record.text.index(text, quote.start))
            passages.append(DocumentPassage(document, first, first + text.count("\n"), text, quote.score))
        return passages

    async def delete(self, key: Key, scope_name: str, given: Sequence[str]) -> int:
        grant = key.grant(scope_name, Permission.DELETE)
        doomed = {identifiers.checked(path, file=False) for path in identifiers.labels(given, "paths", limits.BATCH)}
        if not doomed:
            raise invalid("give at least one path")
        if (scope := await scopes.find(self._database, grant)) is None:
            return 0
        found = [(part, head) for part, head in await self._parts(scope) if doomed & {*identifiers.lineage(part.path)}]
        # A file's own hint stays, since an editor may save it by removing it and writing it again.
        folders = doomed - {part.path for part, _ in found}
        within = tuple(f"{identifiers.hint_id(folder)}/" for folder in folders)
        hints = await records.heads(self._database, scope, HINT)
        hints = [head for head in hints if f"{head.external_id}/".startswith(within)]
        await self._erase(key, scope, [*(head for _, head in found), *hints], always=True)
        return len({part.path for part, _ in found})

    async def set_hint(self, key: Key, scope_name: str, path: str, hint: str) -> None:
        key.grant(scope_name, Permission.WRITE)
        path = identifiers.checked(path, file=False)
        limits.at_most(limits.VALUE_CHARACTERS, len(hint), "the hint", "characters")
        if not hint.strip():
            await self._deleter.records(key, scope_name, (), [identifiers.hint_id(path)])
            return
        sent = Submission(hint, source=path, external_id=identifiers.hint_id(path), kind=HINT)
        [ack] = await self._writer.write(key, scope_name, [sent], replace=True, restore=True)
        if not ack.record_id:
            raise invalid(ack.error or "the hint is only a memory block")

    async def _parts(self, scope: Scope) -> list[tuple[DocumentPart, records.Head]]:
        heads = await records.heads(self._database, scope, DOCUMENT)
        return [(part, head) for head in heads if (part := DocumentPart.of(head))]

    async def _described(self, scope: Scope, found: Sequence[tuple[DocumentPart, Described]]) -> list[Document]:
        wanted = [[identifiers.hint_id(path) for path in identifiers.lineage(part.path)] for part, _ in found]
        hints = await records.by_external_id(self._database, scope, list({one for own in wanted for one in own}))
        return [
            _document(part, head, [hints[one].text for one in own if one in hints])
            for (part, head), own in zip(found, wanted, strict=True)
        ]

    async def _whole(self, scope: Scope, listed: Document) -> tuple[Document, str] | None:
        """As it is now, read in one statement. None if it has gone since it was listed."""
        ids = [part_id(listed.path, number) for number in range(_MOST_PARTS)]
        stored = await records.by_external_id(self._database, scope, ids)
        if ids[0] not in stored or not (part := DocumentPart.of(stored[ids[0]])):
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
        made = submissions(identifiers.checked(given.path, file=True), given.text, given.modified_at)
    except ServiceError as error:
        return str(error)
    return next((ack.error for ack in map(admit, made) if isinstance(ack, Ack)), made)


def _document(part: DocumentPart, head: Described, hints: list[str]) -> Document:
    return Document(part.path, part.title, part.lines, part.sha256, times.text(head.time, head.utc_offset), hints)


def _lines(document: Document, text: str, first: int, last: int) -> DocumentPassage:
    last = min(last or document.lines, document.lines)
    lines = text.split("\n")
    ended = first <= last < len(lines)
    return DocumentPassage(document, first, max(last, first - 1), "\n".join(lines[first - 1 : last]) + "\n" * ended)
