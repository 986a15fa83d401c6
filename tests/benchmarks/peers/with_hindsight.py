"""Run Hindsight as a peer: its server on PostgreSQL, keeping chunks rather than extracted facts, and its own client."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from hindsight_client import Hindsight
from peer_driver import EMBEDDER, run_peer

PORT = int(os.environ["HINDSIGHT_API_PORT"])
BATCH_SIZE = 100
MAX_TOKENS = 8000  # As Hindsight counts them. It is generous, so that the largest budget is filled.

os.environ.update(
    HINDSIGHT_API_LLM_PROVIDER="none",
    HINDSIGHT_API_EMBEDDINGS_PROVIDER="local",
    HINDSIGHT_API_EMBEDDINGS_LOCAL_MODEL=EMBEDDER,
    HINDSIGHT_API_ENABLE_RERANKING="false",
    HINDSIGHT_API_RERANKER_LOCAL_MODEL="cross-encoder/ms-marco-MiniLM-L6-v2",  # Loaded, though not used.
    HINDSIGHT_API_MCP_ENABLED="false",
    HINDSIGHT_API_LOG_LEVEL="warning",
)


def is_listening():
    """Return whether Hindsight's server accepts connections yet."""
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", PORT)) == 0


def store_scope(name, records):
    """Store a scope's records, and return a function that searches them."""
    items = [
        {"document_id": record["position"], "content": record["line"], "timestamp": record["time"]}
        for record in records
    ]
    for start in range(0, len(items), BATCH_SIZE):
        client.retain_batch(name, items[start : start + BATCH_SIZE])

    def search(question):
        response = client.recall(name, question["text"], query_timestamp=question["asked"], max_tokens=MAX_TOKENS)
        return [hit.document_id for hit in response.results]

    return search


with subprocess.Popen([Path(sys.executable).parent / "hindsight-api", "--host=127.0.0.1", f"--port={PORT}"]) as server:
    try:
        while not is_listening():
            assert server.poll() is None, "Hindsight's server did not start"
            time.sleep(0.2)
        with Hindsight(f"http://127.0.0.1:{PORT}", timeout=3600) as client:
            run_peer(store_scope)
    finally:
        server.terminate()
