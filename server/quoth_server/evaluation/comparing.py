"""Compare two runs of one set question by question, and check the second for regressions."""

from collections.abc import Sequence
from dataclasses import dataclass

from quoth_server.domain.errors import invalid_request
from quoth_server.evaluation.results import (
    QuestionResult,
    Run,
    estimate_latency,
    estimate_stopped,
    estimate_tokens,
    group_results,
)
from quoth_server.evaluation.scoring import MAIN_METRICS, METRICS
from quoth_server.fitting import intervals
from quoth_server.fitting.intervals import Difference, Estimate

_LATENCY_QUANTILES = {"p50": 0.5, "p95": 0.95}
_ROUNDING_ERROR = 1e-9


@dataclass(frozen=True, slots=True)
class ComparisonRow:
    """How two runs differ on one group of questions."""

    kind: str
    """The group's name: "all", a set or a kind of question."""
    budgets: dict[int, dict[str, Difference]]
    """By budget and metric, for the budgets that both runs have."""


@dataclass(frozen=True, slots=True)
class Comparison:
    """How two runs differ. Each pair has the first run's value and then the second's."""

    setup: dict[str, tuple[str | None, str | None]]
    """The options and settings that differ, such as the mode. None stands for the default."""
    faults: tuple[dict[str, int], dict[str, int]]
    latency_ms: dict[str, tuple[Estimate, Estimate]]
    """p50 and p95, if the runs timed the same budget."""
    tokens: dict[int, tuple[Estimate | None, Estimate | None]]
    """The mean size of the prompts, by budget. None for a run that did not save their sizes."""
    stopped: tuple[Estimate | None, Estimate | None]
    """The share of the questions that Context found to need no memory. None for a run of recalls."""
    rows: list[ComparisonRow]
    """The first is for all the questions."""


@dataclass(frozen=True, slots=True)
class GateCheck:
    """One figure that `gate` checked for a regression."""

    subject: str
    before: float
    after: float
    limit: float
    """The worst `after` that passes."""
    unit: str
    passed: bool


def compare(before: Run, after: Run) -> Comparison:
    """Compare two runs. They must have the same questions, and at least one budget in common."""
    _require_same_questions(before, after)
    budgets = [budget for budget in before.budgets if budget in after.budgets]
    if not budgets:
        raise invalid_request(
            f"the runs share no budget: the first has {before.budgets} and the second {after.budgets}"
        )

    after_by_key = {result.key: result for result in after.results}
    rows = []
    for kind, results in group_results([result for result in before.results if result.key in after_by_key]):
        pairs = [(result, after_by_key[result.key]) for result in results]
        rows.append(ComparisonRow(kind, {budget: _differences(pairs, budget) for budget in budgets}))

    latency_ms = {}
    if before.budgets[0] == after.budgets[0]:
        for name, share in _LATENCY_QUANTILES.items():
            latency_ms[name] = (estimate_latency(before.results, share), estimate_latency(after.results, share))

    tokens = {
        budget: (estimate_tokens(before.results, budget), estimate_tokens(after.results, budget)) for budget in budgets
    }
    return Comparison(
        setup=setup_differences(before, after),
        faults=(before.faults, after.faults),
        latency_ms=latency_ms,
        tokens=tokens,
        stopped=(estimate_stopped(before.results), estimate_stopped(after.results)),
        rows=rows,
    )


def gate(
    base: Run,
    new: Run,
    tolerance: float,
    *,
    metrics: Sequence[str] = (),
    by_kind: bool = False,
    latency_tolerance: float | None = None,
) -> list[GateCheck]:
    """Check a new run against a base run, and return every check, passed or not.

    `tolerance` is the percentage points that a metric may fall. `latency_tolerance` is the percent that latency may
    rise, and without it latency is not checked. What the new run did not measure is an error, never a pass.
    """
    comparison = compare(base, new)
    if missing_budgets := [budget for budget in base.budgets if budget not in new.budgets]:
        raise invalid_request(f"the new run lacks the budget {missing_budgets[0]}; run it with the base's budgets")
    checked_metrics = _metrics_to_check(base, new, metrics)

    checks = []
    for row in comparison.rows if by_kind else comparison.rows[:1]:
        for budget, differences in row.budgets.items():
            for metric in checked_metrics:
                if metric in differences:
                    subject = f"{metric} at {budget:,} tokens, {row.kind}"
                    checks.append(_check_metric(subject, differences[metric], tolerance))

    if latency_tolerance is not None:
        if not comparison.latency_ms:
            raise invalid_request("the runs timed different budgets; give both the same first --budget")
        for name, (before, after) in comparison.latency_ms.items():
            checks.append(_check_latency(f"latency {name}", before.value, after.value, latency_tolerance))
    return checks


