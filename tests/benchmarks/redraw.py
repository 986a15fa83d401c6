"""Time the drawing again of the claims that an earlier release stored.

    EARLIER_PYTHON tests/benchmarks/redraw.py FOLDER --write SET.jsonl.xz --records N
    python tests/benchmarks/redraw.py FOLDER

The first command fills a data folder with one scope of a set's turns, so it uses only the SDK's public names.
"""

import argparse
import itertools
import json
import lzma
import resource
import time
from pathlib import Path

from quoth import Memory, Record


def write(folder, set_path, record_count):
    with lzma.open(set_path, "rt") as file:
        turns = [turn for scope in map(json.loads, file) for turn in scope["records"]]
    chosen = itertools.islice(itertools.cycle(turns), record_count)
    with Memory.open(folder, schedule="none") as memory:
        records = (Record(turn["text"], turn.get("speaker", ""), turn.get("role") or "user") for turn in chosen)
        memory.scope("s").ingest(records)


def wait_for_kind(memory, kind):
    """Wait until the jobs of one kind have ended, and return the seconds that that took."""
    started = time.perf_counter()
    while any(job.kind == kind for state in ("queued", "running") for job in memory.jobs(state=state)):
        time.sleep(0.1)
    return time.perf_counter() - started


def measure(folder):
    with Memory.open(folder, schedule="none") as memory:
        (info,) = memory.scopes()
        statements_seconds = wait_for_kind(memory, "statements")
        redraw_seconds = wait_for_kind(memory, "redraw")
        return {
            "records": info.record_count,
            "statements_per_second": round(info.record_count / statements_seconds),
            "redrawn_per_second": round(info.record_count / redraw_seconds),
            "failed_jobs": memory.status().failed_jobs,
            "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", type=Path)
    parser.add_argument("--records", type=int, default=2_000)
    options = parser.parse_args()
    if options.write:
        write(options.folder, options.write, options.records)
    else:
        print(json.dumps(measure(options.folder)))


if __name__ == "__main__":
    main()
