"""Measure how quickly facts are read from a scope with many claims, through gRPC from another process.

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

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.measuring import resident_mb
from quoth import Record
from support.samples import MONDAY
from support.server_process import ServerProcess

FORMS = ("I live in Town{}.", "I work at Firm{}.", "I use Tool{}.", "I love Band{}.")
CLAIMS_PER_RECORD = 20  # Several, which saves embedding a record for each claim.


def make_records(claim_count, entity_count):
    """Yield records that state so many claims, spread evenly over so many speakers."""
    rng = random.Random(0)
    for number in range(claim_count // CLAIMS_PER_RECORD):
        values = rng.sample(range(200), CLAIMS_PER_RECORD)
        text = " ".join(rng.choice(FORMS).format(value) for value in values)
        yield Record(text, f"Person {number % entity_count}", time=MONDAY - timedelta(hours=number))


def median_milliseconds(call, entity_count):
    """Return the median time of a call, over a hundred random speakers' names."""
    seconds = []
    for entity in random.Random(1).choices(range(entity_count), k=100):
        started = time.perf_counter()
        call(f"Person {entity}")
        seconds.append(time.perf_counter() - started)
    return round(1000 * statistics.median(seconds), 1)


def main():
    """Store the claims, and print the median time of each kind of read."""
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
        scope.ingest(make_records(options.claims, options.entities))

        calls = {
            "facts_ms": lambda name: scope.facts(entity=name),
            "profile_ms": scope.profile,
            "search_ms": lambda name: scope.search_facts("which town is home"),
            "recall_ms": lambda name: scope.recall(f"Where does {name} live?", budget=500),
        }
        figures = {
            "claims": sum(len(fact.sources) for fact in scope.facts(all_time=True)),
            "facts_of_one": len(scope.facts(entity="Person 0")),
            **{name: median_milliseconds(call, options.entities) for name, call in calls.items()},
            "resident_mb": resident_mb(server),
        }
        print(json.dumps(figures))


if __name__ == "__main__":
    main()
