"""What an evaluation writes: runs, charts and converted sets."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from quoth_server.domain.errors import invalid
from quoth_server.evaluation.datasets import open_text, scopes_of


@dataclass(slots=True)
class Converted:
    scopes: int
    records: int
    questions: int
    left_out: Counter[str]


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Before the work, which may take hours."""
    taken = {path.resolve() for path in inputs}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise invalid(f"cannot write {path}: the command names it twice")
        if not path.parent.is_dir():
            raise invalid(f"cannot write {path}: there is no such folder")
        if not os.access(path.parent, os.W_OK):
            raise invalid(f"cannot write {path}: its folder is read-only")
        taken.add(path.resolve())


def write(path: Path, texts: Iterable[str]) -> None:
    """Whole or not at all."""
    if path.exists() and not path.is_file():
        raise invalid(f"cannot write {path}: it is not a plain file")
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        with open_text(draft, "wt", "utf-8") as file:
            file.writelines(texts)
        draft.replace(path)
    except OSError as error:
        raise invalid(f"cannot write {path}: {error.strerror}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def convert(source: Path, out: Path) -> Converted:
    check_outputs([out], [source])
    done = Converted(0, 0, 0, Counter())

    def lines() -> Iterator[str]:
        for scope in scopes_of(source, done.left_out):
            if scope.questions:
                done.scopes += 1
                done.records += len(scope.records)
                done.questions += len(scope.questions)
                yield f"{scope.model_dump_json(exclude={'set_name'}, exclude_defaults=True)}\n"
        if not done.scopes:
            raise invalid(f"{source} has no question with evidence")

    write(out, lines())
    return done
