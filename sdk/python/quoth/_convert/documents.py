"""Conversions of documents and their passages."""

from datetime import datetime

from quoth.documents import Document, Passage
from quoth.v1 import document_service_pb2 as document_pb


def decode_document(message: document_pb.Document) -> Document:
    """Convert the description of a stored document."""
    return Document(
        path=message.path,
        title=message.title,
        lines=message.lines,
        sha256=message.sha256,
        modified_at=datetime.fromisoformat(message.modified_at),
        hints=message.hints[:],
    )


def decode_passage(message: document_pb.Passage) -> Passage:
    """Convert a part of a document's text."""
    return Passage(
        document=decode_document(message.document),
        first_line=message.first_line,
        last_line=message.last_line,
        text=message.text,
        score=message.score,
    )
