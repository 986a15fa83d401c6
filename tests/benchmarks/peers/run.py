"""Quoth beside mem0, MemPalace and Hindsight: the same records, questions, embedder and machine, one after another.

    python tests/benchmarks/peers/run.py SET ENVIRONMENTS [--chart FILE.svg]

ENVIRONMENTS is the folder that install.sh filled. The peers have no language model and no reranker. Each returns a
ranking, which is packed whole records first to last, with a date for each session and a speaker for each line.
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

sys.path.extend(map(str, Path(__file__).resolve().parents[1:3]))

from curves import draw
from measuring import as_records, report

from quoth_server.domain.limits import BYTES_PER_TOKEN
from quoth_server.evaluation import scoring
from quoth_server.evaluation.datasets import read_set
from support.harness import ServerProcess, free_port
from support.postgres import Postgres

TIMED, BUDGETS = 2000, (250, 500, 1000, 2000, 4000)
PEERS = ("mem0", "MemPalace", "Hindsight")
# Nothing may leave the machine: no downloads, telemetry or update checks.
OFFLINE = {
    **dict.fromkeys(("HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY"), "1"),
    **dict.fromkeys(("MEM0_TELEMETRY", "ANONYMIZED_TELEMETRY", "HINDSIGHT_API_OTEL_TRACES_ENABLED"), "false"),
    **dict.fromkeys(("LITELLM_LOCAL_MODEL_COST_MAP", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"), "True"),
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "MEMPALACE_HUB_FORWARD": "0",
}


def quoth(scopes, folder):
    """The seconds that loading took, those of each question, and for each budget every question's quotes."""
    loading, asking, quotes = 0, [], defaultdict(list)
    with ServerProcess(folder / "data") as server, server.connect() as memory:
        for scope in scopes:
            target, started = memory.scope(scope.stored_name()), time.perf_counter()
            target.ingest(as_records(scope))
            loading += time.perf_counter() - started
            for budget in sorted(BUDGETS, key=lambda budget: budget != TIMED):
                for question in scope.questions:
                    started = time.perf_counter()
                    pack = target.recall(question.text, budget=budget, asked_at=question.asked, reinforce=False)
                    if budget == TIMED:
                        asking.append(time.perf_counter() - started)
                    quotes[budget].append([scoring.Quote(e.external_id, e.start, e.text) for e in pack.evidence])
    return loading, asking, quotes


def peer(name, environments, scopes, folder):
    """The same of a peer, which runs in a Python of its own."""
    (given := folder / "scopes.json").write_text(json.dumps([scope.model_dump(mode="json") for scope in scopes]))
    script, answers = Path(__file__).resolve().with_name(f"with_{name.lower()}.py"), folder / "answers.json"
    with contextlib.ExitStack() as stack:
        variables = os.environ | OFFLINE
        if name == "Hindsight":
            database = stack.enter_context(Postgres(durable=True, programs=environments / "postgresql/bin"))
            variables |= {"HINDSIGHT_API_DATABASE_URL": database.new_database(), "HINDSIGHT_API_PORT": str(free_port())}
        command = [environments / name.lower() / "bin/python", script, given, answers]
        subprocess.run(command, cwd=folder, env=variables, stdout=sys.stderr, check=True)
    loading, asking, rankings = json.loads(answers.read_text())
    owners = [scope for scope in scopes for _ in scope.questions]
    ranked = [[scope.records[place] for place in ranking] for scope, ranking in zip(owners, rankings, strict=True)]
    return loading, asking, {budget: [list(packed(records, budget)) for records in ranked] for budget in BUDGETS}


def packed(records, budget):
    room, dated, number = budget * BYTES_PER_TOKEN, set(), 1
    for record in records:
        heading = "" if record.session in dated else f"## {record.time.date()}\n"
        if (size := len(f"{heading}[{number}] {record.speaker}: {record.text}\n".encode())) <= room:
            room, number = room - size, number + 1
            dated.add(record.session)
            yield scoring.Quote(record.id, 0, record.text)


def figures(scopes, loading, asking, quotes):
    asked = [(one, {record.id: record for record in scope.records}) for scope in scopes for one in scope.questions]
    evidence = {}
    for budget in BUDGETS:
        marks = (scoring.score(*question, own) for question, own in zip(asked, quotes[budget], strict=True))
        evidence[budget] = round(100 * statistics.mean(mark["evidence"] for mark in marks if mark), 1)
    return {
        "evidence": evidence,
        "p50_ms": round(1000 * statistics.median(asking), 1),
        "p95_ms": round(1000 * statistics.quantiles(asking, n=20)[-1], 1),
        "indexed_per_s": round(sum(len(scope.records) for scope in scopes) / loading),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("environments", type=Path)
    parser.add_argument("--chart", type=Path)
    parser.add_argument("--title", default="LoCoMo", help="what the chart calls the set")
    options = parser.parse_args()
    scopes, results = read_set(options.set), {}
    for name in ("Quoth", *PEERS):
        with tempfile.TemporaryDirectory() as folder:
            place = (scopes, Path(folder))
            measured = peer(name, options.environments.resolve(), *place) if name in PEERS else quoth(*place)
        results[name] = figures(scopes, *measured)
        report(name, results[name])
    if options.chart:
        options.chart.write_text(draw(options.title, {name: own["evidence"] for name, own in results.items()}))


if __name__ == "__main__":
    main()
