"""How many claims the rules find in the user turns of some sets, how fast, and a random sample of them to label.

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
from quoth_server.knowledge.rules import extract


def user_turns(path):
    """The day on which each text was first said."""
    turns = {}
    for scope in read_set(path):
        for record in scope.records:
            if record.role in ("", "user"):
                turns.setdefault(record.text, record.time.date())
    return turns


def claims(name, turns):
    return [
        {
            "set": name,
            "kind": found.kind.name.lower(),
            "subject": found.subject,
            "predicate": found.predicate,
            "value": found.value,
            "holds": found.holds,
            "when": found.when and str(found.when),
            "due": found.due and str(found.due),
            "said": str(day),
            "sentence": text[found.start : found.end],
            "text": text,
        }
        for text, day in turns.items()
        for found in extract(text, day)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sample", type=int, default=200)
    arguments = parser.parse_args()
    pool = []
    for path in arguments.sets:
        name, turns = path.name.partition(".")[0], user_turns(path)
        found = claims(name, turns)
        started = time.process_time()  # The first pass compiled the patterns.
        claims(name, turns)
        spent = time.process_time() - started
        counts = {
            "set": name,
            "turns": len(turns),
            "characters_a_turn": round(sum(map(len, turns)) / len(turns)),
            "microseconds_a_turn": round(spent / len(turns) * 1e6),
            "claims": len(found),
            "per_1000_turns": round(len(found) / len(turns) * 1000, 1),
            "kinds": dict(Counter(claim["kind"] for claim in found).most_common()),
        }
        print(json.dumps(counts))
        pool += found
    for claim in random.Random(arguments.seed).sample(pool, min(arguments.sample, len(pool))):
        print(json.dumps(claim, ensure_ascii=False))


if __name__ == "__main__":
    main()
