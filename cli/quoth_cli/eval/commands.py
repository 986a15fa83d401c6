"""quoth eval. Its flags are here, and its work is in the server package."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperGroup

from quoth.errors import QuothError, invalid
from quoth_cli.options import AsJson, server_package, usual_folders
from quoth_cli.output import counted, note, print_json, progress_bar, say

if TYPE_CHECKING:
    from quoth_server.evaluation.results import Run


class _RunsByDefault(TyperGroup):
    """Makes `quoth eval SET` mean `quoth eval run SET`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = not args or args[0] in (*self.commands, "--help")
        return super().parse_args(ctx, args if named else ["run", *args])


app = typer.Typer()
commands = typer.Typer(
    cls=_RunsByDefault,
    no_args_is_help=True,
    help="Measure recall on labelled questions. quoth eval SET is short for quoth eval run SET.",
)
app.add_typer(commands, name="eval")

RunFile = Annotated[Path, typer.Argument(help="A file from quoth eval --out.")]
Chart = Annotated[Path | None, typer.Option(metavar="FILE.svg", dir_okay=False, help="Draw the results.")]
Misses = Annotated[bool, typer.Option("--misses", help="List each miss, with the stage that lost it.")]


@commands.command()
def run(
    sets: Annotated[
        list[Path],
        typer.Argument(exists=True, dir_okay=False, help="Labelled sets, or LoCoMo or LongMemEval as downloaded."),
    ],
    budget: Annotated[
        list[int] | None, typer.Option(help="Tokens; 2000 and 500 by default. May be repeated. The first is timed.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only so many scopes of each set.")] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A server setting. May be repeated.")
    ] = None,
    effort: Annotated[Literal["fast", "thorough"], typer.Option(help="Of each recall.")] = "fast",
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
    chart: Chart = None,
    misses: Misses = False,
    as_json: AsJson = False,
) -> None:
    """Report evidence recall, nDCG and latency by kind of question. Your own memory is not used."""
    if malformed := [setting for setting in settings or () if "=" not in setting]:
        raise invalid(f"--set {malformed[0]} has no value; write it as NAME=VALUE")
    given = {name.strip().replace("-", "_"): value for name, value in (s.split("=", 1) for s in settings or ())}
    with server_package():
        from quoth_cli.eval import files
        from quoth_server.evaluation import runner

        files.check_outputs([out, chart], sets)
        plan = runner.Plan(
            sets,
            budget or (2000, 500),
            limit=limit,
            settings=given,
            effort=effort,
            consolidate=consolidate,
            work=work,
            private=usual_folders(),
            answerer=answerer,
            judge=judge,
            llm_url=llm_url,
        )
        with progress_bar() as bar:
            task = bar.add_task("Reading the sets", total=None)
            done = runner.run(plan, lambda doing, n, of: bar.update(task, description=doing, completed=n, total=of))
        if out:
            files.write(out, [done.model_dump_json(exclude_defaults=True)])
        _report(done, chart, misses, as_json)
    raise typer.Exit(bool(done.faults))


@commands.command()
def show(saved: RunFile, chart: Chart = None, misses: Misses = False, as_json: AsJson = False) -> None:
    """Report a saved run again."""
    with server_package():
        from quoth_cli.eval import files
        from quoth_server.evaluation import results

        files.check_outputs([chart], [saved])
        _report(results.Run.load(saved), chart, misses, as_json)


@commands.command()
def compare(a: RunFile, b: RunFile, as_json: AsJson = False) -> None:
    """Test whether two runs of one set differ, question by question."""
    with server_package():
        from quoth_cli.eval import reports
        from quoth_server.evaluation import comparing, results

        comparison = comparing.compare(results.Run.load(a), results.Run.load(b))
    (print_json if as_json else reports.show_comparison)(comparison)


@commands.command()
def gate(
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
        with server_package():
            from quoth_cli.eval import reports
            from quoth_server.evaluation import comparing, results

            both = results.Run.load(base), results.Run.load(new)
            checks = comparing.gate(*both, tolerance, metrics=metric or (), by_kind=by_kind, slower=latency)
    except QuothError as error:
        note(f"quoth: {error}")
        raise typer.Exit(2) from None
    passed = all(check.passed for check in checks)
    if as_json:
        print_json({"passed": passed, "checks": checks})
    else:
        reports.show_checks(checks)
    raise typer.Exit(not passed)


@commands.command()
def convert(
    source: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="LoCoMo or LongMemEval as downloaded.")],
    out: Annotated[Path, typer.Argument(dir_okay=False, help="A .jsonl or .jsonl.xz file.")],
    as_json: AsJson = False,
) -> None:
    """Write a download as a labelled set."""
    with server_package():
        from quoth_cli.eval import files, reports

        done = files.convert(source, out)
    if as_json:
        print_json(done)
        return
    held = f"{counted(done.scopes, 'scope')}, {counted(done.records, 'record')}, {counted(done.questions, 'question')}"
    say(f"Wrote {out}: {held}.")
    reports.show_counts("Left out", done.left_out)


def _report(done: "Run", chart: Path | None, misses: bool, as_json: bool) -> None:
    from quoth_cli.eval import files, reports
    from quoth_cli.eval.chart import draw
    from quoth_server.evaluation import results

    summary = results.summarise(done)
    if chart:
        files.write(chart, [draw(summary)])
    if as_json:
        print_json(summary)
        for miss in done.misses() if misses else ():
            print_json(miss)
        return
    reports.show_summary(summary)
    if misses:
        reports.show_misses(done)
