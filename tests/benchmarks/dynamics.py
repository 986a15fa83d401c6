"""Measure what use, links, summaries, forgetting and tuning do to recall, and what they cost.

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

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.measuring import make_short_records, report, resident_mb, time_call, to_sdk_records
from quoth import Memory
from quoth_server.access.scheduler import FairScheduler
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
from support.samples import MONDAY
from support.server_process import ServerProcess

BUDGETS = (2000, 500)
RECORDS_PER_QUERY = 25  # How much `mechanisms` uses a scope before it measures.
QUERY_WORDS = 12  # The length of a query that is made from the start of a record.
SCOPES_USED_A_DAY = 5
MEMORY_SAMPLE_SECONDS = 0.05


class WorkFolder:
    """A data folder that keeps the set's records and vectors, and hands out copies that a run may change."""

    def __init__(self, path, scratch):
        self.path = path
        self._scratch = scratch

    def copy_with(self, scopes):
        """Store those of the scopes that the folder lacks, and return the path of a new copy of it."""
        with Memory.open(self.path, schedule="") as memory:
            stored_names = {info.name for info in memory.scopes()}
            for scope in scopes:
                if scope.stored_name() not in stored_names:
                    memory.scope(scope.stored_name()).ingest(to_sdk_records(scope))
        return shutil.copytree(self.path, Path(tempfile.mkdtemp(dir=self._scratch), "data"))


async def score_variants(folder, questions_by_scope, variants, ranker_path=None):
    """Return every question's evidence score, by variant and then by budget.

    `questions_by_scope` is a list of (scope, questions) pairs. `variants` gives, by name, the mechanisms to turn on.
    All the variants share one index.
    """
    scores = {name: defaultdict(list) for name in variants}
    data_folder = DataFolder(folder)
    async with data_folder.open(create=False) as database, open_app(database, Settings(role="api")) as app:
        key = await app.keys.authenticate(data_folder.admin_key())
        ranker = Ranker.load(ranker_path or SHIPPED_WEIGHTS)
        pipelines = {
            name: RecallPipeline(
                database=database,
                indexes=app.indexes,
                embedder=app.embedder,
                ranker=ranker,
                reranker=None,
                llm=app.llm,
                use_counter=app.use_counter,
                scheduler=FairScheduler(slots=1),  # The recalls are made one at a time.
                mechanisms=mechanisms,
            )
            for name, mechanisms in variants.items()
        }

        for scope, questions in questions_by_scope:
            records_by_id = {record.id: record for record in scope.records}
            for question, name, budget in itertools.product(questions, variants, BUDGETS):
                request = RecallRequest((scope.stored_name(),), question.text, question.asked, budget)
                *_, pack = [event async for event in pipelines[name].recall(key, request)]
                quotes = [scoring.Quote(quote.record.external_id, quote.start, quote.text) for quote in pack.quotes]
                scores[name][budget].append(scoring.score(question, records_by_id, quotes)["evidence"])
    return scores


def score_evidence(folder, questions_by_scope, ranker_path=None):
    """Return every question's evidence score by budget, with all the mechanisms on."""
    return asyncio.run(score_variants(folder, questions_by_scope, {"all": MECHANISMS}, ranker_path))["all"]


def describe_changes(before, after, questions_by_scope):
    """Return, by budget, the mean score before and after in per cent, with the 95% interval of the difference."""
    scope_names = [scope.scope for scope, questions in questions_by_scope for _ in questions]
    descriptions = {}
    for budget in BUDGETS:
        differences = [new - old for old, new in zip(before[budget], after[budget], strict=True)]
        change = intervals.mean(differences, scope_names, bounds=(-1, 1))
        old_mean = 100 * statistics.mean(before[budget])
        new_mean = 100 * statistics.mean(after[budget])
        descriptions[budget] = f"{old_mean:.1f} to {new_mean:.1f} ({100 * change.low:+.1f} to {100 * change.high:+.1f})"
    return descriptions


def recall_with_feedback(stored_scope, query, helpful_ids, asked_at=None):
    """Recall as a user would: mark the quotes that helped, and mark the best quote as wrong if it did not."""
    pack = stored_scope.recall(query, asked_at=asked_at)
    quotes = list({quote.record_id: quote for quote in pack.evidence}.values())
    if not quotes:
        return

    helpful = [quote for quote in quotes if quote.external_id in helpful_ids]
    wrong = [] if quotes[0] in helpful else [quotes[0]]
    stored_scope.feedback(query, helpful=helpful, wrong=wrong, asked_at=asked_at)


def recall_random_record(stored_scope, scope, rng):
    """Recall by the first words of a random record that is not an assistant's, and give feedback."""
    record = rng.choice([record for record in scope.records if record.role != "assistant"])
    query = " ".join(record.text.split()[:QUERY_WORDS])
    recall_with_feedback(stored_scope, query, [record.id])


