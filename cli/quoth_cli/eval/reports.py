"""The reports of `quoth eval` as text. Shares are shown in percent, with their 95% intervals."""

import sys
from collections.abc import Mapping, Sequence

from quoth_cli.output import collapse_whitespace, format_count, print_line, print_table
from quoth_server.evaluation.comparing import Comparison, GateCheck
from quoth_server.evaluation.results import BudgetResult, Miss, QuestionResult, Run, RunSummary
from quoth_server.evaluation.scoring import MAIN_METRICS
from quoth_server.fitting.intervals import MIN_SCOPES_TO_RESAMPLE, Difference, Estimate

_TABLE_METRICS = ("evidence", "complete", "ndcg", "accuracy")
"""The metrics that have a column in a summary's table. Any other gets one line below it."""

_BAR_CELLS = 12
_PARTIAL_CELLS = " ▏▎▍▌▋▊▉"
"""A character cell, filled by 0 to 7 eighths."""

_SIGNIFICANT_P = 0.05
_SMALLEST_SHOWN_P = 0.001


def print_summary(summary: RunSummary) -> None:
    """Print a run's figures at each budget, its latency, and what was left out or went wrong."""
    overall = summary.rows[0]
    print_line((", ".join(summary.sets), "bold"), f": {describe_size(summary)}")
    print_line(", ".join(f"{name} {value}" for name, value in summary.setup.items()))

    for budget in overall.budgets:
        _print_summary_at_budget(summary, budget)

    if overall.stopped:
        print_line()
        print_line(f"Stopped by the gate, in percent: {_format_share(overall.stopped).strip()}")

    timed_budget = next(iter(overall.budgets))
    _print_section_title(f"Latency at {timed_budget:,} tokens, in ms")
    latency_rows = [
        [collapse_whitespace(row.kind), _format_latency(row.p50_ms), _format_latency(row.p95_ms)]
        for row in summary.rows
    ]
    print_table(["kind", "p50", "p95"], latency_rows)

    print_line()
    print_line((describe_intervals(overall.p50_ms), "dim"))
    print_counts("Left out", summary.left_out)
    print_counts("Faults", summary.faults)


def print_misses(run: Run) -> None:
    """Print, for each budget, the questions that lost a labelled record or were answered wrongly."""
    for budget in run.budgets:
        _print_section_title(f"Misses at {budget:,} tokens")
        missed_questions = [
            question
            for question in run.results
            if question.budgets[budget].misses or _is_answer_wrong(question.budgets[budget])
        ]
        for question in missed_questions:
            _print_missed_question(question, question.budgets[budget])
        if not missed_questions:
            print_line("None.")


def print_comparison(comparison: Comparison) -> None:
    """Print how two runs, called A and B, differ in their settings, marks and latency."""
    print_setup_differences(comparison.setup, names=("A", "B"))
    if not comparison.setup:
        print_line("Both runs have the same settings.")

    overall = comparison.rows[0]
    for budget in overall.budgets:
        _print_comparison_at_budget(comparison, budget)

    if any(comparison.stopped):
        print_line()
        _print_pair("Stopped by the gate", comparison.stopped, number_format=".1%")

    if comparison.latency_ms:
        _print_section_title("Latency, in ms")
        latency_rows = [
            [quantile, _format_latency(latency_in_a), _format_latency(latency_in_b)]
            for quantile, (latency_in_a, latency_in_b) in comparison.latency_ms.items()
        ]
        print_table(["", "A", "B"], latency_rows)

    print_line()
    differences_at_last_budget = list(overall.budgets.values())[-1]
    if differences_at_last_budget:
        first_difference = next(iter(differences_at_last_budget.values()))
        print_line((describe_intervals(first_difference.change), "dim"))
    caution = "One row in twenty gets a p under 0.05 by chance, so trust the rows for all the questions first."
    print_line((caution, "dim"))

    faults_in_a, faults_in_b = comparison.faults
    print_counts("Faults in A", faults_in_a)
    print_counts("Faults in B", faults_in_b)


def print_setup_differences(differences: Mapping[str, Sequence[str | None]], names: tuple[str, str]) -> None:
    """Print a line for each option or setting in which two runs differ. `names` are what to call the runs."""
    for setting, (first, second) in differences.items():
        print_line(f"{setting}: {first or 'default'} in {names[0]}, {second or 'default'} in {names[1]}")


def print_checks(checks: Sequence[GateCheck]) -> None:
    """Print each check of `quoth eval gate`, and how many of them failed."""
    rows = []
    for check in checks:
        figures = [f"{figure:.2f}{check.unit}" for figure in (check.before, check.after, check.limit)]
        rows.append(["ok" if check.passed else "FAILED", collapse_whitespace(check.subject), *figures])
    print_table(["", "check", "base", "new", "limit"], rows)

    failed_count = sum(not check.passed for check in checks)
    print_line(f"{format_count(failed_count, 'regression')}." if failed_count else "No regression.")


def print_counts(title: str, counts_by_cause: Mapping[str, int]) -> None:
    """Print a line for each cause, with the title and its count."""
    for cause, count in counts_by_cause.items():
        print_line(f"{title}: {cause}: {count:,}")


def describe_size(summary: RunSummary) -> str:
    """Return how large a run was, such as "150 questions in 10 scopes"."""
    overall = summary.rows[0]
    return f"{format_count(overall.questions, 'question')} in {format_count(summary.scopes, 'scope')}"


