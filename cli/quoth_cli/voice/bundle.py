"""`quoth bundle`: build and check a bundle, which is a folder of speech models with their checksums."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from quoth.errors import invalid
from quoth_cli.options import AsJson
from quoth_cli.output import print_json, print_line
from quoth_cli.voice.options import RecogniserName, WhisperModel, needs_edge_extra, print_build_step

if TYPE_CHECKING:
    from quoth_edge.bundle import Bundle

_MEGABYTE = 1_000_000

app = typer.Typer()
bundle_group = typer.Typer(help="Build and check the speech models.", no_args_is_help=True)
app.add_typer(bundle_group, name="bundle")


@bundle_group.command()
def build(
    folder: Annotated[Path, typer.Argument(help="A new folder, or one that holds an earlier bundle.")],
    model: WhisperModel = None,
    recogniser: Annotated[RecogniserName | None, typer.Option(help="Only this one; onnx is the phone's.")] = None,
    zip_file: Annotated[
        Path | None, typer.Option("--zip", dir_okay=False, help="Also write a file for the app.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Download and convert the models, and write them with a manifest of checksums."""
    with needs_edge_extra():
        from quoth_edge.bundle import RECOGNISERS
        from quoth_edge.desktop import bundle_builder

    recognisers = [recogniser] if recogniser else RECOGNISERS
    bundle = bundle_builder.build_bundle(folder, model or bundle_builder.DEFAULT_MODEL, recognisers, print_build_step)
    if zip_file:
        try:
            bundle.write_zip(zip_file)
        except OSError as error:
            raise invalid(f"cannot write {zip_file}: {error.strerror}") from None
    _print_bundle(bundle, as_json)


@bundle_group.command()
def verify(folder: Path, as_json: AsJson = False) -> None:
    """Check every file against its checksum."""
    with needs_edge_extra():
        from quoth_edge.bundle import Bundle

    bundle = Bundle.open(folder)
    bundle.verify()
    _print_bundle(bundle, as_json)


def _print_bundle(bundle: "Bundle", as_json: bool) -> None:
    if as_json:
        print_json(
            {
                "folder": str(bundle.folder),
                "model": bundle.model,
                "recognisers": bundle.recognisers,
                "bytes": bundle.size,
            }
        )
    else:
        recognisers = " and ".join(bundle.recognisers)
        print_line(f"{bundle.folder} holds {bundle.model} for {recognisers}, {bundle.size / _MEGABYTE:.0f} MB.")