def measure_mechanisms(work, scopes):
    """Report how each mechanism, and all of them together, change the evidence.

    Every scope is consolidated and used first, with queries that have nothing to do with the set's questions.
    """
    folder = work.copy_with(scopes)
    rng = random.Random(0)
    with Memory.open(folder, schedule="") as memory:
        for scope in scopes:
            stored_scope = memory.scope(scope.stored_name())
            stored_scope.consolidate()
            for _ in range(len(scope.records) // RECORDS_PER_QUERY):
                recall_random_record(stored_scope, scope, rng)

    questions_by_scope = [(scope, scope.questions) for scope in scopes]
    variants = {"none": (), **{name: (name,) for name in MECHANISMS}, "all": MECHANISMS}
    scores = asyncio.run(score_variants(folder, questions_by_scope, variants))
    baseline = scores.pop("none")
    for name, variant_scores in scores.items():
        report(name, describe_changes(baseline, variant_scores, questions_by_scope))


def simulate_day(memory, scopes, rng):
    """Use a few random scopes, each with one of its odd-numbered questions and one random query.

    The chance of a question falls with its rank, so that some are asked far more than others.
    """
    for scope in rng.sample(scopes, min(len(scopes), SCOPES_USED_A_DAY)):
        stored_scope = memory.scope(scope.stored_name())
        questions = scope.questions[1::2]
        if questions:
            weights = [1 / rank for rank in range(1, len(questions) + 1)]
            [question] = rng.choices(questions, weights)
            recall_with_feedback(stored_scope, question.text, question.evidence, question.asked)
        recall_random_record(stored_scope, scope, rng)


def simulate_year(folder, scopes):
    """Use the scopes for 365 days, and report whether an old record that was never used can still be found.

    The server's clock is left a year ahead for the rest of the process.
    """
    rng = random.Random(0)
    real_now = times.now
    days_ahead = 0
    times.now = lambda: real_now() + days_ahead * times.DAY

    with Memory.open(folder, schedule="") as memory:
        first_scope = memory.scope(scopes[0].stored_name())
        unused = first_scope.remember("The stopcock is behind the dryer", time=MONDAY - timedelta(days=730))
        for scope in scopes:
            memory.scope(scope.stored_name()).consolidate()

        for _ in range(365):
            days_ahead += 1
            simulate_day(memory, scopes, rng)

        best_quote = first_scope.recall("stopcock", reinforce=False).evidence[0]
        report("unused_record_is_first", best_quote.record_id == unused.record_id)
        first_scope.delete(unused.record_id)


def measure_year(work, scopes):
    """Report how a year of use, and then forgetting, change the evidence for the questions that were never asked."""
    folder = work.copy_with(scopes)
    never_asked = [(scope, scope.questions[::2]) for scope in scopes]
    before = score_evidence(folder, never_asked)

    simulate_year(folder, scopes)
    after_use = score_evidence(folder, never_asked)
    report("never_asked", describe_changes(before, after_use, never_asked))

    with Memory.open(folder, schedule="") as memory:
        archived_count = sum(len(memory.scope(scope.stored_name()).forget(dry_run=False)) for scope in scopes)
    after_forgetting = score_evidence(folder, never_asked)
    record_count = sum(len(scope.records) for scope in scopes)
    report("archived_percent", round(100 * archived_count / record_count))
    report("after_forgetting", describe_changes(before, after_forgetting, never_asked))


def preview_tuning_on_random_feedback(memory, scopes):
    """Mark a random quote of each question as helpful, and return what tuning would do, for each of three tries."""
    recalls = []
    for scope in scopes:
        stored_scope = memory.scope(scope.stored_name())
        for question in scope.questions:
            pack = stored_scope.recall(question.text, asked_at=question.asked, reinforce=False)
            recalls.append((stored_scope, question, pack.evidence))

    outcomes = []
    for seed, top_count in enumerate((None, 10, 3)):  # Pick from the whole pack, and then from its first few quotes.
        picks = []
        for number, (stored_scope, question, quotes) in enumerate(recalls):
            quote = random.Random(f"{seed} {number}").choice(quotes[:top_count])
            stored_scope.feedback(question.text, asked_at=question.asked, helpful=quote)
            picks.append((stored_scope, question, quote))

        outcomes.append(memory.tune(preview=True).outcome)

        for stored_scope, question, quote in picks:
            stored_scope.feedback(question.text, asked_at=question.asked, withdrawn=quote)
    return outcomes


def tune_on_labels(memory, scopes):
    """Give feedback on every question according to its labels, tune the ranker, and return the result."""
    for scope in scopes:
        stored_scope = memory.scope(scope.stored_name())
        for question in scope.questions:
            recall_with_feedback(stored_scope, question.text, question.evidence, question.asked)
    return memory.tune()


def measure_tuning(work, scopes, ranker_path):
    """Tune on each half of the scopes in turn, and report how the evidence changes on the other half."""
    even_scopes = scopes[::2]
    odd_scopes = scopes[1::2]
    for name, training_scopes, test_scopes in (("even", even_scopes, odd_scopes), ("odd", odd_scopes, even_scopes)):
        test_questions = [(scope, scope.questions) for scope in test_scopes]

        folder = work.copy_with(scopes)
        before = score_evidence(folder, test_questions, ranker_path)
        with Memory.open(folder, schedule="", ranker=ranker_path) as memory:
            random_outcomes = preview_tuning_on_random_feedback(memory, training_scopes)

        folder = work.copy_with(scopes)
        with Memory.open(folder, schedule="", ranker=ranker_path) as memory:
            tuning = tune_on_labels(memory, training_scopes)
        after = score_evidence(folder, test_questions, ranker_path)

        changes = describe_changes(before, after, test_questions)
        report(name, {"random": random_outcomes, "real": tuning.explanation, **changes})


@contextlib.contextmanager
def sample_memory(server):
    """Give a list to which a thread adds the server's resident megabytes, until the block ends."""
    samples = []
    finished = threading.Event()

    def sample():
        while not finished.wait(MEMORY_SAMPLE_SECONDS):
            samples.append(resident_mb(server))

    threading.Thread(target=sample).start()
    try:
        yield samples
    finally:
        finished.set()


def time_consolidation(stored_scope):
    """Consolidate a scope, and return the records read, the summaries written and the seconds taken."""
    started = time.perf_counter()
    result = stored_scope.consolidate()
    return {"records": result.records, "written": result.written, "s": round(time.perf_counter() - started, 2)}


def measure_consolidation(folder, scopes):
    """Report the cost of the large scope's first consolidation and of two later ones. Consolidate the small one too."""
    with ServerProcess(folder, "--schedule", "none") as server, server.connect() as memory:
        large_scope = memory.scope("large")
        large_scope.recall("anything", reinforce=False)  # Loads its index.
        with sample_memory(server) as megabytes:
            report("first_pass", time_consolidation(large_scope))
        report("resident_mb", {"before": megabytes[0], "peak": max(megabytes)})

        for count in (10, 1000):
            large_scope.ingest(itertools.islice(to_sdk_records(scopes[1]), count), replace=True)
            report("later_pass", time_consolidation(large_scope))

        memory.scope(scopes[0].stored_name()).consolidate()


def compare_latency(memories, scope_name, questions):
    """Report the median time of a recall on the servers with the mechanisms "on" and "off"."""
    times_by_server = defaultdict(list)
    for number, question in enumerate(questions * 3):
        # The servers take turns to go first, so that both meet the same noise.
        for name in sorted(memories, reverse=number % 2 == 1):
            recall = memories[name].scope(scope_name).recall
            milliseconds, _ = time_call(recall, question.text, asked_at=question.asked, reinforce=name == "on")
            times_by_server[name].append(milliseconds)
    report("p50_ms", {name: round(statistics.median(samples), 1) for name, samples in times_by_server.items()})


def measure_cost(work, scopes, record_count):
    """Report what consolidation costs in a large scope, and what the mechanisms add to a small and a large recall."""
    with Memory.open(work.path, schedule="") as memory:
        if "large" not in {info.name for info in memory.scopes()}:
            memory.scope("large").ingest(make_short_records(scopes, record_count))

    consolidated_folder = work.copy_with(scopes[:1])
    measure_consolidation(consolidated_folder, scopes)

    plain_folder = work.copy_with(scopes[:1])
    with (
        ServerProcess(consolidated_folder, "--schedule", "none") as server,
        server.connect() as memory,
        ServerProcess(plain_folder, "--schedule", "none", "--mechanisms", "none") as plain_server,
        plain_server.connect() as plain_memory,
    ):
        for scope_name in (scopes[0].stored_name(), "large"):
            compare_latency({"on": memory, "off": plain_memory}, scope_name, scopes[0].questions)


def main():
    """Run the measurement that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("run", choices=("mechanisms", "year", "tune", "cost"))
    parser.add_argument("--work", type=Path)
    parser.add_argument("--ranker", type=Path, help="for tune: weights that were not fitted on this set")
    parser.add_argument("--records", type=int, default=100_000)
    options = parser.parse_args()

    scopes = read_set(options.set)
    with tempfile.TemporaryDirectory() as scratch:
        work = WorkFolder(options.work or Path(scratch, "work"), scratch)
        if options.run == "mechanisms":
            measure_mechanisms(work, scopes)
        elif options.run == "year":
            measure_year(work, scopes)
        elif options.run == "tune":
            measure_tuning(work, scopes, options.ranker)
        else:
            measure_cost(work, scopes, options.records)


if __name__ == "__main__":
    main()
