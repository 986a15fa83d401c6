"""`quoth eval` and its subcommands: `run`, `show`, `compare`, `gate` and `convert`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperGroup

from quoth.errors import QuothError, invalid
from quoth_cli.destination import default_data_folders, needs_server_extra
from quoth_cli.options import AsJson
from quoth_cli.output import format_count, join_present, print_json, print_line, print_note, progress_bar

if TYPE_CHECKING:
    from quoth_server.evaluation.asking import Mode
    from quoth_server.evaluation.results import Run

_DEFAULT_BUDGETS = (2000, 500)

RunFile = Annotated[Path, typer.Argument(help="A file from quoth eval --out.")]
ChartFile = Annotated[
    Path | None, typer.Option("--chart", metavar="FILE.svg", dir_okay=False, help="Draw the results.")
]
ListMisses = Annotated[bool, typer.Option("--misses", help="List each miss, with the stage that lost it.")]


class _RunByDefault(TyperGroup):
    """A group of subcommands in which `quoth eval SET` means `quoth eval run SET`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse the arguments, with `run` put first if there are some and they name no subcommand."""
        if args and args[0] not in (*self.commands, "--help"):
            args = ["run", *args]
        return super().parse_args(ctx, args)


app = typer.Typer()
eval_group = typer.Typer(
    cls=_RunByDefault,
    no_args_is_help=True,
    help="Measure recall on labelled questions. quoth eval SET is short for quoth eval run SET.",
)
app.add_typer(eval_group, name="eval")


@eval_group.command("run")
def run_sets(
    sets: Annotated[
        list[Path],
        typer.Argument(exists=True, dir_okay=False, help="Labelled sets, or LoCoMo or LongMemEval as downloaded."),
    ],
    budget: Annotated[
        list[int] | None, typer.Option(help="Tokens; 2000 and 500 by default. May be repeated. The first is timed.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only so many scopes of each set.")] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A server setting. May be repeated.")
    ] = None,
    context: Annotated[
        bool, typer.Option("--context", help="Ask each question as the last message of its conversation.")
    ] = False,
    after_unrelated: Annotated[
        bool, typer.Option("--after-unrelated", help="As --context, after an exchange on another subject.")
    ] = False,
    effort: Annotated[Literal["fast", "thorough"], typer.Option(help="The effort of each recall.")] = "fast",
    consolidate: Annotated[bool, typer.Option("--consolidate", help="Consolidate each scope first.")] = False,
    work: Annotated[
        Path | None, typer.Option(file_okay=False, help="A folder that keeps the vectors for the next run.")
    ] = None,
    answerer: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Answers from each pack: a GGUF file, NAME@URL, or a name at --llm-url."),
    ] = None,
    judge: Annotated[str | None, typer.Option(metavar="MODEL", help="Says whether each answer is right.")] = None,
    llm_url: Annotated[
        str | None, typer.Option(metavar="URL", help="An OpenAI-compatible base URL, with its key in QUOTH_LLM_KEY.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="RUN.json", dir_okay=False, help="Save the run, for compare and gate.")
    ] = None,
    chart_file: ChartFile = None,
    list_misses: ListMisses = False,
    as_json: AsJson = False,
) -> None:
    """Report evidence recall, nDCG and latency by kind of question. Your own memory is not used."""
    settings = dict(map(_parse_setting, assignments or ()))
    with needs_server_extra():
        from quoth_cli.eval import output_files
        from quoth_server.evaluation import runner

        output_files.check_outputs([out, chart_file], inputs=sets)
        plan = runner.EvaluationPlan(
            sets,
            budget or _DEFAULT_BUDGETS,
            limit=limit,
            settings=settings,
            mode=_choose_mode(context=context, after_unrelated=after_unrelated),
            effort=effort,
            consolidate=consolidate,
            work=work,
            data_folders=default_data_folders(),
            answerer=answerer,
            judge=judge,
            llm_url=llm_url,
        )
        with progress_bar() as bar:
            task = bar.add_task("Reading the sets", total=None)

            def on_progress(step: str, done: int, total: int) -> None:
                bar.update(task, description=step, completed=done, total=total)

            run = runner.run_evaluation(plan, on_progress)

        if out:
            output_files.write_atomically(out, [run.model_dump_json(exclude_defaults=True)])
        _report_run(run, chart_file, list_misses=list_misses, as_json=as_json)
    raise typer.Exit(1 if run.faults else 0)


@eval_group.command("show")
def show_run(
    saved: RunFile, chart_file: ChartFile = None, list_misses: ListMisses = False, as_json: AsJson = False
) -> None:
    """Report a saved run again."""
    with needs_server_extra():
        from quoth_cli.eval import output_files
        from quoth_server.evaluation import results

        output_files.check_outputs([chart_file], inputs=[saved])
        _report_run(results.Run.load(saved), chart_file, list_misses=list_misses, as_json=as_json)


@eval_group.command("compare")
def compare_runs(a: RunFile, b: RunFile, as_json: AsJson = False) -> None:
    """Test whether two runs of one set differ, question by question."""
    with needs_server_extra():
        from quoth_cli.eval import reports
        from quoth_server.evaluation import comparing, results

        comparison = comparing.compare(results.Run.load(a), results.Run.load(b))

    if as_json:
        print_json(comparison)
    else:
        reports.print_comparison(comparison)


@eval_group.command("gate")
def gate_run(
    base: RunFile,
    new: RunFile,
    tolerance: Annotated[float, typer.Option(min=0, help="The percentage points that a metric may fall.")] = 0.5,
    metric: Annotated[
        list[str] | None, typer.Option(help="By default evidence, ndcg and any accuracy. May be repeated.")
    ] = None,
    by_kind: Annotated[bool, typer.Option("--by-kind", help="Check each kind of question too.")] = False,
    latency: Annotated[
        float | None, typer.Option(min=0, metavar="PERCENT", help="Also fail if p50 or p95 rose by more than this.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fail on a regression. The exit status is then 1, and 2 if the runs cannot be compared."""
    try:
        with needs_server_extra():
            from quoth_cli.eval import reports
            from quoth_server.evaluation import comparing, results

            base_run = results.Run.load(base)
            new_run = results.Run.load(new)
            checks = comparing.gate(
                base_run, new_run, tolerance, metrics=metric or (), by_kind=by_kind, latency_tolerance=latency
            )
    except QuothError as error:  # Left to `main`, it would exit with 1, which here means a regression.
        print_note(f"quoth: {error}")
        raise typer.Exit(2) from None

    passed = all(check.passed for check in checks)
    if as_json:
        print_json({"passed": passed, "checks": checks})
    else:
        reports.print_setup_differences(comparing.setup_differences(base_run, new_run), names=("base", "new"))
        reports.print_checks(checks)
    raise typer.Exit(0 if passed else 1)


