"""Time each HTTP call that the console's pages make on a large scope, and measure the memory that the calls add.

    python tests/benchmarks/console.py FOLDER [--records 100000] [--only WORD]

The first run builds the scope in FOLDER, and later ones reuse it. Its embedder hashes words into 384 dimensions, which
spares the minutes of embedding, so a recall here lacks the few milliseconds that MiniLM takes for its query.
Before each call, every speaker states a different kind of fact, so that the server cannot reuse what it worked out for
an earlier call. Run it on a quiet machine.
"""

import argparse
import itertools
import json
import os
import random
import statistics
import sys
import time
import zlib
from dataclasses import replace
from datetime import timedelta, timezone
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.measuring import SESSION_TURNS, resident_bytes
from quoth import Record
from support.browsing import Tab
from support.samples import MONDAY
from support.server_process import ServerProcess

TESTS_FOLDER = Path(__file__).parent.parent
SCOPE = "large"
SLOW_MILLISECONDS = 200  # A call whose median is above this is flagged.
ROUNDS = 5

DIMENSIONS = 384
TOPIC_COUNT = 200
WORDS_PER_TOPIC = 40
HOURS_BETWEEN_SESSIONS = 6
UTC_OFFSET_HOURS = (-8, 1, 9)
PEOPLE = ("Ana", "Rui", "Mara", "Tomas", "Ines", "Olu")
CLAIM_TEMPLATES = (
    "I live in Town{n}.",
    "I work at Firm{n}.",
    "I love Band{n}.",
    "I use Tool{n}.",
    "Friend{n} lives in Town{m}.",
    "Friend{n} works at Firm{m}.",
    "I will send report {n} to Friend{m} on Friday.",
    "Yesterday I visited Museum{n}.",
)
CLAIM_SHARE = 0.2  # The share of the records that state a fact.


