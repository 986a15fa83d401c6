"""Measure whether Context gives what a message needs and nothing else, on the cases in `context_cases/`.

    python tests/benchmarks/context.py SET.jsonl.xz [--work DIR] [--turns 800] [--only PART ...] [--misses]

SET is a labelled set of real chats with an assistant, such as LongMemEval. Its first turns are the background among
which the cases are planted. Everything goes through the SDK as in the documented chat loop, and no scope has an owner.
"""

import argparse
import contextlib
import functools
import itertools
import shutil
import statistics
import sys
import tempfile
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.context_cases import read_constraints, read_messages, read_pairs, read_statements
from benchmarks.measuring import report, time_call, to_sdk_records, wait_for_jobs
from quoth import Memory, Scope
from quoth_server.evaluation.datasets import LabelledScope, iter_scopes

USER = "Alice"
BUDGET = 800  # The default of Context.
CONSTRAINT_BUDGET = 500
ROOMY_BUDGET = 8000  # So that no constraint is left out for lack of room.
CONSTRAINT_GROUPS = 9  # So that each constraint has four or five others beside it.
STANDING_PARTS = ("instructions", "pins")
EXCERPT_CHARACTERS = 140


class Bench(NamedTuple):
    """What every part of the benchmark works with."""

    memory: Memory
    background: LabelledScope
    large_scope: Scope
    """The scope that holds the background."""
    show_misses: bool

    def report_share(self, name, outcomes):
        """Print how many cases passed. An outcome is a case, and what went wrong with it or else ""."""
        outcomes = list(outcomes)
        misses = [f"{case}  [{fault}]" for case, fault in outcomes if fault]
        passed = len(outcomes) - len(misses)
        report(name, {"percent": round(100 * passed / len(outcomes), 1), "passed": passed, "of": len(outcomes)})
        self.list_misses(misses)

    def list_misses(self, lines):
        """Print the lines behind the last figure, if they were asked for."""
        if self.show_misses:
            for line in lines:
                print(f"    {line}")


def read_background(path, turn_count):
    """Return a set's first turns as one user's scope, in which only the user has a name, as the chat loop stores it."""
    records = []
    for number, scope in enumerate(iter_scopes(path, Counter())):
        for record in scope.records:
            record.id = f"{number}:{record.id}"
            record.session = f"{number}:{record.session}"
            record.speaker = USER if record.role == "user" else ""
            records.append(record)
        if len(records) >= turn_count:
            break
    return LabelledScope(scope="background", records=records[:turn_count], questions=[])


def store_background(folder, background):
    """Store the background in a data folder, unless it is there already, and wait until it is indexed."""
    with Memory.open(folder, schedule="") as memory:
        memory.scope(background.stored_name()).ingest(to_sdk_records(background))
        wait_for_jobs(memory, poll_seconds=0.2)


def to_messages(*texts):
    """Return texts as a conversation in which the user speaks first."""
    roles = itertools.cycle(("user", "assistant"))
    return [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]


def ask(scope, *texts, budget=BUDGET):
    """Return the pack for a conversation. It counts as no use, so that one case cannot affect the next."""
    return scope.context(to_messages(*texts), budget=budget, reinforce=False)


def say(scope, text, session, time=None):
    """Store a message and a reply as the chat loop does, and return the id of the message's record."""
    acks = scope.remember_turn(to_messages(text, "Okay."), speaker=USER, session=session, time=time, wait=True)
    return acks[0].record_id


def is_quoted(statement, record_id, quotes):
    """Return whether some quotes hold a statement's key words, from the record that states it."""
    return any(quote.record_id == record_id and statement.key_words in quote.text for quote in quotes)


def excerpt(text):
    """Return the start of a text, on one line."""
    return " ".join(text.split())[:EXCERPT_CHARACTERS]


def describe(pack):
    """Return what a pack holds, in a few words."""
    quotes_by_part = Counter(quote.part for quote in pack.evidence)
    counts = [f"{count} {part}" for part, count in quotes_by_part.items()]
    return ", ".join([f"need {pack.need}", *(["weak"] if pack.weak else []), *counts])


def check_packs(scope, texts, is_right):
    """Yield the outcome of each message as a first turn, going by a test of its pack."""
    for text in texts:
        pack = ask(scope, text)
        yield text, "" if is_right(pack) else describe(pack)


def measure_time(bench):
    """Time Context and a recall on messages that need memory, as first turns and after a real exchange."""
    requests = [request for constraint in read_constraints() for request in constraint.requests]
    texts = requests + read_messages("unanswerable")
    exchanges = [
        (first.text, second.text)
        for first, second in itertools.pairwise(bench.background.records)
        if (first.role, second.role) == ("user", "assistant")
    ]
    ask(bench.large_scope, "What have I been doing?")  # Loads the index.

    report("time_first_turns", compare_times(bench.large_scope, texts[0::2], exchanges=[()]))
    report("time_later_turns", compare_times(bench.large_scope, texts[1::2], exchanges))


