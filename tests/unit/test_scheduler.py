import asyncio

import pytest

from quoth_server.access import scheduler
from quoth_server.access.scheduler import FairScheduler

LOUD, QUIET = 1, 2


@pytest.fixture
async def flood(monkeypatch):
    """Six recalls of one tenant. Each notes that it has its turn, and ends when it is let go."""
    monkeypatch.setattr(scheduler, "_AHEAD_SECONDS", 600)
    shared, begun, let_go = FairScheduler(2), [], asyncio.Semaphore(0)

    async def recall(number):
        with shared.track(LOUD):
            async with shared.slot(LOUD):
                begun.append(number)
                await let_go.acquire()

    tasks = [asyncio.create_task(recall(number)) for number in range(6)]
    await settled()
    yield shared, begun, let_go
    for task in tasks:
        task.cancel()


async def settled():
    for _ in range(10):
        await asyncio.sleep(0)


async def test_a_flood_stands_still_while_a_quiet_tenant_recalls_and_then_leaves_it_a_slot(flood, monkeypatch):
    monkeypatch.setattr(scheduler, "_GIVING_WAY_SECONDS", 600)
    shared, begun, let_go = flood
    with shared.visit(QUIET):
        bulk = asyncio.create_task(shared.pauses(LOUD)())
        for _ in range(2):
            let_go.release()
        async with shared.of(QUIET):
            await settled()
        await settled()
        assert (begun, bulk.done()) == ([0, 1], False)
    await bulk
    await settled()
    assert begun == [0, 1, 2]


async def test_in_company_an_import_takes_the_place_of_its_tenants_queued_recalls(flood, monkeypatch):
    monkeypatch.setattr(scheduler, "_GIVING_WAY_SECONDS", 600)
    shared, begun, let_go = flood
    assert shared.pauses(LOUD) is None
    with shared.importing(LOUD):
        with shared.visit(QUIET):
            for _ in range(2):
                let_go.release()
            await settled()
        await settled()
        assert begun == [0, 1]
    await settled()
    assert begun == [0, 1, 2]


async def test_a_recall_that_never_ends_starves_nobody(flood):
    shared, begun, let_go = flood
    with shared.visit(QUIET):
        for _ in range(6):
            let_go.release()
        await shared.pauses(LOUD)()
        while len(begun) < 6:
            await asyncio.sleep(0.01)
    assert begun == list(range(6))
