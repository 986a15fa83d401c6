"""The methods of a Scope that are about documents."""

import hashlib
import os
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from quoth._convert.documents import decode_document, decode_passage
from quoth._convert.fields import as_list, build_message, encode_time
from quoth._methods.base import ScopeBase
from quoth._transport.connection import PAGE_SIZE, in_batches
from quoth.documents import DEFAULT_SUFFIXES, Document, Passage, Synced, find_text_files
from quoth.errors import QuothError, invalid
from quoth.v1 import document_service_pb2 as pb

_MAX_DOCUMENT_CHARACTERS = 2_000_000
# A batch is sent once it has this many documents, or more than this many characters.
_BATCH_DOCUMENTS = 100
_BATCH_CHARACTERS = 1_000_000


class DocumentMethods(ScopeBase):
    """The methods of a Scope that store, read and search text files."""

    def sync_documents(
        self,
        folder: str | os.PathLike[str],
        collection: str | None = None,
        *,
        suffixes: Sequence[str] = DEFAULT_SUFFIXES,
        encoding: str = "utf-8-sig",
        wait: bool = True,
        on_progress: Callable[[int, int], object] | None = None,
    ) -> Synced:
        """Make a collection hold a folder's text files and no others, and return what changed.

        The collection is named after the folder by default. It returns once the documents are indexed, or with
        `wait=False` once they are durable. `on_progress` is given how many files are done, and how many there are.
        A file that fails goes into the result's `errors`, but a folder that cannot be read raises InvalidRequestError.
        So does a folder that has lost all of its files, as it would if its drive were not mounted.
        """
        root = Path(folder).expanduser().resolve()
        collection = collection or root.name
        if "/" in collection or not collection.strip():
            raise invalid(f"{collection!r} cannot name a collection; give a name without a slash")

        files = {
            f"{collection}/{file.relative_to(root).as_posix()}": file
            for file in find_text_files(root, as_list(suffixes))
        }
        stored_hashes = {
            document.path: document.sha256
            for document in self.documents(collection)
            if document.path.startswith(f"{collection}/")
        }

        if stored_hashes and not files:
            raise invalid(f"{root} has no text files, so nothing was erased; mount its drive, or remove the collection")

        # The documents of missing files go first, since such a file's path may now be a folder's.
        synced = Synced(removed=sorted(stored_hashes.keys() - files.keys()))
        self.delete_documents(synced.removed)

        batch: list[pb.NewDocument] = []
        for done, (path, file) in enumerate(files.items(), start=1):
            try:
                document = _read_document(path, file, encoding)
            except QuothError as error:
                synced.errors[path] = str(error)
            else:
                if not document.text.strip():
                    if path in stored_hashes and self.delete_documents(path):
                        synced.removed.append(path)
                elif hashlib.sha256(document.text.encode()).hexdigest() == stored_hashes.get(path):
                    synced.unchanged += 1
                else:
                    batch.append(document)

            if done == len(files) or _is_full(batch):
                self._sync_batch(batch, stored_hashes, synced, wait=wait)
                batch.clear()
                if on_progress:
                    on_progress(done, len(files))
        return synced

    def put_document(self, path: str, text: str, *, modified_at: datetime | None = None, wait: bool = True) -> None:
        """Store one text at a path such as "notes/garden.md", in place of any that is there.

        It returns once the document is indexed, or with `wait=False` once it is durable. Raises InvalidRequestError if
        the document is refused, or cannot be indexed.
        """
        document = build_message(
            pb.NewDocument, path=path, text=text, modified_at=encode_time(modified_at, "modified_at")
        )
        errors = self._put_documents([document], wait=wait)
        if errors[0]:
            raise invalid(errors[0])

    def documents(self, pattern: str | None = None) -> Generator[Document]:
        """Yield the documents that match a pattern, or all of them, in order of path and without their text.

        A pattern is a whole path, a collection or folder, the end of a path, or a glob.
        """
        request = self._request(pb.ListDocumentsRequest, pattern=pattern, page_size=PAGE_SIZE)
        method = self._connection.documents.ListDocuments
        return self._connection.paginate(method, request, "documents", decode_document)

    def get_documents(self, pattern: str, first_line: int | None = None, last_line: int | None = None) -> list[Passage]:
        """Return the text, or some lines, of each document that matches a pattern.

        Lines count from 1, and `last_line` is included. Raises NotFoundError if no document matches.
        """
        request = self._request(pb.GetDocumentsRequest, pattern=pattern, first_line=first_line, last_line=last_line)
        method = self._connection.documents.GetDocuments
        return list(self._connection.paginate(method, request, "passages", decode_passage))

    def search_documents(self, query: str, limit: int = 10, *, collection: str | None = None) -> list[Passage]:
        """Return the passages that best match a query by words and by meaning, best first."""
        response = self._call(
            self._connection.documents.SearchDocuments,
            pb.SearchDocumentsRequest,
            query=query,
            limit=limit,
            collection=collection,
        )
        return [decode_passage(passage) for passage in response.passages]

    def delete_documents(self, paths: Iterable[str]) -> int:
        """Erase documents, folders or collections by their whole paths, and return how many documents there were."""
        deleted = 0
        for batch in in_batches(as_list(paths)):
            response = self._call(self._connection.documents.DeleteDocuments, pb.DeleteDocumentsRequest, paths=batch)
            deleted += response.deleted
        return deleted

    def set_hint(self, path: str, hint: str | None) -> None:
        """Attach a hint to a collection, folder or file, or with None erase it.

        A hint says what is there, or how far to trust it, and comes back with each document under that path.
        """
        self._call(self._connection.documents.SetHint, pb.SetHintRequest, path=path, hint=hint)

    def _sync_batch(
        self, batch: Sequence[pb.NewDocument], stored_hashes: Mapping[str, str], synced: Synced, *, wait: bool
    ) -> None:
        """Store a batch of new and changed documents, and note in `synced` what became of each."""
        if not batch:
            return
        for document, error in zip(batch, self._put_documents(batch, wait=wait), strict=True):
            if error:
                synced.errors[document.path] = error
            elif document.path in stored_hashes:
                synced.updated.append(document.path)
            else:
                synced.added.append(document.path)

    def _put_documents(self, batch: Sequence[pb.NewDocument], *, wait: bool) -> list[str]:
        """Store documents, and return an error for each, which is empty if it succeeded."""
        request = self._request(pb.PutDocumentsRequest, documents=batch, wait_for_index=wait)
        response = self._connection.call_with_timeout(self._connection.documents.PutDocuments, request, timeout=None)
        return list(response.errors)


