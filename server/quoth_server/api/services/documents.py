"""quoth.v1.DocumentService."""

from quoth.v1 import document_service_pb2 as pb
from quoth_server.api.middleware import Servicer
from quoth_server.documents import Document, DocumentPassage, NewDocument
from quoth_server.domain import limits
from quoth_server.domain.keys import Key

_DEFAULT_LIMIT = 10


class DocumentService(Servicer):
    async def PutDocuments(self, request: pb.PutDocumentsRequest, key: Key) -> pb.PutDocumentsResponse:
        given = [NewDocument(one.path, one.text, one.modified_at) for one in request.documents]
        async with self.stopping.interrupts():
            errors = await self.app.documents.put(key, request.scope, given, request.wait_for_index)
        return pb.PutDocumentsResponse(errors=errors)

    async def ListDocuments(self, request: pb.ListDocumentsRequest, key: Key) -> pb.ListDocumentsResponse:
        size = limits.page_size(request.page_size)
        found, more = await self.app.documents.page(key, request.scope, request.pattern, request.page_token, size)
        return pb.ListDocumentsResponse(documents=map(_document, found), next_page_token=more)

    async def GetDocuments(self, request: pb.GetDocumentsRequest, key: Key) -> pb.GetDocumentsResponse:
        lines = (request.first_line, request.last_line)
        found, more = await self.app.documents.get(key, request.scope, request.pattern, *lines, request.page_token)
        return pb.GetDocumentsResponse(passages=map(_passage, found), next_page_token=more)

    async def SearchDocuments(self, request: pb.SearchDocumentsRequest, key: Key) -> pb.SearchDocumentsResponse:
        limit = request.limit or _DEFAULT_LIMIT
        found = await self.app.documents.search(key, request.scope, request.query, request.collection, limit)
        return pb.SearchDocumentsResponse(passages=map(_passage, found))

    async def DeleteDocuments(self, request: pb.DeleteDocumentsRequest, key: Key) -> pb.DeleteDocumentsResponse:
        return pb.DeleteDocumentsResponse(deleted=await self.app.documents.delete(key, request.scope, request.paths))

    async def SetHint(self, request: pb.SetHintRequest, key: Key) -> pb.SetHintResponse:
        await self.app.documents.set_hint(key, request.scope, request.path, request.hint)
        return pb.SetHintResponse()


def _document(one: Document) -> pb.Document:
    return pb.Document(**one._asdict())


def _passage(one: DocumentPassage) -> pb.Passage:
    return pb.Passage(**{**one._asdict(), "document": _document(one.document)})