class HashedWords:
    """An embedder plugin that counts a text's words, each in the dimension that its hash selects."""

    name = "hashed-words"

    def embed(self, texts, query):
        """Return a vector for each text."""
        vectors = np.full((len(texts), DIMENSIONS), 0.01, np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            dimensions = [zlib.crc32(word.encode()) % DIMENSIONS for word in text.lower().split()]
            np.add.at(vector, dimensions, 1)
        return vectors


def make_records(count):
    """Yield four conversations a day, in three time zones, each of which keeps to one topic's words.

    The middle record has a speaker, role, source, kind and tag that no other has.
    """
    rng = random.Random(0)
    words = ["".join(rng.choices("bdfgklmnprstaeiou", k=6)) for _ in range(TOPIC_COUNT * WORDS_PER_TOPIC)]
    session_count = count // SESSION_TURNS

    for number in range(count):
        session, turn = divmod(number, SESSION_TURNS)
        topic_start = session % TOPIC_COUNT * WORDS_PER_TOPIC
        topic_words = words[topic_start : topic_start + WORDS_PER_TOPIC]
        text = " ".join(rng.choices(topic_words, k=8) + rng.choices(words, k=6)) + "."
        if rng.random() < CLAIM_SHARE:
            text = rng.choice(CLAIM_TEMPLATES).format(n=rng.randrange(1000), m=rng.randrange(1000))

        session_start = MONDAY - timedelta(hours=HOURS_BETWEEN_SESSIONS * (session_count - session))
        zone = timezone(timedelta(hours=UTC_OFFSET_HOURS[session % len(UTC_OFFSET_HOURS)]))
        record = Record(
            text,
            speaker=PEOPLE[(session + turn % 2) % len(PEOPLE)],
            role="user",
            session=f"s{session}",
            time=(session_start + timedelta(minutes=turn)).astimezone(zone),
            source="chat",
            kind="message",
            tags=[f"t{session % 10}"],
        )
        if number == count // 2:
            record = replace(record, speaker="Guest", role="tool", source="mail", kind="note", tags=["rare"])
        yield record


def build_scope(memory, record_count):
    """Store and consolidate the records, pin about 20, archive 1,000, and assert where each person lives."""
    scope = memory.scope(SCOPE)
    record_ids = [ack.record_id for ack in scope.ingest(make_records(record_count))]
    scope.consolidate()
    scope.pin(record_ids[:: record_count // 20])
    scope.archive(record_ids[1 :: record_count // 1000][:1000])
    for person in PEOPLE:
        scope.assert_fact(person, "lives_in", "Porto", MONDAY - timedelta(days=30))


def admin_calls():
    """Return the calls that name no scope."""
    return {
        "GetStatus": ("Admin", {}),
        "GetMetrics": ("Admin", {}),
        "GetQuotas": ("Admin", {}),
        "ListUsage": ("Admin", {}),
        "ListKeys": ("Admin", {}),
        "ListAudit": ("Admin", {}),
        "ListJobs": ("Job", {"page_size": 50}),
        "ListJobs failed": ("Job", {"states": ["JOB_STATE_FAILED"]}),
        "ListWebhooks": ("Webhook", {}),
        "ListScopes": ("Memory", {}),
    }


def record_calls(rare_record):
    """Return the calls that list and recall records. A filter that matches one record must look at them all."""
    filters = {
        "none": {},
        "speaker": {"filter": {"speakers": ["Ana"]}},
        "rare speaker": {"filter": {"speakers": ["Guest"]}},
        "session": {"filter": {"sessions": [rare_record.session]}},
        "rare role": {"filter": {"roles": ["ROLE_TOOL"]}},
        "rare source": {"filter": {"sources": ["mail"]}},
        "rare kind": {"filter": {"kinds": ["note"]}},
        "tag": {"filter": {"tags": ["t3"]}},
        "rare tag": {"filter": {"tags": ["rare"]}},
        "until": {"filter": {"until": rare_record.time.isoformat()}},
        "archived": {"archived": True},
        "not archived": {"archived": False},
        "pinned": {"pinned": True},
    }
    newest = {"scope": SCOPE, "newest_first": True, "page_size": 50}
    around_quote = newest | filters["session"] | {"start_record_id": rare_record.record_id}
    recall = {"scopes": [SCOPE], "explain": True}
    return {
        "ListSpeakers": ("Memory", {"scope": SCOPE}),
        **{f"ListRecords {name}": ("Memory", newest | fields) for name, fields in filters.items()},
        "ListRecords day": ("Memory", newest | {"day": str(rare_record.time.date())}),
        "ListRecords before a quote": ("Memory", around_quote),
        "ListRecords after a quote": ("Memory", around_quote | {"newest_first": False}),
        **{f"ListDays {name}": ("Memory", newest | fields) for name, fields in filters.items()},
        "GetRecord": ("Memory", {"scope": SCOPE, "record_id": rare_record.record_id}),
        "Recall": ("Memory", recall | {"query": "Where does Ana live?"}),
        "Recall filtered": ("Memory", recall | {"query": rare_record.text} | filters["tag"]),
    }


def knowledge_calls(rare_record, fact):
    """Return the calls that read entities and facts."""
    page = {"scope": SCOPE, "page_size": 50}
    about_ana = {"entities": ["Ana"], "all_time": True}
    return {
        "ListEntities": ("Knowledge", page),
        "ListEntities prefix": ("Knowledge", page | {"prefix": "tow"}),
        "ListEntities as known": ("Knowledge", page | {"known_at": rare_record.arrived_at.isoformat()}),
        "GetNeighbours": ("Knowledge", {"scope": SCOPE, "entity": "Ana", "filter": {"all_time": True}}),
        "GetNeighbours now": ("Knowledge", {"scope": SCOPE, "entity": "Ana"}),
        "ListFacts entity": ("Knowledge", page | {"filter": about_ana}),
        "ListFacts as known": ("Knowledge", page | {"filter": about_ana | {"known_at": MONDAY.isoformat()}}),
        "ListFacts commitments": ("Knowledge", page | {"filter": {"kinds": ["FACT_KIND_COMMITMENT"]}, "by_due": True}),
        "GetFactHistory": ("Knowledge", {"scope": SCOPE, "fact_id": fact.id}),
        "ListConflicts": ("Knowledge", page),
    }


def dynamics_calls(rare_record):
    """Return the calls that read summaries, inspect a record, and preview forgetting and consolidation."""
    preview = {"scope": SCOPE, "preview": True}
    in_a_year = rare_record.arrived_at + timedelta(days=365)
    return {
        "ListSummaries": ("Dynamics", {"scope": SCOPE, "page_size": 20}),
        "Inspect": ("Dynamics", {"scope": SCOPE, "record_id": rare_record.record_id}),
        "Forget preview": ("Dynamics", preview),
        "Forget preview in a year": ("Dynamics", preview | {"as_of": in_a_year.isoformat()}),
        "Consolidate preview": ("Dynamics", preview),
    }


def all_calls(scope):
    """Return the service and the request of each call to time, by a name whose first word is the call's method."""
    rare_record = next(scope.records(speaker="Guest"))
    fact = scope.facts(subject="Ana", predicate="works_at")[0]
    return admin_calls() | record_calls(rare_record) | knowledge_calls(rare_record, fact) | dynamics_calls(rare_record)


def time_http_call(tab, name, service, request):
    """Make a call as the console's page does, and return the milliseconds that it took."""
    method = name.split()[0]
    started = time.perf_counter()
    with tab.stream("POST", f"/quoth.v1.{service}Service/{method}", json=request) as response:
        lines = response.iter_lines()
        if method == "Forget":
            # The page reads only the first message of a preview of forgetting, which has the total.
            lines = itertools.takewhile(bool, lines)
        text = "\n".join(lines)
    assert response.is_success and "event: error" not in text, (name, text)
    return 1000 * (time.perf_counter() - started)


def time_rounds(server, scope, calls):
    """Make each call once a round. Return the times of each by name, and the server's peak memory in bytes."""
    times_by_call = {name: [] for name in calls}
    peak_bytes = 0
    written_ids = []
    templates = itertools.cycle(CLAIM_TEMPLATES[:-1])

    with Tab(server.url) as tab:
        tab.sign_in(key=server.key)
        for number in range(ROUNDS):
            for name, (service, request) in calls.items():
                claims = [Record(next(templates).format(n=number, m=number), person, time=MONDAY) for person in PEOPLE]
                written_ids += [ack.record_id for ack in scope.ingest(claims)]
                times_by_call[name].append(time_http_call(tab, name, service, request))
                peak_bytes = max(peak_bytes, resident_bytes(server))
            scope.delete(written_ids)
    return times_by_call, peak_bytes


def print_times(times_by_call):
    """Print a table of each call's best, median and worst time."""
    print(f"{'ms':32}   best median  worst")
    for name, times in times_by_call.items():
        median = statistics.median(times)
        flag = "SLOW" if median > SLOW_MILLISECONDS else ""
        print(f"{name:32} {min(times):6.0f} {median:6.0f} {max(times):6.0f} {flag}")


def measure(server, scope, name_filter):
    """Time the calls whose names contain `name_filter`, and print their times and the server's memory."""
    idle_bytes = resident_bytes(server)
    started = time.perf_counter()
    scope.recall("Where does Ana live?", reinforce=False)
    index_load_seconds = time.perf_counter() - started
    loaded_bytes = resident_bytes(server)

    calls = {name: call for name, call in all_calls(scope).items() if name_filter in name}
    times_by_call, peak_bytes = time_rounds(server, scope, calls)

    print_times(times_by_call)
    figures = {
        "idle_mb": idle_bytes / 1e6,
        "index_mb": (loaded_bytes - idle_bytes) / 1e6,
        "index_load_s": index_load_seconds,
        "added_by_pages_mb": max(0, peak_bytes - loaded_bytes) / 1e6,
    }
    print(json.dumps({name: round(figure, 1) for name, figure in figures.items()}))


def main():
    """Build the scope if the folder is new, and measure it on a newly started server."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--only", default="", help="Time only the calls with this in their names.")
    options = parser.parse_args()

    os.environ["PYTHONPATH"] = str(TESTS_FOLDER)  # So that the server can import the plugin.
    flags = ("--http", "127.0.0.1:0", "--plugin", "benchmarks.console:HashedWords", "--schedule", "none")
    if not options.folder.exists():
        with ServerProcess(options.folder, *flags) as server, server.connect(timeout=None) as memory:
            build_scope(memory, options.records)
            server.stop()

    with ServerProcess(options.folder, *flags) as server, server.connect() as memory:
        print(f"{memory.status().record_count:,} records")
        measure(server, memory.scope(SCOPE), options.only)
        server.stop()


if __name__ == "__main__":
    main()