def compare_times(scope, texts, exchanges):
    """Return the median times of Context and of a recall for some messages, each after the next of some exchanges."""
    context_times = []
    recall_times = []
    for text, exchange in zip(texts, itertools.cycle(exchanges)):
        context_times.append(time_call(ask, scope, *exchange, text)[0])
        recall_times.append(time_call(scope.recall, text, budget=BUDGET, reinforce=False)[0])

    context_ms = statistics.median(context_times)
    recall_ms = statistics.median(recall_times)
    return {
        "context_p50_ms": round(context_ms, 1),
        "recall_p50_ms": round(recall_ms, 1),
        "ratio": round(context_ms / recall_ms, 2),
    }


def measure_idle(bench):
    """Measure how many idle messages get only the standing part, among real turns and among private notes."""
    notes_scope = bench.memory.scope("notes")
    for note in read_messages("private_notes"):
        notes_scope.remember(note)
    texts = read_messages("small_talk") + read_messages("general_knowledge")
    exchanges = [(pair.first, pair.second) for pair in read_pairs("exchanges")]

    for name, scope in (("large_scope", bench.large_scope), ("private_notes", notes_scope)):
        bench.report_share(f"idle_alone_in_{name}", check_packs(scope, texts, has_only_standing_part))
        outcomes = []
        for text, exchange in zip(texts, itertools.cycle(exchanges)):
            pack = ask(scope, *exchange, text)
            outcomes.append((f"{exchange[0]} → {text}", "" if has_only_standing_part(pack) else describe(pack)))
        bench.report_share(f"idle_after_exchange_in_{name}", outcomes)


def has_only_standing_part(pack):
    """Return whether a pack has no other quote, nothing derived, and no line that says that there is no answer."""
    is_standing = all(quote.part in STANDING_PARTS for quote in pack.evidence)
    return is_standing and not pack.facts and not pack.summaries and pack.need != "answer"


def measure_constraints(bench):
    """Measure how many requests get their constraint, and how many unrelated tasks get none, a group at a time."""
    constraints = read_constraints()
    request_outcomes = []
    task_outcomes = []
    for group_number in range(CONSTRAINT_GROUPS):
        group = constraints[group_number::CONSTRAINT_GROUPS]
        record_ids = plant_among_turns(bench, [constraint.statement.text for constraint in group])
        for constraint, record_id in zip(group, record_ids, strict=True):
            request_outcomes += check_requests(bench.large_scope, constraint, record_id)
        task_outcomes += check_unrelated_tasks(bench.large_scope, record_ids)
        for number in range(len(group)):
            bench.large_scope.delete_session(f"planted-{number}")

    bench.report_share("requests_with_their_constraint", request_outcomes)
    bench.report_share("unrelated_tasks_with_no_constraint", task_outcomes)


