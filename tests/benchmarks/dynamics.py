"""What use, links, summaries, forgetting and tuning do to recall, and what they cost.

    python tests/benchmarks/dynamics.py SET mechanisms   Each one on and off
    python tests/benchmarks/dynamics.py SET year         A simulated year of use
    python tests/benchmarks/dynamics.py SET tune         Feedback on half of the scopes, measured on the other half
    python tests/benchmarks/dynamics.py SET cost         Latency, and consolidating 100,000 records; on a quiet machine

--work names a folder that keeps the set's vectors, as for quoth eval. Each run changes only a copy of it.
"""

import argparse
import asyncio
import contextlib
import itertools
import random
import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections import defaultdict
from datetime import timedelta
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent))

from measuring import as_records, report, short_records

from quoth import Memory
from quoth_server.app import open_app
from quoth_server.data_folder import DataFolder
from quoth_server.domain import times
from quoth_server.evaluation import scoring
from quoth_server.evaluation.datasets import read_set
from quoth_server.fitting import intervals
from quoth_server.recall.pipeline import RecallPipeline
from quoth_server.recall.ranker import MECHANISMS, SHIPPED_WEIGHTS, Ranker
from quoth_server.recall.types import RecallRequest
from quoth_server.settings import Settings
from support.harness import MONDAY, ServerProcess

BUDGETS = (2000, 500)


def copy_of(work, scopes, scratch):
    with Memory.open(work, schedule="") as memory:
        held = {info.name for info in memory.scopes()}
        for scope in (scope for scope in scopes if scope.stored_name() not in held):
            memory.scope(scope.stored_name()).ingest(as_records(scope))
    return shutil.copytree(work, Path(tempfile.mkdtemp(dir=scratch), "data"))


def evidence(folder, asked, settings, ranker=None):
    """For each setting of the mechanisms and each budget, every question's mark. They all share one index."""

    async def run():
        marks = defaultdict(list)
        async with DataFolder(folder).open(create=False) as database, open_app(database, Settings(role="api")) as core:
            key = await core.keys.authenticate(DataFolder(folder).admin_key())
            parts = (
                database,
                core.indexes,
                core.embedder,
                Ranker.load(ranker or SHIPPED_WEIGHTS),
                None,
                core.llm,
                core.use_counter,
            )
            recallers = {name: RecallPipeline(*parts, on) for name, on in settings.items()}
            for scope, questions in asked:
                records, own = {record.id: record for record in scope.records}, (scope.stored_name(),)
                for question, name, budget in itertools.product(questions, settings, BUDGETS):
                    request = RecallRequest(own, question.text, question.asked, budget)
                    *_, pack = [event async for event in recallers[name].recall(key, request)]
                    quotes = [scoring.Quote(q.record.external_id, q.start, q.text) for q in pack.quotes]
                    marks[name, budget].append(scoring.score(question, records, quotes)["evidence"])
        return marks

    return asyncio.run(run())


def change(before, after, asked):
    """In percent, with the 95% interval of the difference."""
    scopes = [scope.scope for scope, questions in asked for _ in questions]
    moved = intervals.mean([b - a for a, b in zip(before, after, strict=True)], scopes, (-1, 1))
    means = (100 * statistics.mean(marks) for marks in (before, after))
    return "{:.1f} to {:.1f} ({:+.1f} to {:+.1f})".format(*means, 100 * moved.low, 100 * moved.high)


def ask(target, query, helpful, asked=None):
    """As a user does, who marks what helped, and the best quote if that did not."""
    quoted = list({item.record_id: item for item in target.recall(query, asked_at=asked).evidence}.values())
    good = [item for item in quoted if item.external_id in helpful]
    if quoted:
        target.feedback(query, helpful=good, wrong=[item for item in quoted[:1] if item not in good], asked_at=asked)


def ask_at_random(target, scope, chance):
    record = chance.choice([record for record in scope.records if record.role != "assistant"])
    ask(target, " ".join(record.text.split()[:12]), [record.id])


