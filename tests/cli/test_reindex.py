"""`quoth reindex`, which moves a data folder to another embedding model."""

import json
import subprocess
import sys

import pytest

from quoth import Memory, ModelError, Record
from support.command import quoth
from support.harness import eventually
from support.samples import filler


def test_a_running_server_keeps_answering_and_then_follows_the_new_model(tmp_path, endpoint):
    command = ["reindex", "--data", tmp_path, "--embedder", "counted-words", "--embedder-url", endpoint.url, "--json"]
    with Memory.open(tmp_path) as memory:
        first = memory.scope("first")
        second = memory.scope("second")
        first.ingest(filler(5))
        second.ingest([Record("The otter sleeps by the weir.")])

        endpoint.stall_on = "otter"
        interrupted = subprocess.Popen([sys.executable, "-m", "quoth", *command])
        eventually(endpoint.stalled)
        first.remember("Written during the reindex.")
        interrupted.kill()
        interrupted.wait()
        assert "MiniLM" in memory.status().embedder
        assert second.recall("where does the animal rest?").unindexed == 0

        endpoint.released.set()
        assert json.loads(quoth(*command).stdout) == {"embedder": "counted-words", "embedded": 2}
        pack = first.recall("written")
        assert pack.evidence[0].text == "Written during the reindex."
        assert pack.unindexed == 0
        assert endpoint.requests[-1][1]["input"] == ["written"]
        assert second.remember("After it.").indexed

    with Memory.open(tmp_path) as memory:
        assert memory.status().embedder == "counted-words"
    with pytest.raises(ModelError, match="counted-words"):
        Memory.open(tmp_path, embedder="Xenova/all-MiniLM-L6-v2")


def test_a_model_that_fails_leaves_the_data_as_it_was(tmp_path, endpoint):
    with Memory.open(tmp_path) as memory:
        memory.scope("s").remember("Still here.")
        endpoint.fault = 500
        assert quoth("reindex", "--data", tmp_path, "--embedder", "m", "--embedder-url", endpoint.url).returncode == 1
        assert "MiniLM" in memory.status().embedder
        assert memory.scope("s").recall("here").unindexed == 0
