"""The paths of documents, and the patterns that name them."""

import fnmatch
import functools
from collections.abc import Callable, Iterable, Iterator

from quoth_server.domain import limits, names
from quoth_server.domain.errors import invalid
from quoth_server.domain.records import HINT


def checked(path: str, *, file: bool) -> str:
    """Without `file` it may also be a collection or a folder."""
    limits.at_most(limits.PATH_CHARACTERS, len(path), "the path", "characters")
    steps = names.required_label(path, "the path").removesuffix("" if file else "/").split("/")
    if any(step.strip() in ("", ".", "..") for step in steps) or (file and len(steps) == 1):
        raise invalid(f"the path {path!r} is not like COLLECTION/FILE or COLLECTION/FOLDER/FILE")
    return "/".join(steps)


def lineage(path: str) -> Iterator[str]:
    """Its collection, its folders and itself."""
    steps = path.split("/")
    return ("/".join(steps[:count]) for count in range(1, len(steps) + 1))


def hint_id(path: str) -> str:
    """The external id of the record that holds a path's hint."""
    return f"{HINT}:{path}"


def matching(pattern: str, paths: Iterable[str]) -> list[str]:
    """In order. The first way of reading the pattern that finds anything wins, so "[draft].md" can name itself."""
    pattern, ordered = names.label(pattern, "the pattern").removeprefix("./").strip("/"), sorted(paths)
    readings: list[Callable[[str], bool]] = [
        lambda path: pattern in ("", path),
        lambda path: path.startswith(f"{pattern}/"),
        lambda path: path.endswith(f"/{pattern}"),
        functools.partial(_globbed, ["**", *pattern.split("/")]),
    ]
    return next(filter(None, (list(filter(reading, ordered)) for reading in readings)), [])


def _globbed(globs: list[str], path: str) -> bool:
    """Follows every way through at once, since backtracking over several "**" takes exponential time."""
    steps, reached = path.split("/"), {0}
    for glob in globs:
        if glob == "**":
            reached = set(range(min(reached), len(steps) + 1))
        elif not (reached := {n + 1 for n in reached if n < len(steps) and fnmatch.fnmatchcase(steps[n], glob)}):
            return False
    return len(steps) in reached