def plant_among_turns(bench, texts):
    """Say each text in a session of its own, spread over the background's time, and return their records' ids."""
    times = sorted(record.time for record in bench.background.records)
    return [
        say(bench.large_scope, text, f"planted-{number}", time=times[number * len(times) // len(texts)])
        for number, text in enumerate(texts)
    ]


def check_requests(scope, constraint, record_id):
    """Yield the outcome of each request that could violate a constraint."""
    for request in constraint.requests:
        pack = ask(scope, request, budget=CONSTRAINT_BUDGET)
        is_found = is_quoted(constraint.statement, record_id, pack.evidence)
        yield f"{constraint.statement.text} → {request}", "" if is_found else describe(pack)


def check_unrelated_tasks(scope, planted_ids):
    """Yield the outcome of each unrelated task, which fails if it gets a planted constraint or any other."""
    for task in read_messages("unrelated_tasks"):
        quotes = ask(scope, task).evidence
        needless = [quote for quote in quotes if quote.part == "constraints" or quote.record_id in planted_ids]
        yield task, " | ".join(excerpt(quote.text) for quote in needless)


def measure_instructions(bench):
    """Measure which instructions stand. Each case has a new scope, since the cases contradict each other."""
    new_scopes = (bench.memory.scope(f"instructions-{number}") for number in itertools.count())
    measures = (
        ("instructions_that_stand", read_statements("instructions"), check_stands),
        ("near_misses_that_do_not_stand", read_messages("near_misses"), check_does_not_stand),
        ("instructions_replaced", read_pairs("replaced"), functools.partial(check_pair, both_stay=False)),
        ("instructions_both_kept", read_pairs("compatible"), functools.partial(check_pair, both_stay=True)),
        ("instructions_ended", read_pairs("ended"), check_ends),
    )
    for name, cases, check in measures:
        bench.report_share(name, [check(next(new_scopes), case) for case in cases])


def standing_quotes(scope):
    """Return the instructions that come with a message on no subject."""
    return [quote for quote in ask(scope, "Hello again").evidence if quote.part == "instructions"]


def standing_ids(scope):
    """Return the ids of the records whose instructions stand."""
    return {quote.record_id for quote in standing_quotes(scope)}


def check_stands(scope, statement):
    """Return the outcome of an instruction, which must stand."""
    record_id = say(scope, statement.text, "first")
    return statement.text, "" if is_quoted(statement, record_id, standing_quotes(scope)) else "does not stand"


def check_does_not_stand(scope, text):
    """Return the outcome of a near miss, which must not stand."""
    say(scope, text, "first")
    return text, "stands" if standing_quotes(scope) else ""


def say_pair(scope, pair):
    """Say a pair, a turn or a day apart. Return their ids; the first is None if it never stood."""
    now = datetime.now(UTC)
    gap = timedelta(minutes=1) if pair.is_next_turn else timedelta(days=1)
    first_id = say(scope, pair.first, "first", time=now - gap)
    has_stood = first_id in standing_ids(scope)
    second_id = say(scope, pair.second, "first" if pair.is_next_turn else "second", time=now)
    return first_id if has_stood else None, second_id


def check_pair(scope, pair, *, both_stay):
    """Return the outcome of two instructions. The second must stand, and the first only if `both_stay`."""
    first_id, second_id = say_pair(scope, pair)
    standing = standing_ids(scope)
    faults = {
        "the first never stood": not first_id,
        "the first was dropped": first_id and both_stay and first_id not in standing,
        "the first still stands": not both_stay and first_id in standing,
        "the second does not stand": second_id not in standing,
    }
    return describe_outcome(pair, faults)


def check_ends(scope, pair):
    """Return the outcome of an instruction and words that end it. Those may stand only if they name what to stop."""
    first_id, second_id = say_pair(scope, pair)
    standing = standing_ids(scope)
    faults = {
        "the first never stood": not first_id,
        "the first still stands": first_id in standing,
        "the bare ending stands": pair.is_next_turn and second_id in standing,
    }
    return describe_outcome(pair, faults)


def describe_outcome(pair, faults):
    """Return a pair's outcome, given whether each possible fault occurred."""
    return f"{pair.first} → {pair.second}", ", ".join(fault for fault, occurred in faults.items() if occurred)


def measure_real_turns(bench):
    """Count the instructions and the constraints that are found in the background alone. Some may be true ones."""
    instructions = [instruction.text for instruction in bench.large_scope.instructions()]
    report("instructions_in_real_turns", len(instructions))
    bench.list_misses(map(excerpt, instructions))

    # Nothing lists constraints, so these are the ones that any request brings.
    constraint_texts = set()
    for constraint in read_constraints():
        pack = ask(bench.large_scope, constraint.requests[0], budget=ROOMY_BUDGET)
        constraint_texts.update(quote.text for quote in pack.evidence if quote.part == "constraints")
    report("constraints_in_real_turns", len(constraint_texts))
    bench.list_misses(map(excerpt, sorted(constraint_texts)))


def measure_questions(bench):
    """Measure the questions that get the line that there is no answer, a profile, or the end of the last session."""
    outcomes = check_packs(bench.large_scope, read_messages("unanswerable"), says_no_answer)
    bench.report_share("unanswerable_with_the_line", outcomes)
    for need in ("profile", "last_session"):
        outcomes = check_packs(bench.large_scope, read_messages(need), functools.partial(meets_need, need=need))
        bench.report_share(f"{need}_wordings", outcomes)


def says_no_answer(pack):
    """Return whether a pack's prompt says that the memory has no answer."""
    return pack.need == "answer" and pack.weak


def meets_need(pack, need):
    """Return whether a pack is a profile or the end of a session, as `need` says, and has a quote for that reason."""
    return pack.need == need and any(quote.reason == need for quote in pack.evidence)


# In the order in which they run.
PARTS = {
    "time": measure_time,
    "real-turns": measure_real_turns,
    "questions": measure_questions,
    "idle": measure_idle,
    "constraints": measure_constraints,
    "instructions": measure_instructions,
}


def add_background_options(parser):
    """Add the options that `open_bench` reads."""
    parser.add_argument("set", type=Path)
    parser.add_argument("--work", type=Path, help="a folder that keeps the background's vectors, as for quoth eval")
    parser.add_argument("--turns", type=int, default=800, help="how many real turns the background has")
    parser.add_argument("--misses", action="store_true", help="print each failure below its figure")


@contextlib.contextmanager
def open_bench(parser, options):
    """Yield a bench whose large scope holds the background."""
    background = read_background(options.set, options.turns)
    if not any(record.role == "assistant" for record in background.records):
        parser.error(f"the first {options.turns} turns of {options.set} are not chats with an assistant")

    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch, "work")
        store_background(work, background)
        # The cases are planted in a copy, so that even a run that is cut short leaves none behind.
        copy = shutil.copytree(work, Path(scratch, "copy"), ignore=shutil.ignore_patterns("models-*", "*.lock"))
        with Memory.open(copy, schedule="") as memory:
            yield Bench(memory, background, memory.scope(background.stored_name()), options.misses)


def main():
    """Print each figure as a line of JSON."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_background_options(parser)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="run only these parts")
    options = parser.parse_args()
    with open_bench(parser, options) as bench:
        for name, measure in PARTS.items():
            if name in options.only:
                measure(bench)


if __name__ == "__main__":
    main()
