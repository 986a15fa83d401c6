"""A run's figures, by kind of question."""

from collections import Counter
from dataclasses import dataclass

from quoth_server.evaluation.runs import STAGES, Result, Run, groups
from quoth_server.evaluation.scoring import METRICS
from quoth_server.fitting import intervals
from quoth_server.fitting.intervals import Estimate


@dataclass(frozen=True, slots=True)
class Row:
    kind: str
    questions: int
    p50_ms: Estimate
    p95_ms: Estimate
    budgets: dict[int, dict[str, Estimate]]
    misses: dict[int, dict[str, int]]
    """By budget, how many labelled records each stage lost."""


@dataclass(frozen=True, slots=True)
class Summary:
    sets: list[str]
    scopes: int
    setup: dict[str, str]
    left_out: dict[str, int]
    faults: dict[str, int]
    rows: list[Row]
    """The first is of all the questions."""


def summarise(run: Run) -> Summary:
    sets = list(dict.fromkeys(result.set_name for result in run.results))
    rows = [_row(kind, results, run.budgets) for kind, results in groups(run.results)]
    return Summary(sets, len({result.cluster for result in run.results}), run.setup, run.left_out, run.faults, rows)


def _row(kind: str, results: list[Result], budgets: list[int]) -> Row:
    times, scopes = [result.milliseconds for result in results], [result.cluster for result in results]
    p50, p95 = (intervals.quantile(times, scopes, share) for share in (0.5, 0.95))
    row = Row(kind, len(results), p50, p95, {}, {})
    for budget in budgets:
        row.budgets[budget] = {
            metric: intervals.mean([r.budgets[budget].marks[metric] for r in marked], [r.cluster for r in marked])
            for metric in METRICS
            if (marked := [result for result in results if metric in result.budgets[budget].marks])
        }
        lost = Counter(miss.stage for result in results for miss in result.budgets[budget].misses)
        row.misses[budget] = {stage: lost[stage] for stage in STAGES if lost[stage]}
    return row