def describe_intervals(estimate: Estimate) -> str:
    """Return the footnote that says how a report's intervals were found, going by one of its estimates."""
    enough = MIN_SCOPES_TO_RESAMPLE
    if estimate.over == "scopes":
        return f"95% intervals, from resampling scopes; or questions, for a kind that fewer than {enough} have."
    return f"95% intervals, from resampling questions. With under {enough} scopes, they speak of these scopes only."


def _print_summary_at_budget(summary: RunSummary, budget: int) -> None:
    overall = summary.rows[0]
    overall_marks = overall.budgets[budget]
    _print_section_title(f"At {budget:,} tokens, in percent")

    table_metrics = [metric for metric in _TABLE_METRICS if metric in overall_marks]
    table_rows = []
    for row in summary.rows:
        marks = row.budgets[budget]
        shares = [_format_share(marks.get(metric)) for metric in table_metrics]
        table_rows.append([collapse_whitespace(row.kind), row.questions, _format_bar(marks.get("evidence")), *shares])
    print_table(["kind", "questions", "", *table_metrics], table_rows)

    # A metric that only some questions have also gets a line, since the table's count of questions is wrong for it.
    for metric, estimate in overall_marks.items():
        if metric not in table_metrics or estimate.questions < overall.questions:
            share = _format_share(estimate).strip()
            print_line(f"{metric}: {share}, over {format_count(estimate.questions, 'question')}")

    if tokens := overall.tokens.get(budget):
        print_line(f"Mean tokens: {tokens.value:,.0f} ({tokens.low:,.0f}-{tokens.high:,.0f})")

    losses = ", ".join(f"{count:,} at {stage}" for stage, count in overall.misses[budget].items())
    print_line(f"Labelled records lost: {losses or 'none'}")


def _is_answer_wrong(result: BudgetResult) -> bool:
    return result.marks.get("accuracy") == 0


def _print_missed_question(question: QuestionResult, result: BudgetResult) -> None:
    label = collapse_whitespace(f"{question.id} {question.kind}")
    print_line((label, "dim"), "  ", collapse_whitespace(question.text))
    for miss in result.misses:
        _print_miss(miss)
    if _is_answer_wrong(result):
        print_line(("  wrong   ", "red"), collapse_whitespace(result.reply or ""))


def _print_miss(miss: Miss) -> None:
    details = collapse_whitespace(miss.record)
    if miss.rank:
        details += f", ranked {miss.rank}"
    if miss.stage == "cut":
        details += f", {miss.credit:.0%} quoted"
    print_line((f"  {miss.stage:<8}", "red"), (f"{details}  ", "dim"), collapse_whitespace(miss.excerpt))


def _print_comparison_at_budget(comparison: Comparison, budget: int) -> None:
    """Print a table of differences. The main metrics have a row for each kind of question, and the others only one."""
    overall = comparison.rows[0]
    _print_section_title(f"At {budget:,} tokens, in percent")

    table_rows = []
    for metric in overall.budgets[budget]:
        rows = comparison.rows if metric in MAIN_METRICS else [overall]
        for row in rows:
            differences = row.budgets[budget]
            if metric in differences:
                table_rows.append([metric, collapse_whitespace(row.kind), *_difference_cells(differences[metric])])
    print_table(["metric", "kind", "questions", "A", "B", "B - A", "up", "down", "p", ""], table_rows)
    if any(comparison.tokens[budget]):
        _print_pair("Mean tokens", comparison.tokens[budget], number_format=",.0f")


def _print_pair(title: str, figures: Sequence[Estimate | None], number_format: str) -> None:
    """Print a figure of the runs A and B, either of which may lack it."""
    in_a, in_b = (format(figure.value, number_format) if figure else "not measured" for figure in figures)
    print_line(f"{title}: {in_a} in A, {in_b} in B")


def _difference_cells(difference: Difference) -> list[object]:
    """Return a comparison table's cells, from "questions" to the verdict."""
    change = difference.change
    if difference.p >= _SIGNIFICANT_P:
        verdict = ""
    elif change.value > 0:
        verdict = "better"
    else:
        verdict = "worse"

    return [
        change.questions,
        f"{100 * difference.before:5.1f}",
        f"{100 * difference.after:5.1f}",
        f"{100 * change.value:+5.1f} ({100 * change.low:+.1f} to {100 * change.high:+.1f})",
        difference.better,
        difference.worse,
        f"<{_SMALLEST_SHOWN_P}" if difference.p < _SMALLEST_SHOWN_P else f"{difference.p:.3f}",
        verdict,
    ]


def _print_section_title(title: str) -> None:
    print_line()
    print_line((title, "bold"))


def _format_share(share: Estimate | None) -> str:
    if share is None:
        return ""
    return f"{100 * share.value:5.1f} ({100 * share.low:.1f}-{100 * share.high:.1f})"


def _format_latency(milliseconds: Estimate) -> str:
    return f"{milliseconds.value:.1f} ({milliseconds.low:.1f}-{milliseconds.high:.1f})"


def _format_bar(share: Estimate | None) -> str:
    """Return a share as a bar of block characters, or of # if the output is not Unicode."""
    if share is None:
        return ""
    if not sys.stdout.encoding.lower().startswith("utf"):
        return "#" * round(share.value * _BAR_CELLS)

    full_cells, eighths = divmod(round(share.value * _BAR_CELLS * 8), 8)
    return ("█" * full_cells + _PARTIAL_CELLS[eighths]).rstrip()
