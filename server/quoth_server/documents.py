"""Documents: text files that are kept as records, and go through the same writes and reads as any other.

Most documents are one record. A longer one is cut into parts, and each part's metadata describes the whole. A path
begins with the name of a collection. A hint is a note on a collection, a folder or a file, and is a record too.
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
from quoth_server.domain.errors import Reason, ServiceError, invalid_request
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.records import DOCUMENT_KIND, HINT_KIND, Ack, Filter, StoredRecord
from quoth_server.domain.scopes import Scope
from quoth_server.recall.pipeline import RecallPipeline
from quoth_server.recall.types import RecallRequest
from quoth_server.records.delete import RecordDeleter
from quoth_server.records.validate import Submission, validate_submission
from quoth_server.records.write import RecordWriter, pending_by_job
from quoth_server.store import records, scopes
from quoth_server.store.database import Database
from quoth_server.store.records import RecordHeader

_MAX_PARTS = 2 * limits.DOCUMENT_CHARACTERS // limits.TEXT_CHARACTERS  # All but the last are at least half full.
_PAGE_CHARACTERS = 1_000_000
_SEARCH_BUDGET = 2_500  # Tokens. For this budget a recall gathers as many candidates as a search may return.
_MAX_TITLE_CHARACTERS = 200
_TITLE_SEARCH_CHARACTERS = 4_000

_FRONT_MATTER = re.compile(r"---\r?\n(.*?)\n---", re.DOTALL)
_FRONT_MATTER_TITLE = re.compile(r"^title:(.*)", re.MULTILINE)
_HEADING_OR_FENCE = re.compile(r"^(?:#{1,6}[ \t](.*)|(\S.*)\n={3,}\r?$|```|~~~)", re.MULTILINE)

_RecordOrHead = StoredRecord | RecordHeader


class NewDocument(NamedTuple):
    """A document as a client sent it."""

    path: str
    text: str
    modified_at: str


class Document(NamedTuple):
    """A stored document, without its text. The fields are those of the proto's Document."""

    path: str
    title: str
    lines: int
    sha256: str
    modified_at: str
    hints: list[str]
    """The hints on its collection, its folders and itself, in that order."""


class DocumentPassage(NamedTuple):
    """Some lines of a document, which count from 1. The fields are those of the proto's Passage."""

    document: Document
    first_line: int
    last_line: int
    text: str
    score: float = 0


class DocumentPart(BaseModel):
    """The metadata that is stored with each part of a document. The first five fields describe the whole."""

    path: str
    title: str
    sha256: str
    lines: int
    parts: int
    number: int
    """Which part this is, from 0."""
    first_line: int
    """The line of the document on which this part begins."""

    @classmethod
    def from_record(cls, record: _RecordOrHead) -> "DocumentPart | None":
        """Parse a record's metadata. Return None if the record only calls itself a document."""
        try:
            part = cls.model_validate_json(record.metadata_json)
        except ValidationError:
            return None
        return part if record.external_id == _part_id(part.path, part.number) else None


