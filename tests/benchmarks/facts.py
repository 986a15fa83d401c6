"""How quickly facts are read from a scope with many claims, through gRPC from another process.

    python tests/benchmarks/facts.py [--claims 100000] [--entities 1000]

Run it on a quiet machine.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent))

from quoth import Record
from support.harness import MONDAY, ServerProcess

FORMS = ("I live in Town{}.", "I work at Firm{}.", "I use Tool{}.", "I love Band{}.")
A_RECORD = 20  # Claims. It spares embedding a record for each.


def records(claims, entities):
    chance = random.Random(0)
    for n in range(claims // A_RECORD):
        text = " ".join(chance.choice(FORMS).format(value) for value in chance.sample(range(200), A_RECORD))
        yield Record(text, f"Person {n % entities}", time=MONDAY - timedelta(hours=n))


def p50(call, entities):
    took = []
    for entity in random.Random(1).choices(range(entities), k=100):
        started = time.perf_counter()
        call(f"Person {entity}")
        took.append(time.perf_counter() - started)
    return round(1000 * statistics.median(took), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--claims", type=int, default=100_000)
    parser.add_argument("--entities", type=int, default=1_000)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        ServerProcess(Path(folder, "data")) as server,
        server.connect() as memory,
    ):
        scope = memory.scope("many")
        scope.ingest(records(options.claims, options.entities))
        calls = {
            "facts_ms": lambda name: scope.facts(entity=name),
            "profile_ms": scope.profile,
            "search_ms": lambda name: scope.search_facts("which town is home"),
            "recall_ms": lambda name: scope.recall(f"Where does {name} live?", budget=500),
        }
        figures = {
            "claims": sum(len(fact.sources) for fact in scope.facts(all_time=True)),
            "facts_of_one": len(scope.facts(entity="Person 0")),
            **{name: p50(call, options.entities) for name, call in calls.items()},
            "resident_mb": round(psutil.Process(server.process.pid).memory_info().rss / 1e6),
        }
        print(json.dumps(figures))


if __name__ == "__main__":
    main()
