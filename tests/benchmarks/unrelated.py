"""Measure what an unrelated scope costs a recall, and how well `weak` flags a question that a scope cannot answer.

    python tests/benchmarks/unrelated.py SET.jsonl.xz OTHER.jsonl.xz [--limit N] [--work DIR]

Each scope of SET is paired with one of OTHER, or with its own next scope if the two files are the same.
"""

import argparse
import functools
import json
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.measuring import to_sdk_records
from quoth import Memory
from quoth_server.evaluation import scoring
from quoth_server.evaluation.datasets import read_set

BUDGETS = (2000, 500)


def score_evidence(pack, scope, question):
    """Return the share of a question's evidence that a pack quotes from the question's own scope."""
    quotes = [
        scoring.Quote(quote.external_id, quote.start, quote.text)
        for quote in pack.evidence
        if quote.scope == scope.stored_name()
    ]
    records_by_id = {record.id: record for record in scope.records}
    return scoring.score(question, records_by_id, quotes)["evidence"]


def score_question(memory, question, scope, unrelated_scope):
    """Ask a question in its own scope, in both scopes and in the unrelated one, and return its scores by name."""
    recall = functools.partial(memory.recall, query=question.text, asked_at=question.asked, reinforce=False)
    scores = {}
    for budget in BUDGETS:
        alone = recall(scopes=[scope.stored_name()], budget=budget)
        together = recall(scopes=[scope.stored_name(), unrelated_scope.stored_name()], budget=budget)
        scores[f"alone_{budget}"] = score_evidence(alone, scope, question)
        scores[f"together_{budget}"] = score_evidence(together, scope, question)

    scores["weak_in_own_scope"] = alone.weak
    scores["weak_in_unrelated_scope"] = recall(scopes=[unrelated_scope.stored_name()]).weak
    return scores


def main():
    """Print the mean of each score, in per cent."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("other", type=Path)
    parser.add_argument("--limit", type=int, help="only the first N scopes of each")
    parser.add_argument("--work", "--data", type=Path, help="a folder that keeps the vectors, as for quoth eval")
    options = parser.parse_args()

    scopes = read_set(options.set)[: options.limit]
    other_scopes = read_set(options.other)[: options.limit]
    scores = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, Memory.open(options.work or scratch, schedule="") as memory:
        for number, scope in enumerate(scopes):
            unrelated_scope = other_scopes[(number + 1) % len(other_scopes)]
            memory.scope(scope.stored_name()).ingest(to_sdk_records(scope))
            memory.scope(unrelated_scope.stored_name()).ingest(to_sdk_records(unrelated_scope))

            for question in scope.questions:
                for name, score in score_question(memory, question, scope, unrelated_scope).items():
                    scores[name].append(score)

    print(json.dumps({name: round(100 * statistics.mean(values), 1) for name, values in scores.items()}))


if __name__ == "__main__":
    main()
