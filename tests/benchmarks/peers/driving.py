"""The half of run.py that runs in a peer's environment, with only the standard library."""

import json
import sys
import time
from pathlib import Path

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
WANTED = 100  # Hits. That is more than 4,000 tokens of conversation.


def drive(load):
    """`load(name, records)` stores a scope, and returns a search: from a question to records' places, best first."""
    loading, asking, rankings = 0, [], []
    for number, scope in enumerate(json.loads(Path(sys.argv[1]).read_text())):
        records = [
            {"place": str(place), "line": f"{record['speaker']}: {record['text']}", "time": record["time"]}
            for place, record in enumerate(scope["records"])
        ]
        started = time.perf_counter()
        search = load(f"scope{number}", records)
        loading += time.perf_counter() - started
        for question in scope["questions"]:
            started = time.perf_counter()
            rankings.append(list(dict.fromkeys(map(int, search(question)))))
            asking.append(time.perf_counter() - started)
    Path(sys.argv[2]).write_text(json.dumps([loading, asking, rankings]))
