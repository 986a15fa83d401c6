import asyncio
import inspect
import subprocess
import sys

import pytest

from quoth import AsyncMemory, AsyncScope, AuthenticationError, Memory, Pack, Record, Scope, aio
from support.harness import eventually
from support.samples import filler, texts


@pytest.mark.parametrize(("blocking", "twin"), [(Memory, AsyncMemory), (Scope, AsyncScope)])
def test_every_method_has_an_async_twin_with_the_same_parameters(blocking, twin):
    def methods(kind):
        return {name: list(inspect.signature(getattr(kind, name)).parameters) for name in dir(kind) if name[0] != "_"}

    assert methods(twin) == methods(blocking)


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
    busy, submit = [], aio._threads.submit
    monkeypatch.setattr(aio._threads, "submit", lambda *arguments: busy.append(submit(*arguments)) or busy[-1])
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
    await asyncio.to_thread(eventually, lambda: all(future.done() for future in busy))
    assert (await scope.recall("quick")).evidence[0].text == "quick"
    await memory.close()


TWO = """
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


def test_two_open_memories_stay_apart_and_keep_stderr_quiet(tmp_path):
    result = subprocess.run(
        [sys.executable, "-c", TWO, tmp_path / "a", tmp_path / "b"], capture_output=True, text=True, check=False
    )
    assert (result.stdout, result.stderr) == ("[True, True]\n" * 2, "")
