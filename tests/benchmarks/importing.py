"""Time and peak memory of `quoth import` as a whole process, on made-up files of several sizes.

    python tests/benchmarks/importing.py [--format chatgpt jsonl] [--megabytes 125 500] [--store]

It is a dry run, unless --store starts a server and imports with --no-wait. The server is killed once the records are
durable. The same CPU seconds for each 100 MB at every size show that the time is linear.
"""

import argparse
import contextlib
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from datetime import timedelta
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent))

from support.harness import MONDAY, ServerProcess

CHANCE = random.Random(0)
WORDS = ["".join(CHANCE.choices("etaoinshrdlucm", k=CHANCE.randint(2, 9))) for _ in range(20_000)] + ["café", "🙂"] * 20
PROSE = CHANCE.choices(WORDS, k=1_000_000)


def words(least, most):
    start = CHANCE.randrange(len(PROSE) - most)
    return " ".join(PROSE[start : start + CHANCE.randint(least, most)])


def when(n):
    return MONDAY + timedelta(seconds=20 * n)


def conversation(n):
    """Twenty turns, with the bookkeeping that a real export has round each."""
    ids = [None, *(str(uuid.UUID(int=CHANCE.getrandbits(128))) for _ in range(20))]
    mapping = {}
    for turn, (parent, own) in enumerate(itertools.pairwise(ids)):
        role, text = ("assistant", words(50, 400)) if turn % 2 else ("user", words(5, 60))
        message = {
            "id": own,
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": when(20 * n + turn).timestamp(),
            "content": {"content_type": "text", "parts": [text]},
            "status": "finished_successfully",
            "metadata": {"model_slug": "made-up", "parent_id": parent},
            "recipient": "all",
        }
        mapping[own] = {"id": own, "message": message, "parent": parent, "children": ids[turn + 2 : turn + 3]}
    return {"title": words(2, 5), "mapping": mapping, "current_node": ids[-1], "id": f"conversation-{n}"}


def note(n):
    return json.dumps({"text": words(5, 40), "speaker": "Ann", "time": when(n).isoformat()}, ensure_ascii=False)


# The start of the file, each item, what stands between two, and the end.
WRITERS = {
    "chatgpt": ("[", lambda n: json.dumps(conversation(n), ensure_ascii=False), ", ", "]"),
    "jsonl": ("", note, "\n", "\n"),
    "json": ('{"results": [', note, ", ", "]}"),
    "csv": ("time,speaker,text\n", lambda n: f"{when(n).isoformat()},Ann,{words(5, 40)}", "\n", "\n"),
    "whatsapp": ("", lambda n: f"{when(n):%Y-%m-%d, %H:%M} - {('Ann', 'Bo')[n % 2]}: {words(5, 40)}", "\n", "\n"),
}


def write(path, name, megabytes):
    start, item, between, end = WRITERS[name]
    with path.open("wb") as file:
        written, n = 0, 0
        while written < megabytes * 1e6:
            written += file.write(((between if n else start) + item(n)).encode())
            n += 1
        file.write(end.encode())


def measure(path, *flags, **variables):
    """The records stored, the seconds taken, the client's CPU seconds, and its peak memory in bytes."""
    command = [sys.executable, "-m", "quoth", "import", path, "--json", "--timezone", "UTC", *flags]
    started, peak, cpu = time.monotonic(), 0, 0.0
    with psutil.Popen(command, stdout=subprocess.PIPE, env=os.environ | variables) as process:
        while process.poll() is None:  # Sampled, since a child's ru_maxrss starts at its parent's size.
            with contextlib.suppress(psutil.NoSuchProcess):
                peak, cpu = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
            time.sleep(0.02)
        assert process.returncode == 0
        return json.load(process.stdout)["stored"], time.monotonic() - started, cpu, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--format", nargs="+", choices=WRITERS, default=["chatgpt"])
    parser.add_argument("--megabytes", nargs="+", type=int, default=[125, 500])
    parser.add_argument("--store", action="store_true")
    given = parser.parse_args()
    for name, megabytes in itertools.product(given.format, given.megabytes):
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, "export"), name, megabytes)
            if given.store:
                with ServerProcess(Path(folder, "data")) as server:
                    figures = measure(path, "--no-wait", "--server", server.address, QUOTH_KEY=server.key)
            else:
                figures = measure(path, "--dry-run")
        records, seconds, cpu, peak = figures
        print(
            f"{name}, {megabytes} MB: {records:,} records in {seconds:.0f} s; the client took {peak / 1e6:.0f} MB and "
            f"{cpu:.0f} CPU s, {100 * cpu / megabytes:.1f} for each 100 MB",
            flush=True,
        )


if __name__ == "__main__":
    main()
