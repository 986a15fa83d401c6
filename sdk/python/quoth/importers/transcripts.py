"""Claude Code's and Codex's transcripts. The hooks read them with the same code, so the two give the same ids."""

import functools
from collections.abc import Iterator
from dataclasses import replace

from quoth.coding_agents.transcripts import Transcript, host_of
from quoth.importers.context import Context, Format, Glimpse
from quoth.importers.items import Broken, Item, Place, Skipped
from quoth.importers.jsonl import objects


def _recognises(host: str, glimpse: Glimpse) -> bool:
    entries = glimpse.objects or [glimpse.outline]  # A pasted image can make the first line longer than a glimpse.
    return next(filter(None, map(host_of, entries)), None) == host


def _read(host: str, glimpse: Glimpse, context: Context) -> Iterator[Item]:
    transcript = Transcript(host)
    for line, entry in objects(glimpse.file.lines()):
        try:
            if isinstance(entry, str):
                raise ValueError(entry)
            records = transcript.read(entry)
        except ValueError as error:
            yield Place(line), Broken(str(error))
            continue
        if isinstance(records, str):
            yield Place(line), Skipped(records)
            continue
        for record in records:
            yield Place(line), replace(record, time=record.time and context.local(record.time))


CLAUDE_CODE, CODEX = (
    Format(host, functools.partial(_recognises, host), functools.partial(_read, host))
    for host in ("claude-code", "codex")
)
