"""Tests that the service is usable with grpcurl alone; `tests/slow/docs/test_docs.py` runs the API page's examples."""

import json
import os
import subprocess

import pytest

from quoth.v1 import errors_pb2
from quoth_server.api.middleware import GRPC_CODES
from quoth_server.domain.errors import Reason
from support.harness import ROOT, program

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def shell(server, key):
    """A function that runs a bash script with grpcurl on its path and the default address swapped for the server's."""
    path = os.pathsep.join([str(ROOT / ".tools/grpcurl/bin"), os.environ["PATH"]])
    program("grpcurl", ROOT / ".tools/grpcurl/bin")

    def run(script):
        script = script.replace("127.0.0.1:50051", server.address)
        environment = os.environ | {"PATH": path, "QUOTH_KEY": key}
        return subprocess.run(["bash", "-ec", script], capture_output=True, text=True, env=environment, check=False)

    return run


def test_reflection_needs_no_key_and_keeps_the_comments(shell):
    described = shell(
        "for s in MemoryService ErrorReason; do grpcurl -plaintext 127.0.0.1:50051 describe quoth.v1.$s; done"
    )
    assert "acknowledges each record once it is durable" in described.stdout
    assert "ERROR_REASON_BAD_KEY" in described.stdout


def test_an_error_carries_its_reason_as_error_info(shell):
    result = shell("grpcurl -plaintext -format-error 127.0.0.1:50051 quoth.v1.AdminService/GetStatus")
    (detail,) = json.loads(result.stdout or result.stderr)["details"]
    assert detail == {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "BAD_KEY", "domain": "quoth"}


def test_every_reason_is_in_the_proto_and_has_a_status():
    assert [f"ERROR_REASON_{reason.name}" for reason in Reason] == errors_pb2.ErrorReason.keys()[1:]
    assert set(GRPC_CODES) == set(Reason)
