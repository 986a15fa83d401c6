"""`quoth fit-ranker`: fit the ranker's weights to labelled sets, and report how well they do."""

from pathlib import Path
from typing import Annotated

import typer

from quoth_cli.destination import default_data_folders, needs_server_extra
from quoth_cli.options import AsJson
from quoth_cli.output import print_json, print_line, show_progress
from quoth_cli.serve import Device, Reranker

app = typer.Typer()

LabelledSets = Annotated[
    list[Path], typer.Argument(exists=True, dir_okay=False, help="Labelled sets, .jsonl or .jsonl.xz.")
]
WorkFolder = Annotated[Path | None, typer.Option(help="A folder that keeps the vectors for the next run.")]


@app.command("fit-ranker")
def fit_ranker(
    sets: LabelledSets,
    out: Annotated[Path, typer.Option(help="Where to write the weights.")],
    work: WorkFolder = None,
    embedder: Annotated[str | None, typer.Option(metavar="MODEL", help="MiniLM by default.")] = None,
    device: Device = None,
    reranker: Reranker = None,
    as_json: AsJson = False,
) -> None:
    """Fit the ranker's weights to labelled questions, for quoth serve --ranker."""
    flags = {"embedder": embedder, "device": device, "reranker": reranker}
    with needs_server_extra():
        from quoth_server.evaluation import fit_ranker as fitting

        with show_progress("Reading the sets") as on_progress:
            shares_by_set = fitting.fit_ranker(
                sets, out, work=work, flags=flags, progress=on_progress, data_folders=default_data_folders()
            )

    if as_json:
        values_by_set = {}
        for set_name, shares_by_budget in shares_by_set.items():
            values_by_set[set_name] = {budget: share.value for budget, share in shares_by_budget.items()}
        print_json(values_by_set)
        return

    if not shares_by_set:
        print_line(f"Wrote {out}. It is untested, since no scope could be held back from the fit.")
        return

    print_line(f"Wrote {out}. Share of the evidence found, on scopes held back from the fit, with 95% intervals:")
    for set_name, shares_by_budget in shares_by_set.items():
        for budget, share in shares_by_budget.items():
            print_line(f"  {set_name} at {budget:,} tokens: {share.value:.1%} ({share.low:.1%} to {share.high:.1%})")
