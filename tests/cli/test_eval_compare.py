"""Comparing and gating runs, and showing their reports."""

import json
from xml.etree import ElementTree

import pytest

from quoth_cli.eval import chart, reports
from quoth_server.domain.errors import ServiceError
from quoth_server.evaluation import comparing
from quoth_server.evaluation.results import BudgetResult, QuestionResult, Run, summarise
from support.command import quoth


def make_run(
    missed=(), *, size=40, milliseconds=5, budgets=(500,), metrics=("evidence",), kinds=("even", "odd"), **setup
):
    """Return a run in which every question gets full marks, except that those numbered in `missed` get none."""
    results = [
        QuestionResult(
            key=str(n),
            set_name="set",
            scope="s",
            id=str(n),
            kind=kinds[n % 2],
            text="?",
            milliseconds=milliseconds,
            budgets={budget: BudgetResult(marks=dict.fromkeys(metrics, n not in missed)) for budget in budgets},
        )
        for n in range(size)
    ]
    return Run(format=1, version="1", setup=setup, budgets=budgets, results=results)


def failed_checks(*runs, tolerance=0.5, **options):
    """Return the subjects of the checks that the gate fails."""
    return [check.subject for check in comparing.gate(*runs, tolerance, **options) if not check.passed]


def test_questions_are_paired_whatever_their_order_overall_and_by_kind(capsys):
    after = make_run(reranker="mine")
    after.results.reverse()
    comparison = comparing.compare(make_run(missed=range(0, 16, 2)), after)
    differences = {row.kind: row.budgets[500]["evidence"] for row in comparison.rows}
    figures = {kind: (entry.change.value, entry.better, entry.p) for kind, entry in differences.items()}
    assert figures == {
        "all": (0.2, 8, 2 / 256),
        "even": (0.4, 8, 2 / 256),
        "odd": (0, 0, 1),
    }
    reports.print_comparison(comparison)
    shown = capsys.readouterr().out
    assert "reranker: default in A, mine in B" in shown
    assert shown.count("better") == 2


def test_a_run_saved_without_sizes_or_needs_is_shown_and_compared_with_a_run_of_context(tmp_path):
    question = {"key": "0", "set_name": "set", "scope": "s", "id": "0", "kind": "", "text": "?", "milliseconds": 5}
    results = [{**question, "budgets": {"500": {"marks": {"evidence": 1}}}}]
    released = tmp_path / "released.json"
    released.write_text(json.dumps({"format": 1, "version": "1", "setup": {}, "budgets": [500], "results": results}))
    context_run = make_run(size=1, mode="context")
    context_run.results[0].need = "nothing"
    context_run.results[0].budgets[500].tokens = 0
    context = tmp_path / "context.json"
    context.write_text(context_run.model_dump_json(exclude_defaults=True))

    assert "Mean tokens" not in quoth("eval", "show", released).stdout
    assert "Stopped by the gate, in percent: 100.0" in quoth("eval", "show", context).stdout
    shown = quoth("eval", "compare", released, context).stdout
    assert "Mean tokens: not measured in A, 0 in B" in shown
    assert "Stopped by the gate: not measured in A, 100.0% in B" in shown


def test_runs_of_other_questions_or_budgets_are_refused():
    with pytest.raises(ServiceError, match="different sets: the first has 40 questions and the second 30"):
        comparing.compare(make_run(), make_run(size=30))
    with pytest.raises(ServiceError, match="share no budget"):
        comparing.compare(make_run(), make_run(budgets=[2000]))


def test_the_gate_allows_the_tolerance_and_no_more():
    assert failed_checks(make_run(), make_run(missed=[0]), tolerance=2.5) == []
    assert failed_checks(make_run(), make_run(missed=[0]), tolerance=2.4) == ["evidence at 500 tokens, all"]
    assert failed_checks(make_run(missed=[1]), make_run(missed=[0])) == []
    assert failed_checks(make_run(missed=[1]), make_run(missed=[0]), by_kind=True) == ["evidence at 500 tokens, even"]


def test_latency_is_gated_only_on_request():
    assert failed_checks(make_run(), make_run(milliseconds=7)) == []
    assert failed_checks(make_run(), make_run(milliseconds=7), latency_tolerance=50) == []
    assert failed_checks(make_run(), make_run(milliseconds=7), latency_tolerance=30) == ["latency p50", "latency p95"]


def test_the_gate_never_passes_what_was_not_measured():
    with pytest.raises(ServiceError, match="lacks 40 of the base's 40 marks for accuracy"):
        failed_checks(make_run(metrics=["evidence", "accuracy"]), make_run())
    with pytest.raises(ServiceError, match="lacks the budget 2000"):
        failed_checks(make_run(budgets=[2000, 500]), make_run())
    with pytest.raises(ServiceError, match="no marks for all@5"):
        failed_checks(make_run(), make_run(), metrics=["all@5"])


def test_the_gate_tells_a_regression_from_an_error_by_its_exit_status(tmp_path):
    base, worse, other = (tmp_path / name for name in ("base", "worse", "other"))
    base.write_text(make_run().model_dump_json())
    worse.write_text(make_run(missed=[0]).model_dump_json())
    other.write_text("{}")
    assert quoth("eval", "gate", worse, base).returncode == 0
    regressed = quoth("eval", "gate", base, worse, "--json")
    assert (regressed.returncode, json.loads(regressed.stdout)["passed"]) == (1, False)
    broken = quoth("eval", "gate", base, other)
    assert broken.returncode == 2
    assert "is not a run from quoth eval" in broken.stderr


def test_a_kind_stays_text_in_the_chart_and_the_terminal(capsys):
    summary = summarise(make_run(missed=range(0, 20, 2), kinds=("<script>&\x1b[2J", "[red]")))
    picture = ElementTree.fromstring(chart.draw_summary(summary))
    assert {"<script>& [2J", "75.0", "50.0", "100.0"} <= {element.text for element in picture}
    reports.print_summary(summary)
    shown = capsys.readouterr().out
    assert "<script>&\\x1b[2J" in shown
    assert "[red]" in shown
