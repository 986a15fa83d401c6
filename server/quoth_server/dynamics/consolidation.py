"""The slow pass: link what is new, then write the summaries that are out of date.

When a scope is due to be consolidated.

No job is queued ahead of its time, since one that waited for a scope to fall idle would look like a backlog.
"""

import asyncio
import functools
import time
from collections.abc import AsyncIterator, Callable
from typing import NamedTuple

from quoth_server.domain import limits, times
from quoth_server.domain.errors import Reason, RetryLaterError, ServiceError
from quoth_server.domain.jobs import Job, JobState
from quoth_server.domain.keys import PatternAccess, ScopeAccess
from quoth_server.domain.record_state import SummaryMember
from quoth_server.domain.records import StoredRecord
from quoth_server.domain.scopes import Scope
from quoth_server.dynamics import links
from quoth_server.dynamics.links import Found, Linker
from quoth_server.dynamics.summaries import Author, ResolvedSummary, contradicted, extracted, read, resolve_summaries
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.jobs import until_final
from quoth_server.knowledge.fact_view import FactView, FactViews
from quoth_server.knowledge.llm.client import LlmClient
from quoth_server.models.plugins import Plugins
from quoth_server.store import consolidation, quotas, records, scopes, summaries
from quoth_server.store.consolidation import Backlog
from quoth_server.store.record_state import RecordStateBatch

_PREVIEWED, _SHOWN = 5_000, 100
_THEMES_A_COMMIT = 50
_FAILURES_IN_A_ROW = 3  # Then the fault is the author's, not a theme's.
_GIVING_WAY = 9  # While recalls are coming in, a pass that nobody waits for rests this many times as long as it works.


class ConsolidationResult(NamedTuple):
    records: int = 0
    written: int = 0
    digests: tuple[ResolvedSummary, ...] = ()
    remaining: int = 0
    revision: int = 0


class Consolidator:
    def __init__(self, ledgers: FactViews, panel: LlmClient, plugins: Plugins, busy: Callable[[], bool]) -> None:
        self._ledgers, self._database, self._panel, self._busy = ledgers, ledgers.database, panel, busy
        self._author = Author(panel, plugins)

    async def __call__(self, job: Job) -> None:
        """The handler of CONSOLIDATE jobs."""
        async with self._panel.resuming(job):
            if (opened := await self._ledgers.index_of(job.scope_id)) is None:
                return
            scope, index = opened
            ledger, after = FactView(scope, index.claims), scope.consolidated_seq
            await consolidation.begin(self._database, scope.id, scope.last_claim, await _contradicted(ledger, index))
            pace = _Pace(lambda: not job.urgent and self._busy())
            async for _, last, found in self._runs(scope, index, job.last_seq):
                if not await consolidation.advance(
                    self._database, scope.id, after, last, functools.partial(_put, found)
                ):
                    return
                after = last
                await pace.rest()
            await self._sum_up(job, scope, pace)
            await self._ledgers.index_of(scope.id)  # Or the next recall would have to catch up.

    async def run(self, grant: ScopeAccess, reach: PatternAccess) -> ConsolidationResult:
        """Have all that is stored now consolidated, by whichever process runs jobs."""
        database, before = self._database, await scopes.find(self._database, grant)
        if before is None:
            return ConsolidationResult()
        place = next((place for place, _ in await summaries.page(database, before, "", 1)), "")
        for job_id in await consolidation.open_indexing(database, before):
            await until_final(database, reach, job_id)
        for _ in range(2):  # A job that was already under way may stop short of the latest records.
            if (own_id := await consolidation.queue(database, before.id, asked=True)) is None:
                break
            if (job := await until_final(database, reach, own_id, self._check_spend)).state is not JobState.SUCCEEDED:
                raise ServiceError(Reason.WRONG_JOB_STATE, f"the job {job.id} did not consolidate: {job.error}")
        if (opened := await self._ledgers.index_of(before.id)) is None:
            return ConsolidationResult()
        scope, index = opened
        written = [summary for own, summary in await summaries.page(database, scope, "", _SHOWN) if own > place]
        shown = await resolve_summaries(database, FactView(scope, index.claims), index.speaker_map, written)
        taken = await asyncio.to_thread(_count, index, before.consolidated_seq, scope.consolidated_seq)
        return ConsolidationResult(
            taken, await summaries.count_after(database, scope, place), tuple(shown), 0, scope.revision
        )

    async def preview(self, grant: ScopeAccess, reach: PatternAccess) -> ConsolidationResult:
        database, found = self._database, await scopes.find(self._database, grant)
        for job_id in await consolidation.open_indexing(database, found) if found else ():
            await until_final(database, reach, job_id)
        if not found or (opened := await self._ledgers.index_of(found.id)) is None:
            return ConsolidationResult()
        scope, index = opened
        ledger, joined, taken, last = FactView(scope, index.claims), dict[int, int](), 0, scope.last_seq
        async for run, last, one in self._runs(scope, index, scope.last_seq):  # noqa: B007
            joined |= one.themes
            if (taken := taken + len(run)) >= _PREVIEWED:
                break
        waiting = await summaries.next_outdated(database, scope, 0, _PREVIEWED)
        members = await summaries.members(
            database, scope, {*joined.values(), *waiting, *await _contradicted(ledger, index)}
        )
        for record in (await records.by_seq(database, scope, list(joined))).values():
            if (row := index.first_row(record.seq)) is not None and not index.rows.archived[row]:
                member = SummaryMember(
                    record.seq, record.record_id, record.time, record.utc_offset, bool(index.rows.stale[row])
                )
                members[joined[record.seq]].append(member)
        for own in members.values():
            own.sort(key=lambda member: (member.time, member.seq))
        fresh = await extracted(await read(database, ledger, members))
        held = {one._replace(written=0) for one in await summaries.by_theme(database, scope, list(fresh))}
        changed = [summary for _, summary in sorted(fresh.items(), reverse=True) if summary not in held]
        shown = await resolve_summaries(database, ledger, index.speaker_map, changed[:_SHOWN], members)
        remaining = await asyncio.to_thread(_count, index, last, scope.last_seq)
        return ConsolidationResult(taken, len(changed), tuple(shown), remaining, scope.revision)

    async def _sum_up(self, job: Job, scope: Scope, pace: "_Pace") -> None:
        """A theme that its author fails on stays out of date, and fails the job once the others are done."""
        database, theme, size = self._database, 0, 1 if self._author.name else _THEMES_A_COMMIT
        failure, in_a_row = None, 0
        while in_a_row < _FAILURES_IN_A_ROW and (themes := await summaries.next_outdated(database, scope, theme, size)):
            if (opened := await self._ledgers.index_of(scope.id)) is None:
                return
            (scope, index), theme = opened, themes[-1]
            roster, members = index.speaker_map, await summaries.members(database, scope, themes)
            told = await read(database, FactView(scope, index.claims), members)
            try:
                fresh, in_a_row = await self._author.write(job, roster, told), 0
            except RetryLaterError:
                raise
            except ServiceError as error:
                failure, in_a_row = failure or error, in_a_row + 1
            else:
                await summaries.save(database, scope.id, members, fresh, scope.revision)
            await pace.rest()
        if failure:
            raise failure

    async def _check_spend(self, job: Job) -> None:
        """A job that waits for tomorrow's quota is not worth a caller's wait."""
        if job.state is JobState.QUEUED and job.error:
            quota, used = await quotas.standing(self._database, job.tenant_id)
            if quota.daily_spend is not None and (used.daily_spend or 0) >= quota.daily_spend:
                raise ServiceError(Reason.QUOTA_EXCEEDED, f"the job {job.id} has not consolidated yet: {job.error}")

    async def _runs(
        self, scope: Scope, index: ScopeIndex, last_seq: int
    ) -> AsyncIterator[tuple[list[StoredRecord], int, Found]]:
        """Each run of new records, the sequence number that it reaches, and what it gives."""
        linker, seq = Linker(index, self._ledgers.model.loaded.encoder.unrelated), scope.consolidated_seq
        while seq < last_seq:
            run = await records.run_after(self._database, scope, seq, links.RUN, last_seq)
            seq = run[-1].seq if run else last_seq
            yield run, seq, await asyncio.to_thread(linker.take, run) if run else Found([], {})


