"""Measure whether a plan or a constraint comes with the later words that changed it, and with no others.

    python tests/benchmarks/later_words.py SET.jsonl.xz [--work DIR] [--turns 800] [--cases FILE ...] [--misses]

The cases are planted among the first turns of SET, as in `context.py`, and each is asked about twice: once after its
change has been said, and once after only a harmless remark on the same subject.
"""

import argparse
import sys
from collections import defaultdict
from datetime import timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.context import add_background_options, ask, excerpt, open_bench, say
from benchmarks.context_cases import read_changes

CASE_FILES = ("plans", "lifted_constraints", "plans_for_tuning")
CASES_PER_GROUP = 8  # So many are in the scope at once, and can be mistaken for each other.
SMALL_BUDGET = 200
LATER_WORD = "later_word"


def plant(bench, cases, *, changed):
    """Say each case, and later its change or its remark. Return the ids of both records for each."""
    times = sorted(record.time for record in bench.background.records)
    ids = []
    for number, case in enumerate(cases):
        position = number * len(times) // (2 * len(cases))
        first_id = say(bench.large_scope, case.first, f"first-{number}", times[position])
        if changed and case.is_next_turn:
            session, time = f"first-{number}", times[position] + timedelta(minutes=1)
        else:
            session, time = f"later-{number}", times[position + len(times) // 2] + timedelta(days=1)
        ids.append((first_id, say(bench.large_scope, case.change if changed else case.remark, session, time)))
    return ids


def remove(bench, cases):
    """Erase what `plant` said."""
    for number in range(len(cases)):
        bench.large_scope.delete_session(f"first-{number}")
        bench.large_scope.delete_session(f"later-{number}")


def check_changed(scope, case, first_id, change_id):
    """Yield a figure's name and any fault, for each pack that quotes a case's first words."""
    packs = {
        "recall_of_2_quotes": scope.recall(case.question, limit=2, reinforce=False),
        f"recall_of_{SMALL_BUDGET}_tokens": scope.recall(case.question, budget=SMALL_BUDGET, reinforce=False),
        "recall": scope.recall(case.question, reinforce=False),
        "context": ask(scope, case.question),
    }
    for name, pack in packs.items():
        ids = [quote.record_id for quote in pack.evidence]
        if first_id in ids:
            yield f"change_comes_in_{name}", "" if change_id in ids else "missing"
            if name == "recall":
                yield "change_ranks_first", "" if change_id in ids[: ids.index(first_id)] else "below"


def check_unchanged(scope, case, first_id, remark_id):
    """Yield a figure's name and any fault, for a case that nothing has changed. A fault is a false link."""
    best_two = scope.recall(case.question, limit=2, explain=True, reinforce=False).evidence
    linked = [quote for quote in best_two if any(signal.name == LATER_WORD for signal in quote.signals)]
    brought = [quote for quote in ask(scope, case.question).evidence if quote.reason == LATER_WORD]

    def unrelated(quotes):
        return " | ".join(excerpt(quote.text) for quote in quotes if quote.record_id != remark_id)

    yield "remark_is_not_bound", "bound" if remark_id in (quote.record_id for quote in linked) else ""
    yield "no_unrelated_link_in_2_quotes", unrelated(linked)
    yield "no_unrelated_link_in_context", unrelated(brought)
    yield "no_false_link_ranks_first", excerpt(linked[0].text) if linked and linked[0] is best_two[0] else ""


def measure(bench, file_name):
    """Print the figures for one file of cases."""
    cases = read_changes(file_name)
    outcomes = defaultdict(list)
    for changed, check in ((True, check_changed), (False, check_unchanged)):
        for start in range(0, len(cases), CASES_PER_GROUP):
            group = cases[start : start + CASES_PER_GROUP]
            for case, ids in zip(group, plant(bench, group, changed=changed), strict=True):
                for name, fault in check(bench.large_scope, case, *ids):
                    outcomes[name].append((f"{case.first} → {case.change if changed else case.remark}", fault))
            remove(bench, group)
    for name in sorted(outcomes):
        bench.report_share(f"{file_name}.{name}", outcomes[name])


def main():
    """Print each figure as a line of JSON."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_background_options(parser)
    parser.add_argument("--cases", nargs="+", choices=CASE_FILES, default=CASE_FILES, help="run only these files")
    options = parser.parse_args()
    with open_bench(parser, options) as bench:
        for file_name in options.cases:
            measure(bench, file_name)


if __name__ == "__main__":
    main()
