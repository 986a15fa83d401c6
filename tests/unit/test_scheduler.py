"""What FairScheduler promises to tenants. The clock moves only when a test moves it, so nothing here is timed."""

import asyncio
import random

import pytest

from quoth_server.access import scheduler as scheduler_module
from quoth_server.access.scheduler import FairScheduler
from quoth_server.domain.errors import RetryLaterError

FLOODER = 1
QUIET = 2
OTHER_FLOODER = 3

SLOTS = 2
FLOOD_SIZE = 20
GIVE_WAY_SECONDS = 0.04  # As docs/operating/operations.md promises.
MAX_WAITING = 512  # Likewise.


class Recall:
    """A recall that asks for a slot as the pipeline does, and holds it until the test lets it finish."""

    def __init__(self, scheduler, tenant):
        self.tenant = tenant
        self.has_slot = False
        self.may_finish = asyncio.Event()
        self.task = asyncio.create_task(self._run(scheduler))

    async def _run(self, scheduler):
        with scheduler.track(self.tenant):
            async with scheduler.slot(self.tenant):
                self.has_slot = True
                try:
                    await self.may_finish.wait()
                finally:
                    self.has_slot = False


class Simulation:
    """A scheduler, its recalls and its clock. Each method returns once every task has gone as far as it can."""

    def __init__(self):
        self.scheduler = FairScheduler(SLOTS)
        self.recalls = []
        self._now = 1000.0

    def monotonic(self):
        return self._now

    def running(self):
        return [recall for recall in self.recalls if recall.has_slot]

    def running_tenants(self):
        return sorted(recall.tenant for recall in self.running())

    def unfinished(self):
        return [recall for recall in self.recalls if not recall.task.done()]

    async def start(self, tenant, count=1):
        recalls = [Recall(self.scheduler, tenant) for _ in range(count)]
        self.recalls += recalls
        await self.settle()
        return recalls

    async def finish(self, recalls):
        for recall in recalls:
            recall.may_finish.set()
        await self.settle()

    async def cancel(self, recalls):
        for recall in recalls:
            recall.task.cancel()
        await self.settle()

    async def pass_time(self, seconds):
        self._now += seconds
        await self.settle()

    async def settle(self):
        for _ in range(20):
            await asyncio.sleep(0)


@pytest.fixture
async def simulation(monkeypatch):
    simulation = Simulation()
    with monkeypatch.context() as patch:
        patch.setattr(scheduler_module, "time", simulation)
        patch.setattr(asyncio.get_running_loop(), "time", simulation.monotonic)
        yield simulation
        await simulation.cancel(simulation.unfinished())


async def test_a_tenant_that_is_alone_uses_every_slot_and_is_served_in_order(simulation):
    flood = await simulation.start(FLOODER, FLOOD_SIZE)
    for first in range(0, FLOOD_SIZE, SLOTS):
        assert simulation.running() == flood[first : first + SLOTS]
        await simulation.finish(simulation.running())
    assert simulation.unfinished() == []


async def test_a_quiet_tenant_gets_the_first_free_slot_ahead_of_a_flood(simulation):
    flood = await simulation.start(FLOODER, FLOOD_SIZE)
    await simulation.start(QUIET)
    assert simulation.running_tenants() == [FLOODER, FLOODER]

    await simulation.finish(flood[:1])
    assert simulation.running_tenants() == [FLOODER, QUIET]


async def test_a_flood_starts_no_recall_while_a_quiet_tenants_goes_through(simulation):
    flood = await simulation.start(FLOODER, FLOOD_SIZE)
    quiet_recalls = await simulation.start(QUIET)
    await simulation.finish(flood[:SLOTS])
    assert simulation.running_tenants() == [QUIET]

    await simulation.finish(quiet_recalls)
    assert simulation.running_tenants() == [FLOODER]


async def test_a_slot_is_kept_free_for_a_quiet_tenant_until_it_stops_recalling(simulation):
    await simulation.finish(await simulation.start(QUIET))
    await simulation.start(FLOODER, FLOOD_SIZE)
    await simulation.finish(simulation.running())

    for _ in range(3):
        await simulation.pass_time(1)
        assert simulation.running_tenants() == [FLOODER]
        quiet_recalls = await simulation.start(QUIET)
        assert simulation.running_tenants() == [FLOODER, QUIET]
        await simulation.finish(quiet_recalls)

    await simulation.pass_time(60)
    assert simulation.running_tenants() == [FLOODER, FLOODER]


async def test_two_floods_take_turns_though_one_came_first(simulation):
    await simulation.start(FLOODER, FLOOD_SIZE)
    await simulation.start(OTHER_FLOODER, FLOOD_SIZE)
    await simulation.finish(simulation.running())

    for _ in range(5):
        assert simulation.running_tenants() == [FLOODER, OTHER_FLOODER]
        await simulation.finish(simulation.running())


async def test_a_flood_is_not_starved_by_a_quiet_tenant_that_always_has_a_new_recall(simulation):
    flood = await simulation.start(FLOODER, FLOOD_SIZE)
    quiet_recalls = await simulation.start(QUIET)

    for _ in range(FLOOD_SIZE):
        await simulation.finish([recall for recall in flood if recall.has_slot])
        next_recalls = await simulation.start(QUIET)
        await simulation.finish(quiet_recalls)
        quiet_recalls = next_recalls
        await simulation.pass_time(GIVE_WAY_SECONDS * 1.1)
    assert simulation.unfinished() == quiet_recalls


