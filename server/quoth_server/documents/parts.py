"""A document as records. Most are one; a longer one is cut into parts, and each part describes the whole."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from pydantic import BaseModel, ValidationError

from quoth import block
from quoth_server.domain import limits
from quoth_server.domain.errors import invalid
from quoth_server.domain.records import DOCUMENT, StoredRecord
from quoth_server.ingest.validation import Submission
from quoth_server.store.records import Head

Described = Head | StoredRecord

_FRONT_MATTER = re.compile(r"---\r?\n(.*?)\n---", re.DOTALL)
_TITLE = re.compile(r"^title:(.*)", re.MULTILINE)
_HEADING = re.compile(r"^(?:#{1,6}[ \t](.*)|(\S.*)\n={3,}\r?$|```|~~~)", re.MULTILINE)
_TITLE_CHARACTERS, _TITLE_REACH = 200, 4_000


class Part(BaseModel):
    """A part's metadata."""

    path: str
    title: str
    sha256: str
    lines: int
    parts: int
    number: int
    first_line: int

    @classmethod
    def of(cls, record: Described) -> "Part | None":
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
    digest, text = hashlib.sha256(text.encode()).hexdigest(), block.blank_blocks(text)
    if not text.strip():
        raise invalid("the document is empty")
    pieces, lines = list(_cut(text)), text.count("\n") + (not text.endswith("\n"))
    part = Part(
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
