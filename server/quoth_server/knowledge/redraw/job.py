"""The background job that draws the claims of stored records again, and the step of it that `quoth verify` shares."""

import asyncio
import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from quoth_server.domain.claims import Claim
from quoth_server.domain.drawings import FIRST_DRAWING_VERSION, TextSpan, drawing_version_of
from quoth_server.domain.jobs import Job
from quoth_server.domain.records import Embeddings, StoredRecord
from quoth_server.domain.scopes import Scope
from quoth_server.index.claim_index import SubjectResolver, value_key
from quoth_server.knowledge import drawing, extraction
from quoth_server.knowledge.redraw import first_release, planning
from quoth_server.models.current_embedder import CurrentEmbedder, LoadedEmbedder
from quoth_server.models.embedder_pool import noting_documents
from quoth_server.models.plugins import Plugins
from quoth_server.store import records as record_store
from quoth_server.store import redraws, scopes, speakers, vectors
from quoth_server.store.database import Database
from quoth_server.store.redraws import Replacement, StoredDrawing

_RECORDS_PER_COMMIT = 128
_EMBEDDING_POLL_SECONDS = 0.1


async def redraw_claims(database: Database, embedder: CurrentEmbedder, plugins: Plugins, job: Job) -> None:
    """Run a REDRAW job, from the record at which it last stopped."""
    redrawer = ScopeRedrawer(database, plugins)
    while (remaining := await redraws.find_remaining(database, job)) and (
        scope := await scopes.by_id(database, job.scope_id)
    ):
        first_seq = remaining.first_seq
        batch = await record_store.read_after(database, scope, first_seq - 1, _RECORDS_PER_COMMIT, job.last_seq)
        last_seq = batch[-1].seq if batch else job.last_seq
        while await redraws.is_being_embedded(database, scope, first_seq, last_seq):  # Or they would be embedded twice.
            await asyncio.sleep(_EMBEDDING_POLL_SECONDS)

        loaded = await embedder.get(scope.model_id)
        scope = scope._replace(model_id=loaded.model_id)
        embeddings = await vectors.by_seq(database, scope, [record.seq for record in batch])
        await redrawer.redraw(scope, loaded, batch, embeddings, (first_seq, last_seq))


class ScopeRedrawer:
    """Draws the claims of one scope's records again, a batch at a time."""

    def __init__(self, database: Database, plugins: Plugins) -> None:
        self._database = database
        self._plugins = plugins
        self._edits = _EditedValues(database)

    async def redraw(
        self,
        scope: Scope,
        embedder: LoadedEmbedder,
        records: Sequence[StoredRecord],
        embeddings: Embeddings,
        seq_range: tuple[int, int],
    ) -> None:
        """Replace the rules' claims of some records in one commit. They must be all that exist in `seq_range`."""
        with noting_documents() as texts:
            drawn, known = await drawing.draw_claims(embedder.pool, records, embeddings, urgent=False)
            drawn_by_record = _by_record(drawn)

            # Ordinarily once round. If a user changes these records' claims meanwhile, the plan is made again.
            while current := await scopes.by_id(self._database, scope.id):
                await self._edits.catch_up(current)
                stored = await redraws.read_drawing(self._database, current, *seq_range)
                plan, by_plugin, tombstones = await asyncio.to_thread(self._plan, records, drawn_by_record, stored)
                added = await extraction.embed_claims(plan.added, embedder, urgent=False, known=known)
                change = Replacement(plan.erased, added, by_plugin, tombstones)
                if await redraws.replace_drawing(self._database, scope.id, stored, change, embedder.model_id):
                    break
        embedder.count_usage(scope, texts)

    def _plan(
        self, records: Iterable[StoredRecord], drawn: Mapping[int, list[Claim]], stored: StoredDrawing
    ) -> tuple[planning.Plan, set[Claim], list[tuple[int, TextSpan]]]:
        """Return the changes to a batch's claims, the added claims that are a plug-in's, and the new tombstones."""
        plan = planning.Plan()
        by_plugin: set[Claim] = set()
        new_tombstones = []
        stored_by_record = _by_record(stored.claims)
        for record in records:
            if record.seq not in stored.record_seqs:
                continue
            claims = stored_by_record[record.seq]
            plugin_seqs = {claim.seq for claim in claims} & stored.plugin_seqs
            tombstones = stored.tombstones.get(record.seq, [])

            if drawing_version_of(record.seq, stored.outdated) == FIRST_DRAWING_VERSION:
                findings = first_release.examine(record, claims, drawn[record.seq], self._plugins)
                plugin_seqs.update(claim.seq for claim in findings.by_plugin)
                tombstones = [*tombstones, *findings.tombstones]
                new_tombstones += [(record.seq, span) for span in findings.tombstones]
                for claim in findings.by_plugin:
                    if claim.seq not in stored.edits:  # It is stored again with its mark, since a row never changes.
                        plan.replace(claim, claim)
                        by_plugin.add(claim)

            record_plan = planning.plan_record(
                planning.RecordClaims(claims, plugin_seqs, stored.edits, tombstones),
                drawn[record.seq],
                functools.partial(self._edits.was_edited_after, record.arrived),
            )
            plan.erased += record_plan.erased
            plan.added += record_plan.added
        return plan, by_plugin, new_tombstones


class _EditedValues:
    """When users last edited each of a scope's values.

    An edit was meant for all that had been said of its fact, including the words that only today's rules read.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._subjects: SubjectResolver | None = None
        self._times: dict[tuple[object, ...], int] = {}
        self._last_claim = 0

    async def catch_up(self, scope: Scope) -> None:
        """Read the edits that have been made since the last call."""
        for claim, edited in await redraws.read_edited_claims(self._database, scope, self._last_claim):
            self._subjects = self._subjects or SubjectResolver(await speakers.get_speaker_map(self._database, scope))
            key = _key_of(claim, self._subjects)
            self._times[key] = max(edited, self._times.get(key, 0))
        self._last_claim = scope.last_claim

    def was_edited_after(self, instant: int, claim: Claim) -> bool:
        """Return whether a claim with the same subject, predicate and value was edited after an instant."""
        return self._subjects is not None and self._times.get(_key_of(claim, self._subjects), 0) > instant


def _key_of(claim: Claim, subjects: SubjectResolver) -> tuple[object, ...]:
    return subjects.canonical_key(subjects.filing_key(claim)), claim.action, claim.predicate, value_key(claim)


def _by_record(claims: Iterable[Claim]) -> defaultdict[int, list[Claim]]:
    grouped = defaultdict(list)
    for claim in claims:
        grouped[claim.record_seq].append(claim)
    return grouped
