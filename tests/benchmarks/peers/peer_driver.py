"""The loop that times a peer. It runs in the peer's own environment, so it uses only the standard library.

`run.py` starts a `with_*.py` script with two arguments: a JSON file of scopes to read, and a JSON file to write.
"""

import json
import sys
import time
from pathlib import Path

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
HIT_COUNT = 100  # That is more than 4,000 tokens of conversation.


def run_peer(store_scope):
    """Store each scope and ask its questions, and write the times and the rankings to the output file.

    `store_scope(name, records)` stores a scope and returns a function that searches it. That function takes a question,
    and returns the positions of the records that it finds, best first.
    """
    scopes_file = Path(sys.argv[1])
    output_file = Path(sys.argv[2])
    ingest_seconds = 0
    recall_seconds = []
    rankings = []

    for number, scope in enumerate(json.loads(scopes_file.read_text())):
        records = [
            {"position": str(position), "line": f"{record['speaker']}: {record['text']}", "time": record["time"]}
            for position, record in enumerate(scope["records"])
        ]
        started = time.perf_counter()
        search = store_scope(f"scope{number}", records)
        ingest_seconds += time.perf_counter() - started

        for question in scope["questions"]:
            started = time.perf_counter()
            positions = [int(position) for position in search(question)]
            rankings.append(list(dict.fromkeys(positions)))
            recall_seconds.append(time.perf_counter() - started)

    output_file.write_text(json.dumps([ingest_seconds, recall_seconds, rankings]))
