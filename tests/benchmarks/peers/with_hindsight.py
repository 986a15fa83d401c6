"""Hindsight's server on PostgreSQL, keeping chunks rather than extracted facts, through its own client."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from driving import EMBEDDER, drive
from hindsight_client import Hindsight

PORT, BATCH = int(os.environ["HINDSIGHT_API_PORT"]), 100
TOKENS = 8000  # Of its own counting, so that the largest budget is filled.

os.environ.update(
    HINDSIGHT_API_LLM_PROVIDER="none",
    HINDSIGHT_API_EMBEDDINGS_PROVIDER="local",
    HINDSIGHT_API_EMBEDDINGS_LOCAL_MODEL=EMBEDDER,
    HINDSIGHT_API_ENABLE_RERANKING="false",
    HINDSIGHT_API_RERANKER_LOCAL_MODEL="cross-encoder/ms-marco-MiniLM-L6-v2",  # Loaded, though not used.
    HINDSIGHT_API_MCP_ENABLED="false",
    HINDSIGHT_API_LOG_LEVEL="warning",
)


def listening():
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", PORT)) == 0


def load(name, records):
    items = [{"document_id": one["place"], "content": one["line"], "timestamp": one["time"]} for one in records]
    for start in range(0, len(items), BATCH):
        client.retain_batch(name, items[start : start + BATCH])

    def search(question):
        found = client.recall(name, question["text"], query_timestamp=question["asked"], max_tokens=TOKENS)
        return [hit.document_id for hit in found.results]

    return search


with subprocess.Popen([Path(sys.executable).parent / "hindsight-api", "--host=127.0.0.1", f"--port={PORT}"]) as server:
    try:
        while not listening():
            assert server.poll() is None, "Hindsight's server did not start"
            time.sleep(0.2)
        with Hindsight(f"http://127.0.0.1:{PORT}", timeout=3600) as client:
            drive(load)
    finally:
        server.terminate()