def mechanisms(work, scopes, scratch, options):
    """Every scope is consolidated and used first, with queries that have nothing to do with the set's questions."""
    folder, chance = copy_of(work, scopes, scratch), random.Random(0)
    with Memory.open(folder, schedule="") as memory:
        for scope in scopes:
            (target := memory.scope(scope.stored_name())).consolidate()
            for _ in range(len(scope.records) // 25):
                ask_at_random(target, scope, chance)
    asked = [(scope, scope.questions) for scope in scopes]
    settings = {"none": (), **{name: (name,) for name in MECHANISMS}, "all": MECHANISMS}
    marks = evidence(folder, asked, settings)
    for name in list(settings)[1:]:
        report(name, {budget: change(marks["none", budget], marks[name, budget], asked) for budget in BUDGETS})


def year(work, scopes, scratch, options):
    """Half of the questions are asked again and again, some far more than others. The other half never are."""
    folder, chance, real, day = copy_of(work, scopes, scratch), random.Random(0), times.now, 0
    asked, on = [(scope, scope.questions[::2]) for scope in scopes], {"all": MECHANISMS}
    before = evidence(folder, asked, on)
    times.now = lambda: real() + day * times.DAY
    with Memory.open(folder, schedule="") as memory:
        targets = [(scope, memory.scope(scope.stored_name())) for scope in scopes]
        old = targets[0][1].remember("The stopcock is behind the dryer", time=MONDAY - timedelta(730)).record_id
        for _, target in targets:
            target.consolidate()
        for day in range(1, 366):  # noqa: B007
            for scope, target in chance.sample(targets, min(len(targets), 5)):
                if own := scope.questions[1::2]:
                    (question,) = chance.choices(own, [1 / rank for rank in range(1, len(own) + 1)])
                    ask(target, question.text, question.evidence, question.asked)
                ask_at_random(target, scope, chance)
        report("unused_record_is_first", targets[0][1].recall("stopcock", reinforce=False).evidence[0].record_id == old)
        targets[0][1].delete(old)
    after = evidence(folder, asked, on)
    report("never_asked", {budget: change(before["all", budget], after["all", budget], asked) for budget in BUDGETS})
    with Memory.open(folder, schedule="") as memory:
        archived = sum(len(memory.scope(scope.stored_name()).forget(dry_run=False)) for scope in scopes)
    after = evidence(folder, asked, on)
    report("archived_percent", round(100 * archived / sum(len(scope.records) for scope in scopes)))
    report("after_forgetting", {n: change(before["all", n], after["all", n], asked) for n in BUDGETS})


def tune(work, scopes, scratch, options):
    for name, taught, held in (("even", scopes[::2], scopes[1::2]), ("odd", scopes[1::2], scopes[::2])):
        asked, on = [(scope, scope.questions) for scope in held], {"all": MECHANISMS}
        folder = copy_of(work, scopes, scratch)
        before = evidence(folder, asked, on, options.ranker)
        with Memory.open(folder, schedule="", ranker=options.ranker) as memory:
            targets = [(memory.scope(scope.stored_name()), scope) for scope in taught]
            questions = [(target, one) for target, scope in targets for one in scope.questions]
            packs = [own.recall(one.text, asked_at=one.asked, reinforce=False).evidence for own, one in questions]
            outcomes = []
            for seed, among in enumerate((None, 10, 3)):  # Of the whole pack, and of its first few.
                picks = [random.Random(f"{seed} {n}").choice(pack[:among]) for n, pack in enumerate(packs)]
                for verdict in ("helpful", "withdrawn"):
                    for (target, question), pick in zip(questions, picks, strict=True):
                        target.feedback(question.text, asked_at=question.asked, **{verdict: pick})
                    if verdict == "helpful":
                        outcomes.append(memory.tune(preview=True).outcome)
        with Memory.open(folder := copy_of(work, scopes, scratch), schedule="", ranker=options.ranker) as memory:
            for scope in taught:
                target = memory.scope(scope.stored_name())
                for question in scope.questions:
                    ask(target, question.text, question.evidence, question.asked)
            tuning = memory.tune()
        after = evidence(folder, asked, on, options.ranker)
        gains = {budget: change(before["all", budget], after["all", budget], asked) for budget in BUDGETS}
        report(name, {"random": outcomes, "real": tuning.explanation, **gains})


def cost(work, scopes, scratch, options):
    small, questions = scopes[0].stored_name(), scopes[0].questions
    with Memory.open(work, schedule="") as memory:
        if "large" not in {info.name for info in memory.scopes()}:
            memory.scope("large").ingest(short_records(scopes, options.records))
    folder = copy_of(work, scopes[:1], scratch)
    with ServerProcess(folder, "--schedule", "none") as server, server.connect() as memory:
        large, process, resident, done = (
            memory.scope("large"),
            psutil.Process(server.process.pid),
            [],
            threading.Event(),
        )

        def watch():
            while not done.wait(0.05):
                resident.append(round(process.memory_info().rss / 1e6))

        def consolidate():
            started, outcome = time.perf_counter(), large.consolidate()
            return {
                "records": outcome.records,
                "written": outcome.written,
                "s": round(time.perf_counter() - started, 2),
            }

        large.recall("anything", reinforce=False)
        threading.Thread(target=watch).start()
        report("first_pass", consolidate())
        done.set()
        report("resident_mb", {"before": resident[0], "peak": max(resident)})
        for count in (10, 1000):
            large.ingest(itertools.islice(as_records(scopes[count % 3]), count), replace=True)
            report("later_pass", consolidate())
        memory.scope(small).consolidate()
    plain = ServerProcess(copy_of(work, scopes[:1], scratch), "--schedule", "none", "--mechanisms", "none")
    with contextlib.ExitStack() as stack:
        servers = {"on": ServerProcess(folder, "--schedule", "none"), "off": plain}
        both = {name: stack.enter_context(stack.enter_context(one).connect()) for name, one in servers.items()}
        for scope in (small, "large"):
            took = defaultdict(list)
            for number, question in enumerate(questions * 3):  # In turns, so that both meet the same noise.
                for name in sorted(both, reverse=number % 2):
                    started = time.perf_counter()
                    both[name].scope(scope).recall(question.text, asked_at=question.asked, reinforce=name == "on")
                    took[name].append(1000 * (time.perf_counter() - started))
            report("p50_ms", {name: round(statistics.median(own), 1) for name, own in took.items()})


if __name__ == "__main__":
    runs = {run.__name__: run for run in (mechanisms, year, tune, cost)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("run", choices=runs)
    parser.add_argument("--work", type=Path)
    parser.add_argument("--ranker", type=Path, help="for tune: weights that were not fitted on this set")
    parser.add_argument("--records", type=int, default=100_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        runs[given.run](given.work or Path(temporary, "work"), read_set(given.set), temporary, given)
