"""What an unrelated scope costs a recall, and how well `weak` tells a question that a scope cannot answer.

    python tests/benchmarks/unrelated.py SET.jsonl.xz OTHER.jsonl.xz [--limit N] [--work DIR]

Each scope of SET is paired with one of OTHER, or with its own next scope if the two files are the same.
"""

import argparse
import json
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from measuring import as_records

from quoth import Memory
from quoth_server.evaluation import scoring
from quoth_server.evaluation.datasets import read_set


def evidence(pack, scope, question):
    quotes = [scoring.Quote(e.external_id, e.start, e.text) for e in pack.evidence if e.scope == scope.stored_name()]
    return scoring.score(question, {record.id: record for record in scope.records}, quotes)["evidence"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("other", type=Path)
    parser.add_argument("--limit", type=int, help="only the first N scopes of each")
    parser.add_argument("--work", "--data", type=Path, help="a folder that keeps the vectors, as for quoth eval")
    arguments = parser.parse_args()
    scopes, others = (read_set(path)[: arguments.limit] for path in (arguments.set, arguments.other))
    marks = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, Memory.open(arguments.work or scratch, schedule="") as memory:
        for number, scope in enumerate(scopes):
            pair = (scope, others[(number + 1) % len(others)])
            own, unrelated = names = [each.stored_name() for each in pair]
            for name, each in zip(names, pair, strict=True):
                memory.scope(name).ingest(as_records(each))
            for question in scope.questions:
                options = {"query": question.text, "asked_at": question.asked, "reinforce": False}
                for budget in (2000, 500):
                    alone, together = (memory.recall(scopes=s, budget=budget, **options) for s in ([own], names))
                    marks[f"alone_{budget}"].append(evidence(alone, scope, question))
                    marks[f"together_{budget}"].append(evidence(together, scope, question))
                marks["weak_in_own_scope"].append(alone.weak)
                marks["weak_in_unrelated_scope"].append(memory.recall(scopes=[unrelated], **options).weak)
    print(json.dumps({name: round(100 * statistics.mean(values), 1) for name, values in marks.items()}))


if __name__ == "__main__":
    main()