class DocumentStore:
    """Putting, listing, reading, searching and deleting the documents of a scope."""

    def __init__(
        self, database: Database, writer: RecordWriter, deleter: RecordDeleter, pipeline: RecallPipeline
    ) -> None:
        self._database = database
        self._writer = writer
        self._deleter = deleter
        self._pipeline = pipeline

    async def put(self, key: Key, scope_name: str, documents: Sequence[NewDocument], wait: bool) -> list[str]:
        """Store documents, replacing any with the same paths. Return each one's error, or an empty string.

        With `wait`, return only once they are indexed.
        """
        access = key.authorise_scope(scope_name, Permission.WRITE)
        limits.check_at_most(limits.DOCUMENTS_PER_MESSAGE, len(documents), "the message", "documents")
        if len({document.path for document in documents}) < len(documents):
            raise invalid_request("two of the documents have the same path")

        parts_by_path: dict[str, list[Submission]] = {}
        errors_by_path: dict[str, str] = {}
        for document in documents:
            try:
                parts_by_path[document.path] = _make_valid_parts(document)
            except ServiceError as error:
                errors_by_path[document.path] = str(error)
        all_parts = [part for parts in parts_by_path.values() for part in parts]
        acks = await self._writer.write(key, scope_name, all_parts, replace=True, restore=True)

        if scope := await scopes.find(self._database, access):  # A document that has shrunk leaves parts behind.
            leftover_ids = []
            for path, parts in parts_by_path.items():
                leftover_ids += [_part_id(path, number) for number in range(len(parts), _MAX_PARTS)]
            leftovers = await records.by_external_id(self._database, scope, leftover_ids)
            await self._erase(key, scope, leftovers.values())
        if wait:
            for positions in pending_by_job(acks):
                await self._writer.wait_for_indexing(key, [acks[position] for position in positions])

        for part, ack in zip(all_parts, acks, strict=True):
            if ack.error:
                errors_by_path[part.source] = ack.error
        return [errors_by_path.get(document.path, "") for document in documents]

    async def list_page(
        self, key: Key, scope_name: str, pattern: str, after: str, size: int
    ) -> tuple[list[Document], str]:
        """Return a page of the documents that match a pattern, in order of path, from those after the path `after`.

        Also return the `after` for the next page, which is empty if there is none.
        """
        scope = await self._find_readable_scope(key, scope_name)
        if scope is None:
            return [], ""
        first_parts = {part.path: (part, head) for part, head in await self._read_parts(scope) if part.number == 0}
        paths = [path for path in identifiers.match_paths(pattern, first_parts) if path > after]
        documents = await self._describe(scope, [first_parts[path] for path in paths[:size]])
        next_after = paths[size - 1] if len(paths) > size else ""
        return documents, next_after

    async def get(
        self, key: Key, scope_name: str, pattern: str, first_line: int, last_line: int, after: str
    ) -> tuple[list[DocumentPassage], str]:
        """Return a range of lines from each document that matches a pattern, in pages like those of `list_page`.

        Lines count from 1, and 0 leaves that end of the range open.
        """
        if min(first_line, last_line) < 0 or 0 < last_line < first_line:
            raise invalid_request(f"lines {first_line} to {last_line} are no range; they count from 1")
        identifiers.check_required_label(pattern, "the pattern")
        listed, next_after = await self.list_page(key, scope_name, pattern, after, limits.DOCUMENTS_PER_MESSAGE)
        scope = await self._find_readable_scope(key, scope_name)
        if scope is None or not (listed or after):
            raise ServiceError(Reason.NOT_FOUND, "no document matches; give a path, the end of one, or a glob")

        passages: list[DocumentPassage] = []
        characters = 0
        for listed_document in listed:
            if characters > _PAGE_CHARACTERS:
                return passages, passages[-1].document.path
            if whole := await self._read_whole(scope, listed_document):
                document, text = whole
                passage = _select_lines(document, text, first_line or 1, last_line)
                passages.append(passage)
                characters += len(passage.text)
        return passages, next_after

    async def search(self, key: Key, scope_name: str, query: str, collection: str, limit: int) -> list[DocumentPassage]:
        """Return the passages that best match a query, from one collection or, if that is empty, from all."""
        limits.check_within(range(1, limits.DOCUMENTS_PER_MESSAGE + 1), limit, "the limit")
        tags = (_collection_tag(identifiers.check_path(collection, file=False)),) if collection else ()
        if "/" in collection.removesuffix("/"):
            raise invalid_request("a collection's name has no slash")

        only_documents = Filter(kinds=(DOCUMENT_KIND,), tags=tags)
        request = RecallRequest((scope_name,), query, datetime.now(UTC), _SEARCH_BUDGET, only_documents)
        hits = []
        for quote in await self._pipeline.best_quotes(key, request, limit):
            if part := DocumentPart.from_record(quote.record):
                hits.append((part, quote))
        scope = await self._find_readable_scope(key, scope_name) if hits else None
        if scope is None:
            return []

        documents = await self._describe(scope, [(part, quote.record) for part, quote in hits])
        passages = []
        for document, (part, quote) in zip(documents, hits, strict=True):
            text = quote.text.strip()
            start = quote.record.text.index(text, quote.start)
            first_line = part.first_line + quote.record.text.count("\n", 0, start)
            last_line = first_line + text.count("\n")
            passages.append(DocumentPassage(document, first_line, last_line, text, score=quote.score))
        return passages

    async def delete(self, key: Key, scope_name: str, paths: Sequence[str]) -> int:
        """Erase the documents at or under some paths, and return how many there were.

        The hints on and within a folder or a collection go with it. The hint on a file that is named by itself stays,
        since an editor may save the file by removing it and writing it again.
        """
        access = key.authorise_scope(scope_name, Permission.DELETE)
        targets = {
            identifiers.check_path(path, file=False)
            for path in identifiers.check_labels(paths, "paths", limits.BATCH_ITEMS)
        }
        if not targets:
            raise invalid_request("give at least one path")
        scope = await scopes.find(self._database, access)
        if scope is None:
            return 0

        document_paths = set()
        heads = []
        for part, head in await self._read_parts(scope):
            if not targets.isdisjoint(identifiers.path_prefixes(part.path)):
                document_paths.add(part.path)
                heads.append(head)
        hint_prefixes = tuple(f"{identifiers.hint_external_id(folder)}/" for folder in targets - document_paths)
        for head in await records.list_headers(self._database, scope, HINT_KIND):
            if f"{head.external_id}/".startswith(hint_prefixes):
                heads.append(head)

        if heads:
            await self._erase(key, scope, heads)
        else:  # This may be the repeat of a call whose erasure was left incomplete.
            await self._deleter.finish_erasure(access)
        return len(document_paths)

    async def set_hint(self, key: Key, scope_name: str, path: str, hint: str) -> None:
        """Set the hint on a collection, a folder or a file. An empty hint removes it."""
        key.authorise_scope(scope_name, Permission.WRITE)
        path = identifiers.check_path(path, file=False)
        limits.check_at_most(limits.VALUE_CHARACTERS, len(hint), "the hint", "characters")
        hint_id = identifiers.hint_external_id(path)
        if not hint.strip():
            await self._deleter.delete_records(key, scope_name, record_ids=(), external_ids=[hint_id])
            return

        submission = Submission(hint, source=path, external_id=hint_id, kind=HINT_KIND)
        [ack] = await self._writer.write(key, scope_name, [submission], replace=True, restore=True)
        if not ack.record_id:
            raise invalid_request(ack.error or "the hint is only a memory block")

    async def _find_readable_scope(self, key: Key, scope_name: str) -> Scope | None:
        return await scopes.find(self._database, key.authorise_scope(scope_name, Permission.READ))

    async def _read_parts(self, scope: Scope) -> list[tuple[DocumentPart, RecordHeader]]:
        """Return every part of every document in a scope, without its text."""
        parts = []
        for head in await records.list_headers(self._database, scope, DOCUMENT_KIND):
            if part := DocumentPart.from_record(head):
                parts.append((part, head))
        return parts

    async def _describe(self, scope: Scope, parts: Sequence[tuple[DocumentPart, _RecordOrHead]]) -> list[Document]:
        """Return the document that each part belongs to, with its hints."""
        hint_ids_by_part = [
            list(map(identifiers.hint_external_id, identifiers.path_prefixes(part.path))) for part, _record in parts
        ]
        all_hint_ids = {hint_id for hint_ids in hint_ids_by_part for hint_id in hint_ids}
        hints = await records.by_external_id(self._database, scope, list(all_hint_ids))

        documents = []
        for (part, record), hint_ids in zip(parts, hint_ids_by_part, strict=True):
            hint_texts = [hints[hint_id].text for hint_id in hint_ids if hint_id in hints]
            documents.append(_make_document(part, record, hint_texts))
        return documents

    async def _read_whole(self, scope: Scope, listed: Document) -> tuple[Document, str] | None:
        """Return a document as it is now, with its text, or None if it has gone since it was listed.

        All its parts are read in one statement, so they are of one version.
        """
        possible_ids = [_part_id(listed.path, number) for number in range(_MAX_PARTS)]
        stored = await records.by_external_id(self._database, scope, possible_ids)
        first_record = stored.get(possible_ids[0])
        first_part = DocumentPart.from_record(first_record) if first_record else None
        if first_record is None or first_part is None:
            return None

        part_ids = possible_ids[: first_part.parts]
        if any(part_id not in stored for part_id in part_ids):
            raise ServiceError(Reason.NOT_FOUND, "a record that held a part of the document was deleted; put it again")
        text = "".join(stored[part_id].text for part_id in part_ids)
        return _make_document(first_part, first_record, listed.hints), text

    async def _erase(self, key: Key, scope: Scope, targets: Iterable[_RecordOrHead]) -> None:
        for record_ids in records.in_chunks([record.record_id for record in targets]):
            await self._deleter.delete_records(key, scope.name, record_ids, external_ids=())


