"""Where the snapshots of indexes lie, and removing those that hold something since erased.

A file's name says how many records its scope had lost when it was made, so any process can tell that it is stale.
Only SQLite has snapshots: a deletion could not reach the disks of PostgreSQL's other replicas.
"""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.scopes import Scope
from quoth_server.store import scopes
from quoth_server.store.database import Database

SUFFIX, DRAFT_SUFFIX = ".npz", ".draft"
_NAME = re.compile(r"[0-9]+(-[0-9]+){3}")


def place(database: Database, scope: Scope) -> Path | None:
    return database.file and _folder(database.file) / f"{_name(scope)}{SUFFIX}"


async def is_current(database: Database, file: Path) -> bool:
    scope = await scopes.by_id(database, int(file.name.partition("-")[0]))
    return scope is not None and file.stem == _name(scope)


async def remove_stale(database: Database) -> None:
    """Drafts too. A writer makes its draft and then calls this, so it cannot miss an erasure nor be missed by one."""
    try:
        _remove([file for file in _listed(database.file) if not await is_current(database, file)])
    except OSError as error:
        problem = f"the change is made, but {error.filename} still holds erased words and cannot be removed"
        raise ServiceError(Reason.ERASURE_INCOMPLETE, f"{problem}: {error.strerror}; remove it") from error


def remove_all(database_file: Path) -> None:
    """For a database that leaves its folder, since erasure in the next one would pass them over."""
    try:
        _remove(_listed(database_file))
    except OSError as error:
        raise ServiceError(Reason.STORE_UNAVAILABLE, f"cannot remove {error.filename}: {error.strerror}") from error


def _listed(database_file: Path | None) -> list[Path]:
    """Not by glob, which takes a folder that it may not read for an empty one."""
    if database_file is None or not _folder(database_file).exists():
        return []
    return [file for file in _folder(database_file).iterdir() if _NAME.fullmatch(file.stem)]


def _remove(files: Iterable[Path]) -> None:
    """One that stays does not keep the rest."""
    with contextlib.ExitStack() as removals:
        for file in files:
            for suffix in (SUFFIX, DRAFT_SUFFIX):  # The draft goes first, since it may just be becoming the other.
                removals.callback(file.with_suffix(suffix).unlink, missing_ok=True)


def _folder(database_file: Path) -> Path:
    return database_file.with_name("indexes")


def _name(scope: Scope) -> str:
    return f"{scope.id}-{scope.created}-{scope.model_id}-{scope.last_seq - scope.record_count}"
