"""The service for text files that are kept as records: DocumentService."""

from quoth.v1 import document_service_pb2 as pb
from quoth_server.api.convert.records import document_to_proto, new_document_from_proto, passage_to_proto
from quoth_server.api.middleware import Servicer
from quoth_server.domain import limits
from quoth_server.domain.keys import Key

_DEFAULT_SEARCH_LIMIT = 10


class DocumentService(Servicer):
    """Stores, lists, reads, searches and erases documents."""

    async def PutDocuments(self, request: pb.PutDocumentsRequest, key: Key) -> pb.PutDocumentsResponse:
        """Store documents, each in place of any at its path."""
        documents = [new_document_from_proto(message) for message in request.documents]
        async with self.shutdown.interruptible():
            errors = await self.app.documents.put(key, request.scope, documents, request.wait_for_index)
        return pb.PutDocumentsResponse(errors=errors)

    async def ListDocuments(self, request: pb.ListDocumentsRequest, key: Key) -> pb.ListDocumentsResponse:
        """List documents by path, without their text."""
        size = limits.check_page_size(request.page_size)
        documents, next_page_token = await self.app.documents.list_page(
            key, request.scope, request.pattern, request.page_token, size
        )
        return pb.ListDocumentsResponse(documents=map(document_to_proto, documents), next_page_token=next_page_token)

    async def GetDocuments(self, request: pb.GetDocumentsRequest, key: Key) -> pb.GetDocumentsResponse:
        """Read the documents that a pattern names, whole or in a range of lines."""
        passages, next_page_token = await self.app.documents.get(
            key, request.scope, request.pattern, request.first_line, request.last_line, request.page_token
        )
        return pb.GetDocumentsResponse(passages=map(passage_to_proto, passages), next_page_token=next_page_token)

    async def SearchDocuments(self, request: pb.SearchDocumentsRequest, key: Key) -> pb.SearchDocumentsResponse:
        """Find the passages that best match a query."""
        limit = request.limit or _DEFAULT_SEARCH_LIMIT
        passages = await self.app.documents.search(key, request.scope, request.query, request.collection, limit)
        return pb.SearchDocumentsResponse(passages=map(passage_to_proto, passages))

    async def DeleteDocuments(self, request: pb.DeleteDocumentsRequest, key: Key) -> pb.DeleteDocumentsResponse:
        """Erase the documents at some paths."""
        deleted = await self.app.documents.delete(key, request.scope, request.paths)
        return pb.DeleteDocumentsResponse(deleted=deleted)

    async def SetHint(self, request: pb.SetHintRequest, key: Key) -> pb.SetHintResponse:
        """Attach a hint to a collection, a folder or a file."""
        await self.app.documents.set_hint(key, request.scope, request.path, request.hint)
        return pb.SetHintResponse()
