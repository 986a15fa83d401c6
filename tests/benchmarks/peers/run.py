"""Compare Quoth with mem0, MemPalace and Hindsight, in turn, on the same records, questions, embedder and machine.

    python tests/benchmarks/peers/run.py SET ENVIRONMENTS [--chart FILE.svg]

ENVIRONMENTS is the folder that install.sh filled. The peers have no language model and no reranker. Each returns a
ranking, whose records are packed whole and best first, with a date for each session and a speaker for each line.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from benchmarks.measuring import report, to_sdk_records
from benchmarks.peers.evidence_chart import draw_chart
from quoth_server.domain.limits import BYTES_PER_TOKEN
from quoth_server.evaluation import scoring
from quoth_server.evaluation.datasets import read_set
from support.harness import free_port
from support.postgres import Postgres
from support.server_process import ServerProcess

BUDGETS = (250, 500, 1000, 2000, 4000)
TIMED_BUDGET = 2000
PEERS = ("mem0", "MemPalace", "Hindsight")
# Nothing may leave the machine: no downloads, telemetry or update checks.
OFFLINE_VARIABLES = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "MEM0_TELEMETRY": "false",
    "ANONYMIZED_TELEMETRY": "false",
    "HINDSIGHT_API_OTEL_TRACES_ENABLED": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "MEMPALACE_HUB_FORWARD": "0",
}


class SystemRun(NamedTuple):
    """What one system answered, and how long it took."""

    ingest_seconds: float
    recall_seconds: list[float]
    """For each question."""
    quotes_by_budget: dict[int, list[list[scoring.Quote]]]
    """For each budget, every question's quotes."""


def run_quoth(scopes, folder):
    """Store the scopes in a Quoth server, and ask every question at every budget."""
    ingest_seconds = 0
    recall_seconds = []
    quotes_by_budget = defaultdict(list)
    # The timed budget goes first, while each question is still new to the server.
    budgets = sorted(BUDGETS, key=lambda budget: budget != TIMED_BUDGET)

    with ServerProcess(folder / "data") as server, server.connect() as memory:
        for scope in scopes:
            stored_scope = memory.scope(scope.stored_name())
            started = time.perf_counter()
            stored_scope.ingest(to_sdk_records(scope))
            ingest_seconds += time.perf_counter() - started

            for budget in budgets:
                for question in scope.questions:
                    started = time.perf_counter()
                    pack = stored_scope.recall(question.text, budget=budget, asked_at=question.asked, reinforce=False)
                    if budget == TIMED_BUDGET:
                        recall_seconds.append(time.perf_counter() - started)
                    quotes = [scoring.Quote(quote.external_id, quote.start, quote.text) for quote in pack.evidence]
                    quotes_by_budget[budget].append(quotes)
    return SystemRun(ingest_seconds, recall_seconds, quotes_by_budget)


def run_peer_process(name, environments, scopes, folder):
    """Run a peer's script in the peer's own Python, and return what `peer_driver` wrote."""
    scopes_file = folder / "scopes.json"
    scopes_file.write_text(json.dumps([scope.model_dump(mode="json") for scope in scopes]))
    output_file = folder / "answers.json"
    script = Path(__file__).resolve().with_name(f"with_{name.lower()}.py")

    with contextlib.ExitStack() as stack:
        variables = os.environ | OFFLINE_VARIABLES
        if name == "Hindsight":
            postgres = stack.enter_context(Postgres(durable=True, programs=environments / "postgresql/bin"))
            variables["HINDSIGHT_API_DATABASE_URL"] = postgres.new_database()
            variables["HINDSIGHT_API_PORT"] = str(free_port())
        command = [environments / name.lower() / "bin/python", script, scopes_file, output_file]
        subprocess.run(command, cwd=folder, env=variables, stdout=sys.stderr, check=True)
    return json.loads(output_file.read_text())


def run_peer(name, environments, scopes, folder):
    """Have a peer rank the records for every question, and pack each ranking into every budget."""
    ingest_seconds, recall_seconds, rankings = run_peer_process(name, environments, scopes, folder)

    scope_of_each_question = [scope for scope in scopes for _ in scope.questions]
    quotes_by_budget = defaultdict(list)
    for scope, positions in zip(scope_of_each_question, rankings, strict=True):
        records = [scope.records[position] for position in positions]
        for budget in BUDGETS:
            quotes_by_budget[budget].append(pack_records(records, budget))
    return SystemRun(ingest_seconds, recall_seconds, quotes_by_budget)


def pack_records(records, budget):
    """Return quotes of the whole records that fit a budget, taken in order and skipping any that is too long."""
    free_bytes = budget * BYTES_PER_TOKEN
    dated_sessions = set()
    quotes = []
    for record in records:
        heading = "" if record.session in dated_sessions else f"## {record.time.date()}\n"
        size = len(f"{heading}[{len(quotes) + 1}] {record.speaker}: {record.text}\n".encode())
        if size <= free_bytes:
            free_bytes -= size
            dated_sessions.add(record.session)
            quotes.append(scoring.Quote(record.id, 0, record.text))
    return quotes


def summarise(scopes, run):
    """Return a system's evidence in per cent by budget, its latency, and its rate of indexing."""
    questions = []
    for scope in scopes:
        records_by_id = {record.id: record for record in scope.records}
        questions += [(question, records_by_id) for question in scope.questions]

    evidence_by_budget = {}
    for budget in BUDGETS:
        evidence = []
        for (question, records_by_id), quotes in zip(questions, run.quotes_by_budget[budget], strict=True):
            scores = scoring.score(question, records_by_id, quotes)
            if scores:
                evidence.append(scores["evidence"])
        evidence_by_budget[budget] = round(100 * statistics.mean(evidence), 1)

    record_count = sum(len(scope.records) for scope in scopes)
    return {
        "evidence": evidence_by_budget,
        "p50_ms": round(1000 * statistics.median(run.recall_seconds), 1),
        "p95_ms": round(1000 * statistics.quantiles(run.recall_seconds, n=20)[-1], 1),
        "indexed_per_s": round(record_count / run.ingest_seconds),
    }


def main():
    """Report each system's figures, and draw the chart if one is asked for."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("environments", type=Path)
    parser.add_argument("--chart", type=Path)
    parser.add_argument("--title", default="LoCoMo", help="what the chart calls the set")
    options = parser.parse_args()

    scopes = read_set(options.set)
    curves = {}
    for name in ("Quoth", *PEERS):
        with tempfile.TemporaryDirectory() as folder:
            if name in PEERS:
                run = run_peer(name, options.environments.resolve(), scopes, Path(folder))
            else:
                run = run_quoth(scopes, Path(folder))
        figures = summarise(scopes, run)
        report(name, figures)
        curves[name] = figures["evidence"]

    if options.chart:
        options.chart.write_text(draw_chart(options.title, curves))


if __name__ == "__main__":
    main()
