"""Giving claims their vectors and committing them."""

import asyncio
from collections.abc import Sequence

from quoth_server.domain import limits
from quoth_server.domain.claims import Claim, Kind
from quoth_server.domain.jobs import Job
from quoth_server.domain.scopes import Scope
from quoth_server.index.vectors import quantise
from quoth_server.knowledge import claiming
from quoth_server.models.active import ActiveModel, Loaded
from quoth_server.models.plugins import Plugins
from quoth_server.store import claims, records, scopes
from quoth_server.store.claims import Embedded
from quoth_server.store.database import Database

_EMBEDDED_CHARACTERS = 800


def sentence(claim: Claim) -> str:
    """What is embedded. It has no subject, since names change, and with one all of a person's facts look alike."""
    words = claim.value if claim.kind is Kind.EPISODE else f"{claim.predicate.replace('_', ' ')} {claim.value}"
    return words[:_EMBEDDED_CHARACTERS]


async def embedded(new: Sequence[Claim], model: Loaded, *, urgent: bool) -> list[Embedded]:
    texts = list(dict.fromkeys(sentence(claim) for claim in new if not claim.target))
    rows = quantise(await model.encoder.documents(texts, urgent=urgent)) if texts else ()
    vectors = {text: row.tobytes() for text, row in zip(texts, rows, strict=True)}
    return [Embedded(claim, None if claim.target else vectors[sentence(claim)]) for claim in new]


async def derive(database: Database, scope: Scope, new: Sequence[Claim], model: Loaded, *, urgent: bool) -> None:
    if new:
        await claims.derive(database, scope.id, await embedded(new, model, urgent=urgent), model.model_id)
        model.count(scope, set(map(sentence, new)))


async def apply_rules(database: Database, scope: Scope, model: Loaded, job: Job, plugins: Plugins) -> None:
    def draw() -> list[Claim]:
        return [claim for record in run for claim in (*claiming.by_rules(record), *claiming.by_plugin(record, plugins))]

    seq = job.first_seq - 1
    while seq < job.last_seq and (run := await records.run_after(database, scope, seq, limits.BATCH, job.last_seq)):
        await derive(database, scope, await asyncio.to_thread(draw), model, urgent=job.urgent)
        seq = run[-1].seq


async def embed_missing(database: Database, model: ActiveModel, job: Job) -> None:
    """The handler of EMBED_FACTS jobs."""
    if (scope := await scopes.by_id(database, job.scope_id)) is None:
        return
    loaded = await model.current(scope.model_id)
    last = job.last_seq or scope.last_claim
    for first in range(job.first_seq or 1, last + 1, limits.BATCH):
        stored = await claims.between(database, scope, first, min(first + limits.BATCH - 1, last))
        done = await embedded([claim for claim, vector in stored if not vector], loaded, urgent=False)
        if data := {claim.seq: vector for claim, vector in done if vector}:
            await claims.save_vectors(database, scope.id, loaded.model_id, data)
            loaded.count(scope, {sentence(claim) for claim, vector in done if vector})
