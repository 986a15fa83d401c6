"""Measure the time and the peak memory of `quoth import` as a whole process, on made-up files of several sizes.

    python tests/benchmarks/importing.py [--format chatgpt jsonl] [--megabytes 125 500] [--store]

It is a dry run, unless --store starts a server and imports with --no-wait. The server is killed once the records are
durable. If the CPU seconds for each 100 MB are the same at every size, then the time is linear.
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
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent))

from support.samples import MONDAY
from support.server_process import ServerProcess

CONVERSATION_TURNS = 20
SAMPLE_SECONDS = 0.02  # How often the importing process is looked at.

RNG = random.Random(0)
ASCII_WORDS = ["".join(RNG.choices("etaoinshrdlucm", k=RNG.randint(2, 9))) for _ in range(20_000)]
NON_ASCII_WORDS = ["café", "🙂"] * 20
PROSE = RNG.choices(ASCII_WORDS + NON_ASCII_WORDS, k=1_000_000)


class FileFormat(NamedTuple):
    """How to write a made-up file in one format."""

    header: str
    make_item: Callable[[int], str]
    """Returns the text of the item with that number."""
    separator: str
    footer: str


class ImportCost(NamedTuple):
    """What one run of `quoth import` stored, and what it cost the client."""

    record_count: int
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def make_text(min_words, max_words):
    """Return a random run of made-up words."""
    start = RNG.randrange(len(PROSE) - max_words)
    end = start + RNG.randint(min_words, max_words)
    return " ".join(PROSE[start:end])


def message_time(number):
    """Return when the message with that number was sent. There is one every 20 seconds."""
    return MONDAY + timedelta(seconds=20 * number)


def make_chatgpt_conversation(number):
    """Return the JSON of a conversation, with the bookkeeping that a real export has round each turn."""
    message_ids = [str(uuid.UUID(int=RNG.getrandbits(128))) for _ in range(CONVERSATION_TURNS)]
    mapping = {}
    parent_id = None
    for turn, message_id in enumerate(message_ids):
        role = "assistant" if turn % 2 else "user"
        text = make_text(50, 400) if role == "assistant" else make_text(5, 60)
        message = {
            "id": message_id,
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": message_time(CONVERSATION_TURNS * number + turn).timestamp(),
            "content": {"content_type": "text", "parts": [text]},
            "status": "finished_successfully",
            "metadata": {"model_slug": "made-up", "parent_id": parent_id},
            "recipient": "all",
        }
        child_ids = message_ids[turn + 1 : turn + 2]
        mapping[message_id] = {"id": message_id, "message": message, "parent": parent_id, "children": child_ids}
        parent_id = message_id

    conversation = {
        "title": make_text(2, 5),
        "mapping": mapping,
        "current_node": message_ids[-1],
        "id": f"conversation-{number}",
    }
    return json.dumps(conversation, ensure_ascii=False)


def make_json_record(number):
    """Return one record as a JSON object."""
    record = {"text": make_text(5, 40), "speaker": "Ann", "time": message_time(number).isoformat()}
    return json.dumps(record, ensure_ascii=False)


def make_csv_row(number):
    """Return one record as a row of time, speaker and text."""
    return f"{message_time(number).isoformat()},Ann,{make_text(5, 40)}"


def make_whatsapp_line(number):
    """Return one message of a chat between two people, as WhatsApp exports it."""
    speaker = "Bo" if number % 2 else "Ann"
    return f"{message_time(number):%Y-%m-%d, %H:%M} - {speaker}: {make_text(5, 40)}"


FORMATS = {
    "chatgpt": FileFormat("[", make_chatgpt_conversation, separator=", ", footer="]"),
    "jsonl": FileFormat("", make_json_record, separator="\n", footer="\n"),
    "json": FileFormat('{"results": [', make_json_record, separator=", ", footer="]}"),
    "csv": FileFormat("time,speaker,text\n", make_csv_row, separator="\n", footer="\n"),
    "whatsapp": FileFormat("", make_whatsapp_line, separator="\n", footer="\n"),
}


def write_file(path, file_format, megabytes):
    """Write a made-up file of at least that size."""
    with path.open("wb") as file:
        written_bytes = 0
        number = 0
        while written_bytes < megabytes * 1e6:
            prefix = file_format.separator if number else file_format.header
            written_bytes += file.write((prefix + file_format.make_item(number)).encode())
            number += 1
        file.write(file_format.footer.encode())


def measure_import(path, *flags, **environment):
    """Run `quoth import` on a file with some more flags and environment variables, and return what it cost."""
    command = [sys.executable, "-m", "quoth", "import", path, "--json", "--timezone", "UTC", *flags]
    peak_bytes = 0
    cpu_seconds = 0.0
    started = time.monotonic()
    with psutil.Popen(command, stdout=subprocess.PIPE, env=os.environ | environment) as process:
        while process.poll() is None:  # Sampled, since a child's ru_maxrss starts at its parent's size.
            with contextlib.suppress(psutil.NoSuchProcess):
                peak_bytes = max(peak_bytes, process.memory_info().rss)
                cpu_times = process.cpu_times()
                cpu_seconds = cpu_times.user + cpu_times.system
            time.sleep(SAMPLE_SECONDS)

        assert process.returncode == 0
        record_count = json.load(process.stdout)["stored"]
        return ImportCost(record_count, time.monotonic() - started, cpu_seconds, peak_bytes)


def measure_format(file_format, megabytes, *, store):
    """Write a temporary file, and return the cost of importing it: into a server with `store`, or else as a dry run."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "export")
        write_file(path, file_format, megabytes)
        if not store:
            return measure_import(path, "--dry-run")
        with ServerProcess(Path(folder, "data")) as server:
            return measure_import(path, "--no-wait", "--server", server.address, QUOTH_KEY=server.key)


def main():
    """Print a line of figures for each format at each size."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--format", nargs="+", choices=FORMATS, default=["chatgpt"])
    parser.add_argument("--megabytes", nargs="+", type=int, default=[125, 500])
    parser.add_argument("--store", action="store_true")
    options = parser.parse_args()

    for name, megabytes in itertools.product(options.format, options.megabytes):
        cost = measure_format(FORMATS[name], megabytes, store=options.store)
        print(
            f"{name}, {megabytes} MB: {cost.record_count:,} records in {cost.seconds:.0f} s; "
            f"the client took {cost.peak_bytes / 1e6:.0f} MB and {cost.cpu_seconds:.0f} CPU s, "
            f"{100 * cost.cpu_seconds / megabytes:.1f} for each 100 MB",
            flush=True,
        )


if __name__ == "__main__":
    main()
