"""How long each call of the console's pages takes on a large scope, over HTTP, and what they add to the server.

    python tests/benchmarks/console.py FOLDER [--records 100000] [--only WORD]

The first run builds the scope in FOLDER, and later ones reuse it. Its embedder hashes words into 384 dimensions, which
spares the minutes of embedding, so a recall here lacks the few milliseconds that MiniLM takes for its query.
Before each call every speaker states a fact, each of another kind, which outdates what earlier calls worked out about
those. Run it on a quiet machine.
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
from datetime import timedelta, timezone
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(TESTS := Path(__file__).parent.parent))

from quoth import Record
from support.browsing import Tab
from support.harness import MONDAY, ServerProcess

SCOPE, LIMIT_MS, ROUNDS, SESSION_TURNS = "large", 200, 5, 40
PEOPLE = ("Ana", "Rui", "Mara", "Tomas", "Ines", "Olu")
CLAIMS = (
    "I live in Town{n}.",
    "I work at Firm{n}.",
    "I love Band{n}.",
    "I use Tool{n}.",
    "Friend{n} lives in Town{m}.",
    "Friend{n} works at Firm{m}.",
    "I will send report {n} to Friend{m} on Friday.",
    "Yesterday I visited Museum{n}.",
)
CLAIMING = 0.2  # Of the records.


class HashedWords:
    name = "hashed-words"

    def embed(self, texts, query):
        vectors = np.full((len(texts), 384), 0.01, np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            np.add.at(vector, [zlib.crc32(word.encode()) % 384 for word in text.lower().split()], 1)
        return vectors


def records(count):
    """Four conversations a day, in three time zones. Each keeps to a topic's words."""
    chance = random.Random(0)
    words = ["".join(chance.choices("bdfgklmnprstaeiou", k=6)) for _ in range(8000)]
    for n in range(count):
        session, turn = divmod(n, SESSION_TURNS)
        topic = words[session % 200 * 40 :][:40]
        text = " ".join(chance.choices(topic, k=8) + chance.choices(words, k=6)) + "."
        if chance.random() < CLAIMING:
            text = chance.choice(CLAIMS).format(n=chance.randrange(1000), m=chance.randrange(1000))
        said = MONDAY - timedelta(hours=6 * (count // SESSION_TURNS - session), minutes=-turn)
        yield Record(
            text,
            "Guest" if n == count // 2 else PEOPLE[(session + turn % 2) % len(PEOPLE)],
            "tool" if n == count // 2 else "user",
            f"s{session}",
            said.astimezone(timezone(timedelta(hours=(-8, 1, 9)[session % 3]))),
            "mail" if n == count // 2 else "chat",
            kind="note" if n == count // 2 else "message",
            tags=["rare"] if n == count // 2 else [f"t{session % 10}"],
        )


def build(memory, count):
    scope = memory.scope(SCOPE)
    ids = [ack.record_id for ack in scope.ingest(records(count))]
    scope.consolidate()
    scope.pin(ids[:: count // 20])
    scope.archive(ids[1 :: count // 1000][:1000])
    for person in PEOPLE:
        scope.assert_fact(person, "lives_in", "Porto", MONDAY - timedelta(days=30))


def calls(scope):
    """By name, each with its method and request. A filter that matches one record must look at them all."""
    guest = next(scope.records(speaker="Guest"))
    newest = {"scope": SCOPE, "newest_first": True, "page_size": 50}
    filters = {
        "none": {},
        "speaker": {"filter": {"speakers": ["Ana"]}},
        "rare speaker": {"filter": {"speakers": ["Guest"]}},
        "session": {"filter": {"sessions": [guest.session]}},
        "rare role": {"filter": {"roles": ["ROLE_TOOL"]}},
        "rare source": {"filter": {"sources": ["mail"]}},
        "rare kind": {"filter": {"kinds": ["note"]}},
        "tag": {"filter": {"tags": ["t3"]}},
        "rare tag": {"filter": {"tags": ["rare"]}},
        "until": {"filter": {"until": guest.time.isoformat()}},
        "archived": {"archived": True},
        "not archived": {"archived": False},
        "pinned": {"pinned": True},
    }
    around = {**newest, **filters["session"], "start_record_id": guest.record_id}
    own, ana = {"scope": SCOPE}, {"entities": ["Ana"], "all_time": True}
    paged, recall = {**own, "page_size": 50}, {"scopes": [SCOPE], "explain": True}
    return {
        "GetStatus": ("Admin", {}),
        **{method: ("Admin", {}) for method in ("GetMetrics", "GetQuotas", "ListUsage", "ListKeys", "ListAudit")},
        "ListJobs": ("Job", {"page_size": 50}),
        "ListJobs failed": ("Job", {"states": ["JOB_STATE_FAILED"]}),
        "ListWebhooks": ("Webhook", {}),
        "ListScopes": ("Memory", {}),
        "ListSpeakers": ("Memory", own),
        **{f"ListRecords {name}": ("Memory", newest | only) for name, only in filters.items()},
        "ListRecords day": ("Memory", newest | {"day": str(guest.time.date())}),
        "ListRecords before a quote": ("Memory", around),
        "ListRecords after a quote": ("Memory", around | {"newest_first": False}),
        **{f"ListDays {name}": ("Memory", newest | only) for name, only in filters.items()},
        "GetRecord": ("Memory", own | {"record_id": guest.record_id}),
        "Recall": ("Memory", recall | {"query": "Where does Ana live?"}),
        "Recall filtered": ("Memory", recall | {"query": guest.text} | filters["tag"]),
        "ListEntities": ("Knowledge", paged),
        "ListEntities prefix": ("Knowledge", paged | {"prefix": "tow"}),
        "ListEntities as known": ("Knowledge", paged | {"known_at": guest.arrived_at.isoformat()}),
        "GetNeighbours": ("Knowledge", own | {"entity": "Ana", "filter": {"all_time": True}}),
        "GetNeighbours now": ("Knowledge", own | {"entity": "Ana"}),
        "ListFacts entity": ("Knowledge", paged | {"filter": ana}),
        "ListFacts as known": ("Knowledge", paged | {"filter": ana | {"known_at": MONDAY.isoformat()}}),
        "ListFacts commitments": ("Knowledge", paged | {"filter": {"kinds": ["FACT_KIND_COMMITMENT"]}, "by_due": True}),
        "GetFactHistory": ("Knowledge", own | {"fact_id": scope.facts(subject="Ana", predicate="works_at")[0].id}),
        "ListConflicts": ("Knowledge", paged),
        "ListSummaries": ("Dynamics", own | {"page_size": 20}),
        "Inspect": ("Dynamics", own | {"record_id": guest.record_id}),
        "Forget preview": ("Dynamics", own | {"preview": True}),
        "Forget preview in a year": ("Dynamics", own | {"preview": True, "as_of": in_a_year(guest.arrived_at)}),
        "Consolidate preview": ("Dynamics", own | {"preview": True}),
    }


def in_a_year(time):
    return (time + timedelta(days=365)).isoformat()


def timed(tab, name, service, request):
    started = time.perf_counter()
    with tab.stream("POST", f"/quoth.v1.{service}Service/{name.split()[0]}", json=request) as answer:
        lines = answer.iter_lines()
        # The page reads only the first message of a preview of forgetting, which has the total.
        text = "\n".join(itertools.takewhile(bool, lines) if name.startswith("Forget") else lines)
    assert answer.is_success and "event: error" not in text, (name, text)
    return 1000 * (time.perf_counter() - started)


def measure(server, scope, only):
    def resident():
        return psutil.Process(server.process.pid).memory_info().rss / 1e6

    idle, started = resident(), time.perf_counter()
    scope.recall("Where does Ana live?", reinforce=False)
    cold, recalling = time.perf_counter() - started, resident()
    wanted, peak = {name: call for name, call in calls(scope).items() if only in name}, recalling
    took, written, kinds = {name: [] for name in wanted}, [], itertools.cycle(CLAIMS[:7])
    with Tab(server.url) as tab:
        tab.sign_in(key=server.key)
        for n in range(ROUNDS):
            for name, call in wanted.items():
                stated = [Record(next(kinds).format(n=n, m=n), person, time=MONDAY) for person in PEOPLE]
                written += [ack.record_id for ack in scope.ingest(stated)]
                took[name].append(timed(tab, name, *call))
                peak = max(peak, resident())
            scope.delete(written)
    print(f"{'ms':32}   best median  worst")
    for name, own in took.items():
        print(
            f"{name:32} {min(own):6.0f} {statistics.median(own):6.0f} {max(own):6.0f}",
            "SLOW" * (statistics.median(own) > LIMIT_MS),
        )
    figures = {
        "idle_mb": idle,
        "index_mb": recalling - idle,
        "index_load_s": cold,
        "added_by_pages_mb": peak - recalling,
    }
    print(json.dumps({name: round(figure, 1) for name, figure in figures.items()}))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--only", default="", help="Time only the calls with this in their names.")
    options = parser.parse_args()
    os.environ["PYTHONPATH"] = str(TESTS)
    flags = ("--http", "127.0.0.1:0", "--plugin", "benchmarks.console:HashedWords", "--schedule", "none")
    if not options.folder.exists():
        with ServerProcess(options.folder, *flags) as server, server.connect(timeout=None) as memory:
            build(memory, options.records)
            server.stop()
    with ServerProcess(options.folder, *flags) as server, server.connect() as memory:
        print(f"{memory.status().record_count:,} records")
        measure(server, memory.scope(SCOPE), options.only)
        server.stop()


if __name__ == "__main__":
    main()