class _Pace:
    def __init__(self, should_rest: Callable[[], bool]) -> None:
        self._should_rest, self._since = should_rest, time.monotonic()

    async def rest(self) -> None:
        if self._should_rest():
            await asyncio.sleep(min(_GIVING_WAY * (time.monotonic() - self._since), 2))
        self._since = time.monotonic()


def _put(found: Found, sheet: RecordStateBatch) -> None:
    sheet.link(found.links)
    for seq in sheet.load(found.themes):
        sheet.change(seq, theme=found.themes[seq])


async def _contradicted(ledger: FactView, index: ScopeIndex) -> set[int]:
    rows = [index.first_row(seq) async for seq in contradicted(ledger)]
    return {int(index.rows.theme[row]) for row in rows if row is not None} - {0}


def _count(index: ScopeIndex, after: int, last: int) -> int:
    """How many records of a range still exist."""
    with index.lock:
        rows = slice(*index.rows.seq.searchsorted([after, last], "right"))
        return len(set(index.rows.seq[rows][index.rows.alive[rows]].tolist()))


_AFTER_CONFLICT = 0.1  # Of the cooldown.
_MOST_A_ROUND = 200  # Scopes queued, or looked into for a conflict.


class Triggers(NamedTuple):
    tokens: int
    turns: int
    idle: int
    """Like `cooldown`, in microseconds."""
    cooldown: int


def is_due(backlog: Backlog, triggers: Triggers, now: int, *, conflict: bool = False) -> bool:
    if now - backlog.since < triggers.cooldown * (_AFTER_CONFLICT if conflict else 1):
        return False
    enough = backlog.turns >= triggers.turns or backlog.size >= triggers.tokens * limits.TOKEN_BYTES
    return conflict or enough or backlog.outdated or now - backlog.written >= triggers.idle


class Schedule:
    def __init__(self, ledgers: FactViews, triggers: Triggers) -> None:
        self._ledgers, self._database, self._triggers = ledgers, ledgers.database, triggers
        self._peaceful: dict[int, int] = {}  # By scope, the last claim up to which it had no conflict.

    async def queue_due(self) -> None:
        backlogs, now = await consolidation.backlogs(self._database, self._triggers.turns), times.now()
        self._peaceful = {one.scope_id: self._peaceful.get(one.scope_id, 0) for one in backlogs if one.last_claim}
        left = _MOST_A_ROUND
        for one in sorted(backlogs, key=lambda one: one.since):
            due = is_due(one, self._triggers, now)
            unread = one.last_claim > self._peaceful.get(one.scope_id, 0)
            if left and (due or (unread and is_due(one, self._triggers, now, conflict=True))):
                left -= 1
                if due or await self._has_conflict(one):
                    await consolidation.queue(self._database, one.scope_id, asked=False)

    async def _has_conflict(self, backlog: Backlog) -> bool:
        if opened := await self._ledgers.index_of(backlog.scope_id):
            async for _ in contradicted(FactView(opened[0], opened[1].claims)):
                return True
        self._peaceful[backlog.scope_id] = backlog.last_claim
        return False