def find_title(path: str, text: str) -> str:
    """Return a document's title: that in its front matter, or else its first heading, or else its file's name.

    A heading after the first block of code is too far down to be the title.
    """
    front_matter = _FRONT_MATTER.match(text, 0, _TITLE_SEARCH_CHARACTERS)
    match = _FRONT_MATTER_TITLE.search(front_matter[1]) if front_matter else None
    if match is None:
        body_start = front_matter.end() if front_matter else 0
        match = _HEADING_OR_FENCE.search(text, body_start, _TITLE_SEARCH_CHARACTERS)

    heading = "".join(filter(None, match.groups())) if match else ""  # A fence matches no group.
    title = " ".join(word for word in heading.split() if word.strip("#"))
    if title.startswith(('"', "'")) and title[0] == title[-1]:
        title = title[1:-1]
    return title[:_MAX_TITLE_CHARACTERS] or PurePosixPath(path).stem


def _make_valid_parts(document: NewDocument) -> list[Submission]:
    """Return the records that hold a document. Raise if any of them could not be stored."""
    parts = _make_parts(identifiers.check_path(document.path, file=True), document.text, document.modified_at)
    for part in parts:
        result = validate_submission(part)
        if isinstance(result, Ack):
            raise invalid_request(result.error)
    return parts


