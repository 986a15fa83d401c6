"""Rules for labels and scope names, and the making of ids.

The paths of documents, and the patterns that name them.
"""

import fnmatch
import functools
import hashlib
import os
import random
import re
from collections.abc import Callable, Iterable, Iterator

from quoth_server.domain import limits
from quoth_server.domain.errors import invalid
from quoth_server.domain.records import HINT
from quoth_server.domain.times import now

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_random = random.Random()  # Our own, so that a host program's `random.seed` cannot repeat an id.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_random.seed)


def label(value: str, field: str) -> str:
    """Return `value` if it is short and on one line."""
    limits.at_most(limits.LABEL_CHARACTERS, len(value), field, "characters")
    if control := _CONTROL.search(value):
        raise invalid(f"{field} holds the control character U+{ord(control[0]):04X}; it must be one line of text")
    return value


def required_label(value: str, field: str) -> str:
    if not value.strip():
        raise invalid(f"{field} is empty")
    return label(value, field)


def labels(values: Iterable[str], field: str, limit: int) -> tuple[str, ...]:
    """The distinct values, in order, each a label."""
    distinct = tuple(dict.fromkeys(values))
    limits.at_most(limit, len(distinct), field, "values")
    return tuple(required_label(value, f"a value in {field}") for value in distinct)


def scope_name(name: str, field: str = "the scope name") -> str:
    limits.at_most(limits.SCOPE_CHARACTERS, len(name), field, "characters")
    required_label(name, field)
    if "*" in name:
        raise invalid(f"{field} holds '*', which may only end a key's scope pattern")
    if name != name.strip():
        raise invalid(f"{field} starts or ends with white space")
    return name


def new_id() -> str:
    """An id that sorts by time, so that a database index on it grows at one end. It is no secret."""
    return f"{now():014x}{_random.getrandbits(56):014x}"


def id_hash(external_id: str) -> bytes:
    """How the store knows an external id. It is all that is left of one after erasure."""
    return hashlib.sha256(external_id.encode()).digest()[:16]


def checked(path: str, *, file: bool) -> str:
    """Without `file` it may also be a collection or a folder."""
    limits.at_most(limits.PATH_CHARACTERS, len(path), "the path", "characters")
    steps = required_label(path, "the path").removesuffix("" if file else "/").split("/")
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
    pattern, ordered = label(pattern, "the pattern").removeprefix("./").strip("/"), sorted(paths)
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
