"""Feedback on records from those who use them.

It is explicit when a caller pins a record, archives it or gives a verdict on it. It is implicit when a recall uses the
record. A helpful verdict counts as a use too.
"""

import asyncio
import functools
import itertools
import logging
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.errors import ServiceError, format_for_log, invalid_request
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.records import Feedback, Link, Verdict
from quoth_server.domain.scopes import Scope
from quoth_server.dynamics import strength
from quoth_server.index.cache import IndexCache
from quoth_server.store import erase, feedback, quotas, record_state
from quoth_server.store.database import Database
from quoth_server.store.record_state import RecordStateBatch

log = logging.getLogger(__name__)

_HELPFUL_LINK_WEIGHT = 2  # A caller's word that records helped together counts as two packs that merely held them.
_FLUSH_SECONDS = 5  # A crash can lose the uses of this long.
_SCOPES_PER_COMMIT = 16  # Few, so that other writers get their turns.
_MAX_PENDING_USES = 10_000  # For each scope. More pile up only during an outage, and are dropped.


class _Use(NamedTuple):
    """One occasion on which some records and claims were used together."""

    at: int
    record_seqs: Sequence[int]
    claim_seqs: Sequence[int] = ()
    link_weight: int = 1
    """What it adds to the link between each two of the records."""


async def mark_records(
    database: Database, key: Key, scope_name: str, record_ids: Sequence[str], pinned: bool | None, archived: bool | None
) -> tuple[int, int]:
    """Pin or unpin records, and archive or unarchive them. None leaves that mark as it is.

    Return how many records changed, and the scope's revision.
    """
    access = key.authorise_scope(scope_name, Permission.WRITE)
    checked_ids = identifiers.check_labels(record_ids, "record_ids", limits.BATCH_ITEMS)
    if not checked_ids or (pinned is None and archived is None):
        raise invalid_request("give at least one record id, and pinned or archived")

    def change(states: RecordStateBatch) -> int:
        seqs = states.load_by_id(checked_ids)
        now = times.now()
        old_states = [states[seq] for seq in seqs]
        for seq, old_state in zip(seqs, old_states, strict=True):
            if pinned is not None and pinned != old_state.pinned:
                states.mark(seq, pinned=pinned)
            if archived and not old_state.archived:
                states.mark(seq, archived=now)
            elif archived is False and old_state.archived:
                unarchive(states, seq, now)
        return sum(states[seq] != old_state for seq, old_state in zip(seqs, old_states, strict=True))

    return await record_state.edit(database, access, change)


def unarchive(states: RecordStateBatch, seq: int, now: int) -> None:
    """Bring a record back from the archive. It starts to fade afresh, or the next forgetting would take it again."""
    states.mark(seq, archived=0, faded=False, last_used=now)


async def give_feedback(
    database: Database,
    key: Key,
    scope_name: str,
    query: str,
    asked: datetime,
    ids_by_verdict: Mapping[Verdict | None, Sequence[str]],
) -> int:
    """Store verdicts on how records served a query, and return the scope's revision.

    The record ids under the key None, which must be there, have their verdicts withdrawn.
    """
    access = key.authorise_scope(scope_name, Permission.WRITE)
    limits.check_at_most(limits.QUERY_CHARACTERS, len(query), "the query", "characters")
    if not query.strip() or "\0" in query:
        raise invalid_request("the query is empty or holds NUL; give it as it was asked")
    verdict_by_id = _check_verdicts(ids_by_verdict)
    withdrawn_ids = [record_id for record_id, verdict in verdict_by_id.items() if verdict is None]

    verdict_count = len(verdict_by_id) - len(withdrawn_ids)
    if key.quotas.stored_bytes is not None and verdict_count:  # Each verdict stores a copy of the query.
        await quotas.check_stored_bytes(
            database, key.tenant_id, key.quotas.stored_bytes, verdict_count * len(query.encode())
        )

    def change(states: RecordStateBatch) -> None:
        seq_by_id = dict(zip(verdict_by_id, states.load_by_id(list(verdict_by_id)), strict=True))
        now = times.now()
        verdicts = [
            Feedback(
                record_seq=seq_by_id[record_id],
                verdict=verdict.value,
                query=query,
                asked=times.to_instant(asked),
                utc_offset=times.offset_seconds(asked),
                given=now,
            )
            for record_id, verdict in verdict_by_id.items()
            if verdict is not None
        ]
        withdrawn = [(seq_by_id[record_id], query) for record_id in withdrawn_ids]
        new_verdicts = feedback.store_verdicts(states, verdicts, withdrawn)
        helpful_seqs = [entry.record_seq for entry in new_verdicts if entry.verdict == Verdict.HELPFUL]
        if helpful_seqs:
            _reinforce_helpful(states, helpful_seqs, query, now)

    _, revision = await record_state.edit(database, access, change)
    if withdrawn_ids:
        await erase.purge_copies(database)  # A withdrawn verdict's query is erased with it.
    return revision


