"""Where the snapshots of indexes lie, and removing those that hold something since erased.

A file's name says how many records its scope had lost when it was made, so any process can tell that it is stale.
Only SQLite has snapshots: a deletion could not reach the disks of PostgreSQL's other replicas.
"""

from pathlib import Path

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.scopes import Scope
from quoth_server.store import scopes
from quoth_server.store.database import Database

SUFFIX, DRAFT_SUFFIX = ".npz", ".draft"


def place(database: Database, scope: Scope) -> Path | None:
    return database.file and _folder(database.file) / f"{_name(scope)}{SUFFIX}"


async def remove_stale(database: Database) -> None:
    """Drafts too. A writer makes its draft and then calls this, so it cannot miss an erasure nor be missed by one."""
    try:
        for file in list(_folder(database.file).glob("[0-9]*-*")) if database.file else ():
            number = file.name.partition("-")[0]
            scope = await scopes.by_id(database, int(number)) if number.isdecimal() else None
            if scope is None or file.stem != _name(scope):
                for suffix in (DRAFT_SUFFIX, SUFFIX):  # In this order, since the one may just be becoming the other.
                    file.with_suffix(suffix).unlink(missing_ok=True)
    except OSError as error:
        problem = f"the change is made, but {error.filename} still holds erased words and cannot be removed"
        raise ServiceError(Reason.ERASURE_INCOMPLETE, f"{problem}: {error.strerror}; remove it") from error


def _folder(database_file: Path) -> Path:
    return database_file.with_name("indexes")


def _name(scope: Scope) -> str:
    return f"{scope.id}-{scope.created}-{scope.model_id}-{scope.last_seq - scope.record_count}"