async def test_a_flood_goes_on_beside_a_recall_that_never_ends(simulation):
    flood = await simulation.start(FLOODER, FLOOD_SIZE)
    stuck_recalls = await simulation.start(QUIET)
    await simulation.finish(flood[:SLOTS])
    await simulation.pass_time(1)

    for recall in flood[SLOTS:]:
        assert recall.has_slot
        await simulation.finish([recall])
    assert simulation.unfinished() == stuck_recalls


async def test_cancelling_a_running_recall_frees_its_slot(simulation):
    recalls = await simulation.start(FLOODER, SLOTS + 1)
    await simulation.cancel(recalls[:1])
    assert simulation.running() == recalls[1:]


async def test_cancelling_a_waiting_recall_neither_frees_nor_loses_a_slot(simulation):
    running = await simulation.start(FLOODER, SLOTS)
    cancelled = await simulation.start(FLOODER)
    waiting = await simulation.start(FLOODER, SLOTS + 1)

    await simulation.cancel(cancelled)
    assert simulation.running() == running
    await simulation.finish(running)
    assert simulation.running() == waiting[:SLOTS]


async def test_a_recall_that_is_cancelled_just_as_it_gets_a_slot_passes_it_on(simulation):
    await simulation.start(FLOODER, SLOTS - 1)
    async with simulation.scheduler.slot(FLOODER):
        cancelled, waiting = await simulation.start(FLOODER, 2)
    await simulation.cancel([cancelled])  # It has been given the slot, but has not woken up yet.
    assert waiting.has_slot


@pytest.mark.parametrize("seed", range(5))
async def test_whatever_tenants_do_no_more_run_than_there_are_slots_and_all_are_served(simulation, seed):
    choices = random.Random(seed)
    for _ in range(200):
        action = choices.choice(["start", "finish", "cancel", "wait"])
        if action == "start":
            await simulation.start(choices.choice([FLOODER, QUIET, OTHER_FLOODER]), choices.randint(1, 3))
        elif action == "finish" and simulation.running():
            await simulation.finish([choices.choice(simulation.running())])
        elif action == "cancel" and simulation.unfinished():
            await simulation.cancel([choices.choice(simulation.unfinished())])
        else:
            await simulation.pass_time(choices.choice([0.01, 0.1, 10]))
        assert len(simulation.running()) <= SLOTS

    while simulation.unfinished():
        await simulation.pass_time(1)
        assert 1 <= len(simulation.running()) <= SLOTS
        await simulation.finish(simulation.running())

    await simulation.start(QUIET, SLOTS)
    assert len(simulation.running()) == SLOTS


async def test_a_tenant_whose_queue_is_full_is_refused_and_another_is_not(simulation):
    flood = await simulation.start(FLOODER, SLOTS + MAX_WAITING)
    (refused,) = await simulation.start(FLOODER)
    assert isinstance(refused.task.exception(), RetryLaterError)

    quiet_recalls = await simulation.start(QUIET)
    assert simulation.unfinished() == flood + quiet_recalls


async def test_only_a_tenant_that_would_not_wait_is_told_of_a_free_slot(simulation):
    scheduler = simulation.scheduler
    await simulation.finish(await simulation.start(QUIET))
    await simulation.start(FLOODER, FLOOD_SIZE)
    assert not scheduler.has_free_slot(QUIET)

    await simulation.finish(simulation.running())
    assert scheduler.has_free_slot(QUIET)
    assert not scheduler.has_free_slot(FLOODER)


async def test_bulk_work_does_not_pause_when_no_other_tenant_is_recalling(simulation):
    await simulation.start(FLOODER)
    assert simulation.scheduler.make_pause(FLOODER) is None


async def test_bulk_work_pauses_until_a_quiet_tenants_recall_ends(simulation):
    quiet_recalls = await simulation.start(QUIET)
    pause = simulation.scheduler.make_pause(FLOODER)
    paused = asyncio.create_task(pause())
    await simulation.settle()
    assert not paused.done()

    await simulation.finish(quiet_recalls)
    assert paused.done()


async def test_the_pauses_of_one_piece_of_bulk_work_add_up_to_a_short_time_at_most(simulation):
    await simulation.start(QUIET)
    pause = simulation.scheduler.make_pause(FLOODER)

    async def work_in_steps():
        for _ in range(2):
            await pause()

    work = asyncio.create_task(work_in_steps())
    await simulation.settle()
    await simulation.pass_time(GIVE_WAY_SECONDS * 0.9)
    assert not work.done()
    await simulation.pass_time(GIVE_WAY_SECONDS * 0.2)
    assert work.done()


async def test_a_tenant_that_floods_and_imports_does_not_get_two_shares(simulation):
    await simulation.finish(await simulation.start(QUIET))
    await simulation.start(FLOODER, FLOOD_SIZE)

    with simulation.scheduler.track_import(FLOODER):
        await simulation.finish(simulation.running())
        assert simulation.running() == []
    await simulation.settle()
    assert simulation.running_tenants() == [FLOODER]
