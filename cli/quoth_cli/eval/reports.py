"""Reports as text. Shares are shown in percent, with their intervals."""

import sys
from collections.abc import Mapping, Sequence

from quoth_cli.output import counted, say, table
from quoth_server.evaluation.comparing import Check, Comparison
from quoth_server.evaluation.results import Run, Summary
from quoth_server.evaluation.scoring import MAIN_METRICS
from quoth_server.fitting.intervals import ENOUGH_SCOPES, Difference, Estimate

_BAR_CELLS = 12


def show_summary(summary: Summary) -> None:
    everything = summary.rows[0]
    sizes = f"{counted(everything.questions, 'question')} in {counted(summary.scopes, 'scope')}"
    say((", ".join(summary.sets), "bold"), f": {sizes}")
    say(", ".join(f"{name} {value}" for name, value in summary.setup.items()))
    for budget, overall in everything.budgets.items():
        _heading(f"At {budget:,} tokens, in percent")
        main = [metric for metric in ("evidence", "complete", "ndcg", "accuracy") if metric in overall]
        rows = []
        for row in summary.rows:
            marks = row.budgets[budget]
            rows.append(
                [_line(row.kind), row.questions, _bar(marks.get("evidence")), *(_share(marks.get(m)) for m in main)]
            )
        table(["kind", "questions", "", *main], rows)
        for metric, estimate in overall.items():
            if metric not in main or estimate.questions < everything.questions:
                say(f"{metric}: {_share(estimate).strip()}, over {counted(estimate.questions, 'question')}")
        lost = ", ".join(f"{count:,} at {stage}" for stage, count in everything.misses[budget].items())
        say(f"Labelled records lost: {lost or 'none'}")
    _heading(f"Latency at {next(iter(everything.budgets)):,} tokens, in ms")
    table(["kind", "p50", "p95"], ([_line(r.kind), _range(r.p50_ms), _range(r.p95_ms)] for r in summary.rows))
    say()
    say((method(everything.p50_ms), "dim"))
    show_counts("Left out", summary.left_out)
    show_counts("Faults", summary.faults)


def show_counts(title: str, counts: Mapping[str, int]) -> None:
    for cause, count in counts.items():
        say(f"{title}: {cause}: {count:,}")


def show_misses(run: Run) -> None:
    for budget in run.budgets:
        _heading(f"Misses at {budget:,} tokens")
        missed = [r for r in run.results if r.budgets[budget].misses or r.budgets[budget].marks.get("accuracy") == 0]
        for result in missed:
            outcome = result.budgets[budget]
            say((_line(" ".join(filter(None, (result.id, result.kind)))), "dim"), "  ", _line(result.text))
            for miss in outcome.misses:
                rank = f", ranked {miss.rank}" if miss.rank else ""
                part = f", {miss.credit:.0%} quoted" if miss.stage == "cut" else ""
                say((f"  {miss.stage:<7}", "red"), (f"{_line(miss.record)}{rank}{part}  ", "dim"), _line(miss.excerpt))
            if outcome.marks.get("accuracy") == 0:
                say(("  wrong  ", "red"), _line(outcome.reply or ""))
        if not missed:
            say("None.")


def show_comparison(comparison: Comparison) -> None:
    for name, (old, new) in comparison.setup.items():
        say(f"{name}: {old or 'default'} in A, {new or 'default'} in B")
    if not comparison.setup:
        say("Both runs have the same settings.")
    everything = comparison.rows[0]
    for budget, overall in everything.budgets.items():
        _heading(f"At {budget:,} tokens, in percent")
        rows = [
            [metric, _line(row.kind), *_difference(row.budgets[budget][metric])]
            for metric in overall
            for row in (comparison.rows if metric in MAIN_METRICS else [everything])
            if metric in row.budgets[budget]
        ]
        table(["metric", "kind", "questions", "A", "B", "B - A", "up", "down", "p", ""], rows)
    if comparison.latency_ms:
        _heading("Latency, in ms")
        table(["", "A", "B"], ([name, *map(_range, both)] for name, both in comparison.latency_ms.items()))
    say()
    for difference in list(overall.values())[:1]:
        say((method(difference.change), "dim"))
    say(("One row in twenty gets a p under 0.05 by chance, so trust the rows for all the questions first.", "dim"))
    for name, faults in zip("AB", comparison.faults, strict=True):
        show_counts(f"Faults in {name}", faults)


def show_checks(checks: Sequence[Check]) -> None:
    rows = (
        ["ok" if c.passed else "FAILED", _line(c.subject), *(f"{v:.2f}{c.unit}" for v in (c.before, c.after, c.limit))]
        for c in checks
    )
    table(["", "check", "base", "new", "limit"], rows)
    failed = sum(not check.passed for check in checks)
    say(f"{counted(failed, 'regression')}." if failed else "No regression.")


def method(estimate: Estimate) -> str:
    if estimate.over == "scopes":
        return f"95% intervals, from resampling scopes; or questions, for a kind that fewer than {ENOUGH_SCOPES} have."
    return (
        f"95% intervals, from resampling questions. With under {ENOUGH_SCOPES} scopes, they speak of these scopes only."
    )


def _heading(text: str) -> None:
    say()
    say((text, "bold"))


def _line(text: str) -> str:
    return " ".join(text.split())


def _share(estimate: Estimate | None) -> str:
    return f"{100 * estimate.value:5.1f} ({100 * estimate.low:.1f}-{100 * estimate.high:.1f})" if estimate else ""


def _range(estimate: Estimate) -> str:
    return f"{estimate.value:.1f} ({estimate.low:.1f}-{estimate.high:.1f})"


def _bar(estimate: Estimate | None) -> str:
    if estimate is None:
        return ""
    if not sys.stdout.encoding.lower().startswith("utf"):
        return "#" * round(estimate.value * _BAR_CELLS)
    whole, eighths = divmod(round(estimate.value * _BAR_CELLS * 8), 8)
    return ("█" * whole + " ▏▎▍▌▋▊▉"[eighths]).rstrip()


def _difference(found: Difference) -> list[object]:
    change = found.change
    moved = f"{100 * change.value:+5.1f} ({100 * change.low:+.1f} to {100 * change.high:+.1f})"
    p = "<0.001" if found.p < 0.001 else f"{found.p:.3f}"
    verdict = "" if found.p >= 0.05 else "better" if change.value > 0 else "worse"
    shares = (f"{100 * share:5.1f}" for share in (found.before, found.after))
    return [change.questions, *shares, moved, found.better, found.worse, p, verdict]
