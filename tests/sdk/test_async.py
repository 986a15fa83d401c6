"""The asyncio client, `AsyncMemory` and `AsyncScope`."""

import asyncio
import inspect
import subprocess
import sys

import pytest

from quoth import AsyncMemory, AsyncScope, AuthenticationError, Memory, Pack, Record, Scope, aio
from support.harness import eventually
from support.samples import filler, texts


@pytest.mark.parametrize(("blocking", "asynchronous"), [(Memory, AsyncMemory), (Scope, AsyncScope)])
def test_every_method_has_an_async_version_with_the_same_parameters(blocking, asynchronous):
    def parameters_by_method(cls):
        return {name: list(inspect.signature(getattr(cls, name)).parameters) for name in dir(cls) if name[0] != "_"}

    assert parameters_by_method(asynchronous) == parameters_by_method(blocking)


async def test_streams_are_async_iterators(server, key):
    async def records():
        for record in filler(3):
            yield record

    async with AsyncMemory.connect(server.address, key=key) as memory:
        scope = memory.scope("s")
        acks = await scope.ingest(records()) + await scope.ingest(filler(1), wait=False)
        assert [record.record_id async for record in scope.records()] == [ack.record_id for ack in acks]
        assert (await anext(scope.watch("start"))).kind == "stored"
        *_, pack = [event async for event in scope.recall_stream("ladder")]
        assert isinstance(pack, Pack)
        packs = await asyncio.gather(*(scope.recall(word) for word in ("ladder", "violin")))
        assert [pack.evidence[0].text for pack in packs] == texts(filler(3))[1:]


async def test_errors_are_typed(server):
    async with AsyncMemory.connect(server.address, key="wrong") as memory:
        with pytest.raises(AuthenticationError):
            await memory.scope("s").ingest(filler(1))


async def test_cancelling_a_task_frees_its_thread(tmp_path, endpoint, monkeypatch):
    thread_futures = []
    real_submit = aio._threads.submit

    def recording_submit(*arguments):
        future = real_submit(*arguments)
        thread_futures.append(future)
        return future

    monkeypatch.setattr(aio._threads, "submit", recording_submit)
    memory = await AsyncMemory.open(tmp_path, **endpoint.settings)
    scope = memory.scope("s")
    await scope.remember("quick")

    endpoint.stall_on = "slow"
    calls = (
        scope.remember("slow"),
        scope.recall("slow"),
        scope.ingest([Record("slow")]),
        anext(memory.scope("t").watch()),
    )
    tasks = list(map(asyncio.ensure_future, calls))
    await asyncio.to_thread(eventually, lambda: endpoint.stalled() >= 2)

    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    await asyncio.to_thread(eventually, lambda: all(future.done() for future in thread_futures))
    assert (await scope.recall("quick")).evidence[0].text == "quick"
    await memory.close()


TWO_MEMORIES_SCRIPT = """
import asyncio, sys
from quoth import AsyncMemory

async def use(folder):
    async with AsyncMemory.open(folder) as memory:
        await asyncio.gather(*(memory.scope("s").remember(folder) for _ in range(10)))
        return {item.text for item in (await memory.scope("s").recall("x")).evidence} == {folder}

async def main():
    print(await asyncio.gather(*map(use, sys.argv[1:])))

asyncio.run(main())
asyncio.run(main())
"""


def test_two_open_memories_stay_apart_and_write_nothing_to_stderr(tmp_path):
    result = subprocess.run(
        [sys.executable, "-c", TWO_MEMORIES_SCRIPT, tmp_path / "a", tmp_path / "b"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert (result.stdout, result.stderr) == ("[True, True]\n" * 2, "")