def _make_parts(path: str, text: str, modified_at: str) -> list[Submission]:
    limits.check_at_most(limits.DOCUMENT_CHARACTERS, len(text), "the document", "characters")
    sha256 = hashlib.sha256(text.encode()).hexdigest()  # Of the text as it was sent.
    text = memory_block.blank_blocks(text)
    if not text.strip():
        raise invalid_request("the document is empty")

    pieces = list(_split_into_pieces(text))
    line_count = text.count("\n") if text.endswith("\n") else text.count("\n") + 1
    metadata = DocumentPart(
        path=path,
        title=find_title(path, text),
        sha256=sha256,
        lines=line_count,
        parts=len(pieces),
        number=0,
        first_line=1,
    )
    collection = path.partition("/")[0]

    parts = []
    for piece in pieces:
        part = Submission(
            text=piece,
            session=path,
            time=modified_at,
            source=path,
            external_id=_part_id(path, metadata.number),
            kind=DOCUMENT_KIND,
            tags=[_collection_tag(collection)],
            metadata_json=metadata.model_dump_json(),
        )
        parts.append(part)
        metadata.number += 1
        metadata.first_line += piece.count("\n")
    return parts


def _split_into_pieces(text: str) -> Iterator[str]:
    """Yield pieces of a text that each fit in a record, cut at the ends of lines where that is possible.

    No line end is chosen in the white space at the end of the text, since no record may be only white space.
    """
    max_length = limits.TEXT_CHARACTERS
    visible_end = len(text.rstrip())
    start = 0
    while len(text) - start > max_length:
        newline = text.rfind("\n", start + max_length // 2, min(start + max_length, visible_end))
        end = newline + 1 if newline >= 0 else start + max_length * 3 // 4
        yield text[start:end]
        start = end
    yield text[start:]


def _select_lines(document: Document, text: str, first_line: int, last_line: int) -> DocumentPassage:
    """Return a range of a document's lines. A `last_line` of 0, or one past the end, stands for the last."""
    last_line = min(last_line or document.lines, document.lines)
    lines = text.split("\n")
    selected = "\n".join(lines[first_line - 1 : last_line])
    if first_line <= last_line < len(lines):  # The last of them ends with a newline in the document.
        selected += "\n"
    return DocumentPassage(document, first_line, max(last_line, first_line - 1), selected)


def _make_document(part: DocumentPart, record: _RecordOrHead, hints: list[str]) -> Document:
    return Document(
        path=part.path,
        title=part.title,
        lines=part.lines,
        sha256=part.sha256,
        modified_at=times.to_rfc3339(record.time, record.utc_offset),
        hints=hints,
    )


def _part_id(path: str, number: int) -> str:
    """Return the external id of the record that holds a part of a document."""
    return f"{DOCUMENT_KIND}:{number}:{path}"


def _collection_tag(collection: str) -> str:
    return f"collection:{collection}"
