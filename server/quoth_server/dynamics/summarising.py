"""Writing a theme's summary: by a plug-in or a language model if there is one, or else by extraction."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Mapping, Sequence

from quoth_server.domain import times
from quoth_server.domain.calls import SUMMARISER
from quoth_server.domain.jobs import Job
from quoth_server.domain.records import StoredRecord
from quoth_server.domain.speakers import Roster
from quoth_server.domain.summaries import FEWEST_MEMBERS, Line, Summary
from quoth_server.dynamics import extracts, outdating
from quoth_server.dynamics.extracts import Sentence
from quoth_server.knowledge.consulting import summarising
from quoth_server.knowledge.consulting.panel import Panel, Resumable
from quoth_server.knowledge.ledger import Ledger
from quoth_server.models.plugins import Plugins
from quoth_server.store import records
from quoth_server.store.database import Database
from quoth_server.store.summaries import Members

_SHOWN_CHARACTERS = 400  # Of each record, to a model.

Told = dict[int, list[Sentence]]
"""By theme, in order of time."""


async def read(database: Database, ledger: Ledger, members: Members) -> Told:
    """The sentences that still hold, for those of the themes that are large enough."""
    current = {theme: own for theme, own in members.items() if len(own) >= FEWEST_MEMBERS}
    seqs = [member.seq for own in current.values() for member in own if not member.stale]
    stored, now = await records.by_seq(database, ledger.scope, seqs), times.now()
    outdated = {seq: outdating.outdated(ledger, seq, now) for seq in stored}

    def cut() -> Told:
        return {
            theme: [s for m in own if m.seq in stored for s in extracts.sentences(stored[m.seq], outdated[m.seq])]
            for theme, own in current.items()
        }

    return await asyncio.to_thread(cut)


async def extracted(told: Told) -> dict[int, Summary]:
    def extract() -> dict[int, Summary]:
        return {theme: Summary(theme, lines) for theme, own in told.items() if (lines := extracts.extract(own))}

    return await asyncio.to_thread(extract)


class Author:
    def __init__(self, panel: Panel, plugins: Plugins) -> None:
        self._panel, self._plugins = panel, plugins
        model = panel.models.get(SUMMARISER)
        self.name = plugins.name_of(plugins.summariser) or (model.name if model else "")
        """Empty if there is none."""

    async def write(self, job: Job, roster: Roster, told: Told) -> dict[int, Summary]:
        """Where the records support none of its sentences, the summary is extractive, and says so."""
        fresh = await extracted(told)
        for theme in fresh if self.name else ():
            by_record = [list(own) for _, own in itertools.groupby(told[theme], lambda sentence: sentence.record.seq)]
            if lines := tuple([line async for line in self._lines(job, roster, by_record)]):
                fresh[theme] = Summary(theme, lines, self.name)
        return fresh

    async def _lines(self, job: Job, roster: Roster, by_record: Sequence[Sequence[Sentence]]) -> AsyncIterator[Line]:
        texts = {
            own[0].record._replace(speaker=roster.attribute(own[0].record.seq, own[0].record.speaker)[1]): " ".join(
                sentence.text for sentence in own
            )
            for own in by_record
        }
        if self._plugins.summariser:
            said = await self._plugins.summarise([record._replace(text=text) for record, text in texts.items()])
        else:
            within = Resumable(job, [record.seq for record in texts])
            said = await summarising.sum_up(self._panel, job.scope_id, _shown(texts), within)
        for text, places in said:
            cited = (sentence for place in places for sentence in by_record[place])
            yield Line(tuple((one.record.seq, one.start, one.end) for one in cited), text)


def _shown(texts: Mapping[StoredRecord, str]) -> list[str]:
    return [
        f"{times.local_date(record.time, record.utc_offset)} {record.speaker or 'Someone'}: {text[:_SHOWN_CHARACTERS]}"
        for record, text in texts.items()
    ]