def setup_differences(before: Run, after: Run) -> dict[str, tuple[str | None, str | None]]:
    """Return each option and setting in which two runs differ, with its two values. None stands for the default."""
    old = {"version": before.version, **before.setup}
    new = {"version": after.version, **after.setup}
    return {name: (old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name)}


def _require_same_questions(before: Run, after: Run) -> None:
    first_keys = _keys_with_evidence(before)
    second_keys = _keys_with_evidence(after)
    if first_keys != second_keys:
        sizes = f"the first has {len(first_keys):,} questions and the second {len(second_keys):,}"
        shared = f"{len(first_keys & second_keys):,} of them with the same records and labels"
        raise invalid_request(
            f"the runs are of different sets: {sizes}, {shared}; run both on one set with one --limit"
        )


def _keys_with_evidence(run: Run) -> set[str]:
    """Return the keys of a run's questions, without those that only a run with an answerer asks."""
    return {result.key for result in run.results if "evidence" in result.budgets[run.budgets[0]].marks}


def _differences(pairs: Sequence[tuple[QuestionResult, QuestionResult]], budget: int) -> dict[str, Difference]:
    """Return each metric's difference at one budget, over the questions that have its mark in both runs."""
    differences = {}
    for metric in METRICS:
        marked = [
            (before, after)
            for before, after in pairs
            if metric in before.budgets[budget].marks and metric in after.budgets[budget].marks
        ]
        if marked:
            differences[metric] = intervals.paired(
                before=[before.budgets[budget].marks[metric] for before, _ in marked],
                after=[after.budgets[budget].marks[metric] for _, after in marked],
                scopes=[before.scope_key for before, _ in marked],
            )
    return differences


def _metrics_to_check(base: Run, new: Run, requested: Sequence[str]) -> Sequence[str]:
    """Return the requested metrics, or else the main ones that the base has. The new run must have all their marks."""
    if unknown := set(requested) - set(METRICS):
        raise invalid_request(f"there is no metric {min(unknown)!r}; the metrics are {', '.join(METRICS)}")
    metrics = requested or [metric for metric in MAIN_METRICS if _marked_questions(base, metric, base.budgets)]

    for metric in metrics:
        base_marks = _marked_questions(base, metric, base.budgets)
        if not base_marks:
            raise invalid_request(f"the base has no marks for {metric}")
        if missing := base_marks - _marked_questions(new, metric, base.budgets):
            problem = f"the new run lacks {len(missing):,} of the base's {len(base_marks):,} marks for {metric}"
            raise invalid_request(f"{problem}; run it again with working models, or choose others with --metric")
    return metrics


def _marked_questions(run: Run, metric: str, budgets: Sequence[int]) -> set[tuple[str, int]]:
    """Return the question's key and the budget of each mark that a run has for a metric."""
    return {
        (result.key, budget) for result in run.results for budget in budgets if metric in result.budgets[budget].marks
    }


def _check_metric(subject: str, difference: Difference, tolerance_points: float) -> GateCheck:
    before = 100 * difference.before
    after = 100 * difference.after
    limit = before - tolerance_points
    return GateCheck(subject, before, after, limit, unit="%", passed=after >= limit - _ROUNDING_ERROR)


def _check_latency(subject: str, before_ms: float, after_ms: float, tolerance_percent: float) -> GateCheck:
    limit = before_ms * (1 + tolerance_percent / 100)
    return GateCheck(subject, before_ms, after_ms, limit, unit=" ms", passed=after_ms <= limit)
