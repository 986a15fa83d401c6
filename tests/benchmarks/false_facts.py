"""Measure how often a fact is false or out of date, on the conversations in `fact_cases`, through a real server.

    python tests/benchmarks/false_facts.py [--cases held_out|tuning] [--misses]

Each conversation has a scope of its own. A change or a harmless remark counts only if the fact before it was drawn.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.fact_cases import read_cases
from quoth import Memory, Record

ASSISTANT = "assistant"
BAD_OUTCOMES = {
    "traps": ("false", "false but marked", "true fact ended"),
    "changes": ("holds",),
    "harmless": ("ended",),
}


def say(scope, turns):
    """Store some turns, and wait for their facts."""
    records = []
    for turn in turns:
        role = ASSISTANT if turn.speaker == ASSISTANT else "user"
        records.append(Record(turn.text, turn.speaker, role=role, session=turn.session, time=turn.time))
    scope.ingest(records, wait=True)


def current_facts(scope, check):
    """Return the facts that hold and that a check is about."""
    return [fact for fact in scope.facts() if check.matches(fact.subject, fact.predicate, fact.value)]


def try_trap(scope, case):
    """Return what became of a conversation that tempts the rules into a false fact."""
    say(scope, case.turns)
    false_facts = [fact for check in case.checks if not check.must_hold for fact in current_facts(scope, check)]
    if false_facts:
        return "false but marked" if all(fact.possibly_out_of_date for fact in false_facts) else "false"
    for check in case.checks:
        was_drawn = any(check.matches(fact.subject, fact.predicate, fact.value) for fact in scope.facts(all_time=True))
        if check.must_hold and was_drawn and not current_facts(scope, check):
            return "true fact ended"
    return "no false fact"


def try_later_words(scope, case):
    """Return what later words did to the fact that a conversation's first turn states, or None if it gave none."""
    [check] = case.checks
    say(scope, case.turns[:1])
    fact_ids = {fact.id for fact in current_facts(scope, check)}
    if not fact_ids:
        return None
    say(scope, case.turns[1:])
    facts = [fact for fact in current_facts(scope, check) if fact.id in fact_ids]
    if not facts:
        return "ended"
    return "marked" if all(fact.possibly_out_of_date for fact in facts) else "holds"


def main():
    """Print how many cases of each file had each outcome."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", default="held_out", help="a folder in fact_cases")
    parser.add_argument("--misses", action="store_true", help="print the cases that went wrong")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, Memory.open(folder) as memory:
        for name, bad_outcomes in BAD_OUTCOMES.items():
            cases = read_cases(f"{options.cases}/{name}")
            outcomes = Counter()
            for number, case in enumerate(cases):
                scope = memory.scope(f"{name}/{number}")
                outcome = try_trap(scope, case) if name == "traps" else try_later_words(scope, case)
                if outcome:
                    outcomes[outcome] += 1
                if options.misses and outcome in bad_outcomes:
                    print(f"  {outcome}: {case.line}")
            shares = [
                f"{outcome} {count} ({count / outcomes.total():.1%})" for outcome, count in outcomes.most_common()
            ]
            print(f"{name}, {outcomes.total()} of {len(cases)} counted: {', '.join(shares)}")


if __name__ == "__main__":
    main()
