"""Two runs of one set, question by question."""

from collections.abc import Sequence
from dataclasses import dataclass

from quoth_server.domain.errors import invalid
from quoth_server.evaluation.results import Result, Run, groups
from quoth_server.evaluation.scoring import MAIN_METRICS, METRICS
from quoth_server.fitting import intervals
from quoth_server.fitting.intervals import Difference, Estimate


@dataclass(frozen=True, slots=True)
class Row:
    kind: str
    budgets: dict[int, dict[str, Difference]]
    """At the budgets that both runs have."""


@dataclass(frozen=True, slots=True)
class Comparison:
    setup: dict[str, tuple[str | None, str | None]]
    """Only what differs."""
    faults: tuple[dict[str, int], dict[str, int]]
    latency_ms: dict[str, tuple[Estimate, Estimate]]
    """p50 and p95, if the runs timed the same budget."""
    rows: list[Row]
    """The first is of all the questions."""


@dataclass(frozen=True, slots=True)
class Check:
    subject: str
    before: float
    after: float
    limit: float
    """The worst `after` that passes."""
    unit: str
    passed: bool


def compare(before: Run, after: Run) -> Comparison:
    first, second = (_labelled(run) for run in (before, after))
    if first != second:
        sizes = f"the first has {len(first):,} questions and the second {len(second):,}"
        shared = f"{len(first & second):,} of them with the same records and labels"
        raise invalid(f"the runs are of different sets: {sizes}, {shared}; run both on one set with one --limit")
    if not (budgets := [budget for budget in before.budgets if budget in after.budgets]):
        raise invalid(f"the runs share no budget: the first has {before.budgets} and the second {after.budgets}")
    later = {result.key: result for result in after.results}
    shared_results = [result for result in before.results if result.key in later]
    rows = [
        Row(kind, {budget: _differences([(r, later[r.key]) for r in results], budget) for budget in budgets})
        for kind, results in groups(shared_results)
    ]
    old, new = ({"version": run.version, **run.setup} for run in (before, after))
    setup = {name: (old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name)}
    shares = {"p50": 0.5, "p95": 0.95} if before.budgets[0] == after.budgets[0] else {}
    latency = {name: (_latency(before, share), _latency(after, share)) for name, share in shares.items()}
    return Comparison(setup, (before.faults, after.faults), latency, rows)


def gate(
    base: Run,
    new: Run,
    tolerance: float,
    *,
    metrics: Sequence[str] = (),
    by_kind: bool = False,
    slower: float | None = None,
) -> list[Check]:
    """`tolerance` is in points, and `slower` in percent. What the new run did not measure is an error, never a pass."""
    comparison = compare(base, new)
    if lacking := [budget for budget in base.budgets if budget not in new.budgets]:
        raise invalid(f"the new run lacks the budget {lacking[0]}; run it with the base's budgets")
    if unknown := set(metrics) - set(METRICS):
        raise invalid(f"there is no metric {min(unknown)!r}; the metrics are {', '.join(METRICS)}")
    checked = [metric for metric in metrics or MAIN_METRICS if _marked(base, metric, base.budgets) or metrics]
    for metric in checked:
        if not (wanted := _marked(base, metric, base.budgets)):
            raise invalid(f"the base has no marks for {metric}")
        if unmarked := wanted - _marked(new, metric, base.budgets):
            problem = f"the new run lacks {len(unmarked):,} of the base's {len(wanted):,} marks for {metric}"
            raise invalid(f"{problem}; run it again with working models, or choose others with --metric")
    checks = []
    for row in comparison.rows if by_kind else comparison.rows[:1]:
        for budget, differences in row.budgets.items():
            for metric in filter(differences.__contains__, checked):
                old, now = 100 * differences[metric].before, 100 * differences[metric].after
                subject = f"{metric} at {budget:,} tokens, {row.kind}"
                checks.append(Check(subject, old, now, old - tolerance, "%", now >= old - tolerance - 1e-9))
    if slower is not None:
        if not comparison.latency_ms:
            raise invalid("the runs timed different budgets; give both the same first --budget")
        for name, (was, took) in comparison.latency_ms.items():
            limit = was.value * (1 + slower / 100)
            checks.append(Check(f"latency {name}", was.value, took.value, limit, " ms", took.value <= limit))
    return checks


def _labelled(run: Run) -> set[str]:
    """Without the questions that only a run with an answerer asks."""
    return {result.key for result in run.results if "evidence" in result.budgets[run.budgets[0]].marks}


def _marked(run: Run, metric: str, budgets: list[int]) -> set[tuple[str, int]]:
    return {(r.key, budget) for r in run.results for budget in budgets if metric in r.budgets[budget].marks}


def _differences(pairs: list[tuple[Result, Result]], budget: int) -> dict[str, Difference]:
    found, marks = {}, [(a.budgets[budget].marks, b.budgets[budget].marks, a.cluster) for a, b in pairs]
    for metric in METRICS:
        if both := [(old[metric], new[metric], scope) for old, new, scope in marks if metric in old and metric in new]:
            found[metric] = intervals.paired(*zip(*both, strict=True))
    return found


def _latency(run: Run, share: float) -> Estimate:
    return intervals.quantile([r.milliseconds for r in run.results], [r.cluster for r in run.results], share)