@eval_group.command("convert")
def convert_to_set(
    source: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="LoCoMo or LongMemEval as downloaded.")],
    out: Annotated[Path, typer.Argument(dir_okay=False, help="A .jsonl or .jsonl.xz file.")],
    as_json: AsJson = False,
) -> None:
    """Write a download as a labelled set."""
    with needs_server_extra():
        from quoth_cli.eval import output_files, reports

        totals = output_files.convert_download(source, out)

    if as_json:
        print_json(totals)
        return

    contents = join_present(
        format_count(totals.scopes, "scope"),
        format_count(totals.records, "record"),
        format_count(totals.questions, "question"),
    )
    print_line(f"Wrote {out}: {contents}.")
    reports.print_counts("Left out", totals.left_out)


def _parse_setting(assignment: str) -> tuple[str, str]:
    """Parse the NAME=VALUE of a --set. The name may be spelt with dashes, as its flag is."""
    name, equals_sign, value = assignment.partition("=")
    if not equals_sign:
        raise invalid(f"--set {assignment} has no value; write it as NAME=VALUE")
    return name.strip().replace("-", "_"), value


def _choose_mode(*, context: bool, after_unrelated: bool) -> "Mode":
    if after_unrelated:
        return "context after unrelated"
    return "context" if context else "recall"


def _report_run(run: "Run", chart_file: Path | None, *, list_misses: bool, as_json: bool) -> None:
    """Print a run's summary, and draw its chart and list its misses if those are asked for."""
    from quoth_cli.eval import chart, output_files, reports
    from quoth_server.evaluation import results

    summary = results.summarise(run)
    if chart_file:
        output_files.write_atomically(chart_file, [chart.draw_summary(summary)])

    if as_json:
        print_json(summary)
        if list_misses:
            for miss in run.misses():
                print_json(miss)
    else:
        reports.print_summary(summary)
        if list_misses:
            reports.print_misses(run)
