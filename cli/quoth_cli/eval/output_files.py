"""Writing the files that `quoth eval` makes: runs, charts and converted sets."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from quoth_server.domain.errors import invalid_request
from quoth_server.evaluation.datasets import iter_scopes, open_text


@dataclass(slots=True)
class ConversionTotals:
    """How much a converted set holds. The fields are the keys of `quoth eval convert --json`."""

    scopes: int = 0
    records: int = 0
    questions: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    """How many parts of the download could not be used, by reason."""


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Refuse an output that cannot be written, or that would overwrite an input or another output.

    This is done before the work, which may take hours. An output that is None was not asked for.
    """
    paths_in_use = {path.resolve() for path in inputs}
    for path in outputs:
        if path is None:
            continue
        if path.resolve() in paths_in_use:
            raise invalid_request(f"cannot write {path}: the command names it twice")
        if not path.parent.is_dir():
            raise invalid_request(f"cannot write {path}: there is no such folder")
        if not os.access(path.parent, os.W_OK):
            raise invalid_request(f"cannot write {path}: its folder is read-only")
        paths_in_use.add(path.resolve())


def write_atomically(path: Path, texts: Iterable[str]) -> None:
    """Write pieces of text to a file. If anything fails, even the making of a piece, the file stays as it was."""
    if path.exists() and not path.is_file():
        raise invalid_request(f"cannot write {path}: it is not a plain file")

    draft = path.with_name(f".{os.getpid()}.{path.name}")  # It keeps the suffix, which decides on compression.
    try:
        with open_text(draft, "wt", "utf-8") as file:
            file.writelines(texts)
        draft.replace(path)
    except OSError as error:
        raise invalid_request(f"cannot write {path}: {error.strerror}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def convert_download(source: Path, out: Path) -> ConversionTotals:
    """Write a downloaded dataset as a labelled set, a scope to a line. Scopes without questions are left out."""
    check_outputs([out], inputs=[source])
    totals = ConversionTotals()

    def generate_lines() -> Iterator[str]:
        for scope in iter_scopes(source, totals.left_out):
            if scope.questions:
                totals.scopes += 1
                totals.records += len(scope.records)
                totals.questions += len(scope.questions)
                yield scope.model_dump_json(exclude={"set_name"}, exclude_defaults=True) + "\n"
        if not totals.scopes:
            raise invalid_request(f"{source} has no question with evidence")

    write_atomically(out, generate_lines())
    return totals
