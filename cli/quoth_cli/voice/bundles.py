"""quoth bundle."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from quoth.errors import invalid
from quoth_cli.options import AsJson
from quoth_cli.output import note, print_json, say
from quoth_cli.voice.options import Model, RecogniserName, edge_package

if TYPE_CHECKING:
    from quoth_edge.bundle import Bundle

app = typer.Typer()
bundle = typer.Typer(help="Build and check the speech models.", no_args_is_help=True)
app.add_typer(bundle, name="bundle")


@bundle.command()
def build(
    folder: Annotated[Path, typer.Argument(help="A new folder, or one that holds an earlier bundle.")],
    model: Model = None,
    recogniser: Annotated[RecogniserName | None, typer.Option(help="Only this one; onnx is the phone's.")] = None,
    archive: Annotated[
        Path | None, typer.Option("--zip", dir_okay=False, help="Also write a file for the app.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Download and convert the models, and write them with a manifest of checksums."""
    with edge_package():
        from quoth_edge.bundle import RECOGNISERS
        from quoth_edge.desktop import building

    recognisers = [recogniser] if recogniser else RECOGNISERS
    built = building.build(folder, model or building.DEFAULT_MODEL, recognisers, lambda step: note(f"{step}..."))
    if archive:
        try:
            built.write_zip(archive)
        except OSError as error:
            raise invalid(f"cannot write {archive}: {error.strerror}") from None
    _describe(built, as_json)


@bundle.command()
def verify(folder: Path, as_json: AsJson = False) -> None:
    """Check every file against its checksum."""
    with edge_package():
        from quoth_edge.bundle import Bundle

    opened = Bundle.open(folder)
    opened.verify()
    _describe(opened, as_json)


def _describe(whole: "Bundle", as_json: bool) -> None:
    if as_json:
        described = {"model": whole.model, "recognisers": whole.recognisers, "bytes": whole.size}
        print_json({"folder": str(whole.folder), **described})
    else:
        say(f"{whole.folder} holds {whole.model} for {' and '.join(whole.recognisers)}, {whole.size / 1e6:.0f} MB.")