def _check_verdicts(ids_by_verdict: Mapping[Verdict | None, Sequence[str]]) -> dict[str, Verdict | None]:
    """Return the verdict on each record. Raise if there are too few or too many records, or one has two verdicts."""
    pairs = []
    for verdict, record_ids in ids_by_verdict.items():
        pairs += [
            (record_id, verdict)
            for record_id in identifiers.check_labels(record_ids, "the feedback", limits.SMALL_BATCH_ITEMS)
        ]
    limits.check_within(range(1, limits.SMALL_BATCH_ITEMS + 1), len(pairs), "the number of records")

    all_ids = [record_id for record_id, _verdict in pairs]
    for record_id in all_ids:
        if all_ids.count(record_id) > 1:
            raise invalid_request(f"the record {record_id!r} has two verdicts; give it one")
    return dict(pairs)


def _reinforce_helpful(states: RecordStateBatch, seqs: Sequence[int], query: str, now: int) -> None:
    """Count a use of helpful records, and link them to those that were found helpful for the same query before."""
    earlier_seqs = feedback.find_recently_helpful(states, query).difference(seqs)
    _apply_uses(states, [_Use(now, seqs, link_weight=_HELPFUL_LINK_WEIGHT)])
    states.add_links(
        [(seq, Link(earlier, times_together=_HELPFUL_LINK_WEIGHT)) for seq in seqs for earlier in earlier_seqs]
    )


class UseCounter:
    """The uses that recalls make of records and claims. They are kept in memory, and regularly saved in batches."""

    def __init__(self, database: Database, indexes: IndexCache) -> None:
        self._database = database
        self._indexes = indexes
        self._pending: dict[int, tuple[Scope, list[_Use]]] = {}  # By scope id.
        self._write_lock = asyncio.Lock()
        self._flush_task = asyncio.create_task(self._flush_regularly())

    def add(self, scope: Scope, record_seqs: Sequence[int], claim_seqs: Sequence[int]) -> None:
        """Count one use of some records and claims, which served together."""
        if not record_seqs and not claim_seqs:
            return
        uses = self._pending_uses(scope)
        if len(uses) < _MAX_PENDING_USES:
            uses.append(_Use(times.now(), record_seqs, claim_seqs))

    async def flush(self, scope_name: str | None = None) -> None:
        """Save the uses of the scopes with this name, or of all scopes. If that fails, they stay pending."""
        scope_ids = [scope.id for scope, _uses in self._pending.values() if scope_name in (None, scope.name)]
        # Go round once even for no scopes, to wait for a write that is under way.
        for start in range(0, max(len(scope_ids), 1), _SCOPES_PER_COMMIT):
            await asyncio.shield(self._write(scope_ids[start : start + _SCOPES_PER_COMMIT]))

    async def close(self) -> None:
        """Stop the regular saving, and try to save once more."""
        self._flush_task.cancel()
        await self._try_flush()

    def _pending_uses(self, scope: Scope) -> list[_Use]:
        _scope, uses = self._pending.setdefault(scope.id, (scope, []))
        return uses

    async def _write(self, scope_ids: Sequence[int]) -> None:
        async with self._write_lock:
            taken = [self._pending.pop(scope_id) for scope_id in scope_ids if scope_id in self._pending]
            if not taken:
                return
            changes = [(scope, functools.partial(_apply_uses, uses=uses)) for scope, uses in taken]
            try:
                for scope in await record_state.edit_scopes(self._database, changes):
                    self._indexes.catch_up(scope)
            except ServiceError:
                for scope, uses in taken:
                    self._pending_uses(scope)[:0] = uses  # Ahead of any that have come since.
                raise

    async def _try_flush(self) -> None:
        try:
            await self.flush()
        except Exception as error:  # The next round must still come.
            log.warning("Uses are not saved yet: %s", format_for_log(error))

    async def _flush_regularly(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_SECONDS)
            await self._try_flush()


def _apply_uses(states: RecordStateBatch, uses: Sequence[_Use]) -> None:
    """Strengthen each record and claim that was used, and link the records that were used together."""
    live_seqs = set(states.load({seq for use in uses for seq in use.record_seqs}))
    claims = states.read_claim_usage({seq for use in uses for seq in use.claim_seqs})
    for use in uses:
        for seq in live_seqs.intersection(use.record_seqs):
            usage = strength.after_use(states[seq].usage, states.arrivals[seq], use.at)
            states.change(seq, **usage._asdict())
        for seq in claims.keys() & use.claim_seqs:
            recorded, usage = claims[seq]
            claims[seq] = (recorded, strength.after_use(usage, recorded, use.at))
    for seq, (_recorded, usage) in claims.items():
        states.set_claim_usage(seq, usage)

    links = []
    for use in uses:
        for seq, other_seq in itertools.combinations(use.record_seqs, 2):
            links.append((seq, Link(other_seq, times_together=use.link_weight)))
    states.add_links(links)
