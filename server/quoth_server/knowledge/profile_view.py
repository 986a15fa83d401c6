"""The view from which a profile is written: it has the latest turn of a chat, and knows who the scope's user is."""

import asyncio
import contextlib
from dataclasses import replace

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.keys import PatternAccess, ScopeAccess
from quoth_server.index.claim_index import SubjectResolver
from quoth_server.index.scope_user import find_user
from quoth_server.jobs import wait_for_job
from quoth_server.knowledge.fact_view import FactView, FactViews
from quoth_server.store import jobs, scopes
from quoth_server.store.database import Database

_MAX_WAIT_SECONDS = 5  # As long as a recall waits for a revision.
_LATEST_RECORDS = 16  # More than a turn has, and few enough that their jobs are quickly listed.


async def wait_for_latest_turn(database: Database, access: ScopeAccess, job_access: PatternAccess) -> None:
    """Wait a little for the claims of the small writes that a scope has just had, which a chat loop does not wait for.

    An import is not waited for, and nor is a job that has failed before.
    """
    scope = await scopes.find(database, access)
    if scope is None:
        return

    job_ids = await jobs.list_urgent_indexing(database, scope, scope.last_seq - _LATEST_RECORDS)
    try:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_MAX_WAIT_SECONDS):
                for job_id in job_ids:
                    await wait_for_job(database, job_access, job_id)
    except ServiceError as error:
        if error.reason is not Reason.NOT_FOUND:  # Then the scope was deleted meanwhile, and reads as empty.
            raise


async def open_user_view(fact_views: FactViews, access: ScopeAccess, known_at: int | None) -> FactView:
    """Return a view of a scope's facts in which the subject `user` is its own user, as if that person were its owner.

    So what they wrote under their name and what they wrote without one make a single set of facts.
    """
    view = await fact_views.open(access, known_at)
    opened = await fact_views.open_index(view.scope.id)
    if opened is None:
        return view

    scope, index = opened
    user = await asyncio.to_thread(find_user, index, scope.name)
    speaker_map = index.speaker_map
    if speaker_map.owner or not user:
        return view

    owner_entries = {entry.id: entry for entry in speaker_map.plan_owner(user)}
    with_owner = replace(speaker_map, speakers={**speaker_map.speakers, **owner_entries})
    return FactView(scope, index.claims, known_at, subjects=SubjectResolver(with_owner))
