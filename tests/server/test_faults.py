"""Crashes, stops, and several processes on one folder."""

import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from harness import Endpoint, ServerProcess, eventually, filler, texts
from quoth import AuthenticationError, Memory, Record, UnavailableError
from quoth.v1 import memory_service_pb2 as pb
from quoth.v1.memory_service_pb2_grpc import MemoryServiceStub


def test_every_acknowledged_record_survives_kill_9_once_and_gets_indexed(tmp_path):
    chance, acknowledged = random.Random(9), {}

    def batches(life):
        for batch in range(200):
            records = [{"text": f"entry {life} {batch} {n}"} for n in range(chance.choice((1, 5, 30)))]
            yield pb.IngestRequest(scope="s", records=[{**record, "external_id": record["text"]} for record in records])

    with ServerProcess(tmp_path / "data") as server:
        for life in range(4):
            with grpc.insecure_channel(server.address) as channel, pytest.raises(grpc.RpcError):
                stream = MemoryServiceStub(channel).Ingest(
                    batches(life), metadata=[("authorization", f"Bearer {server.key}")]
                )
                fatal = chance.randrange(1, 15)
                for number, response in enumerate(stream):
                    acknowledged |= {ack.external_id: ack.record_id for ack in response.acks}
                    if number == fatal:
                        time.sleep(chance.random() / 30)
                        server.kill()
            server.start()
        with server.connect() as memory:
            stored = list(memory.scope("s").records())
            assert acknowledged.items() <= {record.text: record.record_id for record in stored}.items()
            assert len(set(texts(stored))) == len(stored) == memory.status().record_count
            eventually(lambda: memory.status().pending_jobs == 0)
            assert (memory.status().failed_jobs, memory.scope("s").recall("entry").unindexed) == (0, 0)


def test_the_client_carries_an_ingest_and_a_watch_across_a_crash(tmp_path):
    sent = filler(300)
    with ServerProcess(tmp_path / "data") as server, server.connect(retry_for=120) as memory:
        scope = memory.scope("s")
        changes = scope.watch()

        def records():
            yield from sent[:150]
            eventually(lambda: list(memory.scopes()))
            server.kill()
            yield from sent[150:200]
            server.start()
            yield from sent[200:]

        acks = scope.ingest(records())
        assert {(ack.status, ack.indexed) for ack in acks} == {("STORED", True)}
        assert [(r.record_id, r.text) for r in scope.records()] == [
            (a.record_id, r.text) for a, r in zip(acks, sent, strict=True)
        ]
        watched = []
        while len(watched) < len(sent):
            change = next(changes)
            watched += change.record_ids if change.kind == "stored" else []
        assert watched == [ack.record_id for ack in acks]


WRITER = """
import sys
from quoth import Memory, Record
with Memory.open(sys.argv[1]) as memory:
    scope = memory.scope("s")
    for n in range(20):
        own, common = Record(f"from {sys.argv[2]} {n}"), Record(f"common {n}", external_id=f"common {n}")
        scope.ingest([own, common], wait=n == 19)
"""


def test_two_processes_that_start_and_write_one_folder_lose_nothing(tmp_path):
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, name], stderr=subprocess.PIPE) for name in "ab"
    ]
    assert [(writer.communicate()[1], writer.returncode) for writer in writers] == [(b"", 0)] * 2
    with Memory.open(tmp_path) as memory:
        expected = [f"{prefix} {n}" for prefix in ("from a", "from b", "common") for n in range(20)]
        assert sorted(texts(memory.scope("s").records())) == sorted(expected)
        assert len(memory.keys()) == 1


def test_one_process_sees_anothers_writes_deletes_and_revocations(tmp_path):
    with ServerProcess(tmp_path / "data") as server, Memory.open(server.folder) as here:
        key = here.create_key()
        with server.connect(key=key.secret) as there:
            here.scope("s").remember("The first note.")
            assert len(there.scope("s").recall("note").evidence) == 1
            changes = there.scope("s").watch()
            ack = here.scope("s").remember("The second note.")
            assert next(changes).record_ids == [ack.record_id]
            assert there.scope("s").recall("second").unindexed == 0
            here.scope("s").delete([ack.record_id])
            assert texts(there.scope("s").recall("second").evidence) == ["The first note."]
            here.revoke_key(key.id)
            with pytest.raises(AuthenticationError, match="revoked"):
                there.status()


def test_a_graceful_stop_finishes_calls_ends_waits_and_hands_jobs_back(tmp_path):
    with (
        Endpoint() as endpoint,
        ServerProcess(tmp_path / "data", "--embedder", "counted-words", "--embedder-url", endpoint.url) as server,
        server.connect(retry_for=0) as memory,
        ThreadPoolExecutor() as pool,
    ):
        scope = memory.scope("s")
        endpoint.stall_on = "slow"
        ack = scope.ingest([Record("slow")], wait=False)[0]
        changes, recall = scope.watch(), pool.submit(scope.recall, "slow")
        eventually(lambda: endpoint.stalled() == 2)
        server.process.send_signal(signal.SIGTERM)
        with pytest.raises(UnavailableError, match="stopping"):
            next(changes)
        endpoint.released.set()
        assert texts(recall.result().evidence) == ["slow"]
        assert server.process.wait(60) == 0
        assert "Traceback" not in server.log
        with Memory.open(server.folder) as reopened:
            assert (reopened.wait_job(ack.job_id).state, reopened.job(ack.job_id).attempts) == ("succeeded", 1)


def test_an_outage_during_the_wait_for_indexing_does_not_repeat_acknowledged_writes(tmp_path, endpoint):
    endpoint.stall_on = "slow"
    with (
        ServerProcess(tmp_path / "data", "--embedder", "counted-words", "--embedder-url", endpoint.url) as server,
        server.connect(retry_for=120) as memory,
        ThreadPoolExecutor() as pool,
    ):
        scope = memory.scope("s")
        streamed = pool.submit(scope.ingest, [Record("slow, old", external_id="doc")], replace=True)
        single = pool.submit(scope.remember, "slow secret", external_id="secret", restore=True)
        eventually(lambda: len(list(scope.records())) == 2)
        scope.remember("new", external_id="doc", replace=True, wait=False)
        scope.delete(external_ids=["secret"])
        server.process.terminate()
        eventually(lambda: "Stopping" in server.log)
        with pytest.raises(UnavailableError), server.connect(retry_for=0) as impatient:
            eventually(lambda: not impatient.status())
        endpoint.released.set()
        server.process.wait()
        server.start()
        assert [(ack.status, ack.indexed) for ack in (*streamed.result(), single.result())] == [("STORED", True)] * 2
        assert texts(scope.records()) == ["new"]
