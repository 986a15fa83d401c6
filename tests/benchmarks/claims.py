"""Count and time the claims that the rules find in the user turns of some sets, and print a random sample to label.

    python tests/benchmarks/claims.py SET.jsonl.xz... [--personas CHATS.csv.xz] [--part PART] [--seed N] [--sample N]

The rules were tuned on the first half of each set's scopes and on the first 600 chats of Synthetic-Persona-Chat.
`--part` chooses those, the rest, or all. A turn that a set repeats counts once. With `--personas`, a sample of the
personas' sentences follows, each with its claims, so that what is missed can be labelled too.

The counts come first, then the samples, one JSON object a line.
"""

import argparse
import csv
import json
import lzma
import random
import time
from collections import Counter
from datetime import date
from pathlib import Path

from quoth_server.evaluation.datasets import read_set
from quoth_server.knowledge.rules import extract_statements
from quoth_server.knowledge.value_types import check_type

TUNING_CHATS = 600
PERSONA_DAY = date(2026, 6, 10)  # The personas have no dates of their own.


def choose_part(items, tuning_count, part):
    """Return the first `tuning_count` items, the rest, or all."""
    return {"tuning": items[:tuning_count], "held-out": items[tuning_count:], "all": items}[part]


def user_turns(path, part):
    """Return the distinct texts of a set's user turns, each with the day on which it was first said."""
    scopes = list(read_set(path))
    turns = {}
    for scope in choose_part(scopes, len(scopes) // 2, part):
        for record in scope.records:
            if record.role in ("", "user"):
                turns.setdefault(record.text, record.time.date())
    return turns


def persona_sentences(path, part):
    """Return the distinct sentences with which the speakers of some persona chats describe themselves."""
    with lzma.open(path, "rt") as file:
        _, *chats = csv.reader(file)
    personas = (persona for chat in choose_part(chats, TUNING_CHATS, part) for persona in chat[:2])
    return list(dict.fromkeys(line.strip() for persona in personas for line in persona.splitlines() if line.strip()))


def find_claims(text, day):
    """Return the statements of a text whose values are of the right type, in a form that can be printed as JSON."""
    checked = (check_type(statement, text) for statement in extract_statements(text, day))
    return [
        {
            "kind": statement.kind.name.lower(),
            "subject": statement.subject,
            "predicate": statement.predicate,
            "value": statement.value,
            "holds": statement.holds,
            "adds": statement.adds,
            "when": statement.when and str(statement.when),
            "due": statement.due and str(statement.due),
            "said": str(day),
            "sentence": text[statement.start : statement.end],
        }
        for statement in checked
        if statement
    ]


def measure_set(path, part):
    """Return the counts and the speed for one set, and its claims."""
    set_name = path.name.partition(".")[0]
    turns = user_turns(path, part)
    claims = [{"set": set_name, **claim, "text": text} for text in turns for claim in find_claims(text, turns[text])]

    # Time a second pass, since the first also compiled the patterns.
    started = time.process_time()
    for text, day in turns.items():
        find_claims(text, day)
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


def measure_personas(path, part):
    """Return the share of the personas' sentences that give a claim, and each sentence with its claims."""
    rows = [{"text": text, "claims": find_claims(text, PERSONA_DAY)} for text in persona_sentences(path, part)]
    share = sum(bool(row["claims"]) for row in rows) / len(rows)
    return {"set": "personas", "sentences": len(rows), "share_with_a_claim": round(share, 3)}, rows


def main():
    """Print the counts for each set, and then the samples."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="*")
    parser.add_argument("--personas", type=Path)
    parser.add_argument("--part", choices=["tuning", "held-out", "all"], default="all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sample", type=int, default=200)
    options = parser.parse_args()

    all_claims = []
    for path in options.sets:
        counts, claims = measure_set(path, options.part)
        print(json.dumps(counts))
        all_claims += claims
    sentences = []
    if options.personas:
        counts, sentences = measure_personas(options.personas, options.part)
        print(json.dumps(counts))

    for rows in (all_claims, sentences):
        for row in random.Random(options.seed).sample(rows, min(options.sample, len(rows))):
            print(json.dumps(row, ensure_ascii=False))


if __name__ == "__main__":
    main()
