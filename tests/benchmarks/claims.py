"""Count and time the claims that the rules find in the user turns of some sets, and print a random sample to label.

    python tests/benchmarks/claims.py SET.jsonl.xz... [--seed N] [--sample N]

A turn that a set repeats counts once. The counts come first, then the sample, one JSON object a line.
"""

import argparse
import json
import random
import time
from collections import Counter
from pathlib import Path

from quoth_server.evaluation.datasets import read_set
from quoth_server.knowledge.rules import extract_statements


def user_turns(path):
    """Return the distinct texts of a set's user turns, each with the day on which it was first said."""
    turns = {}
    for scope in read_set(path):
        for record in scope.records:
            if record.role in ("", "user"):
                turns.setdefault(record.text, record.time.date())
    return turns


def extract_claims(set_name, turns):
    """Run the rules on each turn, and return every statement found in a form that can be printed as JSON."""
    return [
        {
            "set": set_name,
            "kind": statement.kind.name.lower(),
            "subject": statement.subject,
            "predicate": statement.predicate,
            "value": statement.value,
            "holds": statement.holds,
            "when": statement.when and str(statement.when),
            "due": statement.due and str(statement.due),
            "said": str(day),
            "sentence": text[statement.start : statement.end],
            "text": text,
        }
        for text, day in turns.items()
        for statement in extract_statements(text, day)
    ]


def measure_set(path):
    """Return the counts and the speed for one set, and its claims."""
    set_name = path.name.partition(".")[0]
    turns = user_turns(path)
    claims = extract_claims(set_name, turns)

    # Time a second pass, since the first also compiled the patterns.
    started = time.process_time()
    extract_claims(set_name, turns)
    seconds = time.process_time() - started

    counts = {
        "set": set_name,
        "turns": len(turns),
        "characters_a_turn": round(sum(map(len, turns)) / len(turns)),
        "microseconds_a_turn": round(seconds / len(turns) * 1e6),
        "claims": len(claims),
        "per_1000_turns": round(len(claims) / len(turns) * 1000, 1),
        "kinds": dict(Counter(claim["kind"] for claim in claims).most_common()),
    }
    return counts, claims


def main():
    """Print the counts for each set, and then the sample."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sample", type=int, default=200)
    options = parser.parse_args()

    all_claims = []
    for path in options.sets:
        counts, claims = measure_set(path)
        print(json.dumps(counts))
        all_claims += claims

    sample_size = min(options.sample, len(all_claims))
    for claim in random.Random(options.seed).sample(all_claims, sample_size):
        print(json.dumps(claim, ensure_ascii=False))


if __name__ == "__main__":
    main()