def _is_full(batch: Sequence[pb.NewDocument]) -> bool:
    return len(batch) == _BATCH_DOCUMENTS or sum(len(document.text) for document in batch) > _BATCH_CHARACTERS


def _read_document(path: str, file: Path, encoding: str) -> pb.NewDocument:
    """Read a file as the document to store at `path`. Raises InvalidRequestError if it is unreadable or too long."""
    try:
        with file.open(encoding=encoding) as stream:
            modified_at = datetime.fromtimestamp(os.fstat(stream.fileno()).st_mtime, UTC).astimezone()
            text = stream.read(_MAX_DOCUMENT_CHARACTERS + 1)
    except OSError as error:
        raise invalid(f"it cannot be read: {error.strerror}") from None
    except LookupError:
        raise invalid(f"{encoding!r} is not an encoding; give one such as utf-8, utf-16 or cp1252") from None
    except UnicodeError:
        raise invalid(f"it is not in {encoding.removesuffix('-sig')}; save it so, or give another encoding") from None

    if len(text) > _MAX_DOCUMENT_CHARACTERS:
        raise invalid(f"it is past the limit of {_MAX_DOCUMENT_CHARACTERS:,} characters")
    return build_message(pb.NewDocument, path=path, text=text, modified_at=modified_at.isoformat())
