"""The blocking client: streaming ingest, errors, opening and closing, and running with a phone's packages."""

import os
import queue
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from quoth import InvalidRequestError, Memory, NotFoundError, QuothError, Record, UnavailableError
from support.harness import ROOT, eventually, free_port, program
from support.relay import Relay
from support.samples import filler, texts


def test_a_stream_larger_than_the_window_is_acked_in_order(faulty):
    sent = [Record("\ud800" if n % 1000 == 999 else f"n{n}", external_id=str(n)) for n in range(4500)]
    reported_acks = []

    acks = faulty.scope("s").ingest(iter(sent), wait=False, on_ack=reported_acks.append)

    assert [ack.external_id for ack in acks] == [record.external_id for record in sent]
    assert [n for n, ack in enumerate(acks) if ack.status != "STORED"] == [999, 1999, 2999, 3999]
    assert reported_acks == acks
    assert len(list(faulty.scope("s").records())) == 4496


def test_large_records_are_spread_over_several_messages(faulty, endpoint):
    endpoint.stall_on = "锅"
    acks = faulty.scope("s").ingest([Record("锅" * 200_000)] * 30, wait=False)
    assert [ack.status for ack in acks] == ["STORED"] * 30
    assert len(list(faulty.scope("s").records())) == 30


def test_a_slow_source_is_sent_without_waiting_for_a_full_batch(scope):
    acks = queue.Queue()

    def records():
        yield Record("first")
        yield Record(f"after {acks.get(timeout=60).status}")

    scope.ingest(records(), on_ack=acks.put)
    assert texts(scope.records()) == ["first", "after STORED"]


def test_records_from_a_failing_source_are_stored_before_its_error_is_raised(scope):
    def records():
        yield from filler(3)
        raise KeyError("source")

    with pytest.raises(KeyError, match="source"):
        scope.ingest(records())
    assert len(list(scope.records())) == 3


def test_a_second_outage_while_indexing_is_slow_gets_a_new_retry_period(faulty, endpoint):
    endpoint.stall_on = "slow"
    retry_seconds = 3
    connection = faulty._connection
    with (
        ThreadPoolExecutor() as pool,
        Relay(connection.address) as relay,
        Memory.connect(relay.address, connection.credentials.key, retry_for=retry_seconds) as memory,
    ):
        memory.status()
        relay.loses_answers = True
        upload = pool.submit(memory.scope("s").ingest, [Record("slow")])
        eventually(lambda: list(faulty.scope("s").records()))
        relay.cut()
        relay.loses_answers = False

        time.sleep(retry_seconds + 0.5)
        relay.cut()
        endpoint.released.set()
        assert [ack.indexed for ack in upload.result(60)] == [True]


def test_nothing_to_send_is_no_error(scope):
    assert scope.ingest([]) == []
    assert [ack.status for ack in scope.ingest([Record("\ud800")] * 2)] == ["REJECTED"] * 2


def test_a_single_id_or_tag_can_be_passed_without_a_list(scope):
    assert scope.delete(scope.remember("x", tags="whole").record_id) == 1


def test_a_server_that_is_down_gives_one_line_that_says_what_to_do():
    with Memory.connect(f"127.0.0.1:{free_port()}", key="k", retry_for=0.2) as memory:
        for call in (
            memory.status,
            lambda: memory.scope("s").recall("x"),
            lambda: memory.scope("s").ingest(filler(9000)),
        ):
            with pytest.raises(UnavailableError, match=r"^cannot reach .* quoth serve.*$"):
                call()
    with pytest.raises(InvalidRequestError, match="HOST:PORT"):
        Memory.connect("http://localhost:50051")


def test_a_call_on_a_closed_memory_raises_an_error(memory):
    memory.close()
    with pytest.raises(QuothError, match="closed"):
        memory.status()


def test_opening_with_create_false_creates_nothing(tmp_path):
    for folder in (tmp_path, tmp_path / "missing"):
        with pytest.raises(NotFoundError, match="no memory"):
            Memory.open(folder, create=False)
    assert list(tmp_path.iterdir()) == []


def test_a_program_that_forgets_to_close_exits_cleanly(tmp_path):
    script = (
        "import atexit, sys, time, quoth;"
        "quoth.Memory.open(sys.argv[1]).scope('s').ingest([quoth.Record('x')] * 3000, wait=False);"
        "atexit.register(time.sleep, 1)"  # So that jobs go on between the end of Python's threads and the closing.
    )
    result = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True)
    assert result.stderr == ""
    with Memory.open(tmp_path, create=False) as memory:
        assert memory.status().record_count == 3000


PHONE_SCRIPT = """
import importlib.metadata, sys, grpc
from google.protobuf.internal import api_implementation
from quoth import Memory, PermissionDeniedError, QuothError, Record
installed = importlib.metadata.distributions()
print(sorted(f"{d.name} {d.version}" for d in installed if d.name not in ("pip", "setuptools")))
print(api_implementation.Type())
with Memory.connect(sys.argv[1]) as memory:
    scope = memory.scope("phone")
    changes = scope.watch()
    print(*(ack.status for ack in scope.ingest([Record("Buy stamps.", speaker="voice-1"), Record("\\ud800")])))
    scope.name_speaker("voice-1", "Noor")
    print(next(changes).kind, scope.recall("stamps").evidence[0].speaker, len(list(scope.records())))
    try:
        memory.tenants()
    except PermissionDeniedError as error:
        print(error.reason)
try:
    Memory.open(sys.argv[2])
except QuothError as error:
    print("quoth[server]" in str(error))
"""


def test_the_client_works_with_only_the_phones_grpcio_and_protobuf(server, key, tmp_path):
    python = program(str(ROOT / ".tools/phone/bin/python"))
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(ROOT / "sdk/python"), str(ROOT / "server")]),
        "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION": "python",
        "QUOTH_KEY": key,
    }

    output = subprocess.check_output([python, "-c", PHONE_SCRIPT, server.address, tmp_path], env=environment, text=True)

    assert output.splitlines() == [
        "['grpcio 1.64.0', 'protobuf 5.29.6']",
        "python",
        "STORED REJECTED",
        "stored Noor 1",
        "NOT_PERMITTED",
        "True",
    ]


def test_threads_can_open_one_new_folder_at_once(tmp_path):
    def open_and_remember(n):
        with Memory.open(tmp_path) as memory:
            return memory.scope("s").remember(str(n)).indexed

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(open_and_remember, range(3))) == [True] * 3
