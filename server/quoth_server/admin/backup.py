"""Copying a whole database, for `quoth backup`, `quoth restore` and `quoth move`.

A backup is a SQLite file, whichever database it came from.
"""

import asyncio
import contextlib
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping
from pathlib import Path
from typing import Any

from quoth_server.admin import Progress
from quoth_server.data_folder import DataFolder
from quoth_server.domain.errors import Reason, ServiceError, invalid_request
from quoth_server.settings import Settings
from quoth_server.store import integrity, migrations, snapshot_files
from quoth_server.store.backup import copy_database, is_file_in_use
from quoth_server.store.database import Database


def backup(path: Path, flags: Mapping[str, Any], file: Path, progress: Progress) -> int:
    """Copy the database of the data folder at `path` to a new backup file, and return how many records it has."""
    folder = DataFolder(path)
    url = _database_url(folder, flags)
    if file.exists():
        raise invalid_request(
            f"{file} exists; give a new name, so that a failed backup cannot cost you the last good one"
        )

    async def copy_to(draft: Path) -> int:
        async with folder.open_without_migrating(url) as source, _open_migrated(draft) as target:
            return await copy_database(source, target, progress)

    with _draft_of(file) as draft:
        return asyncio.run(copy_to(draft))


def restore(path: Path, flags: Mapping[str, Any], file: Path, progress: Progress) -> int:
    """Load a backup file into a new data folder or an empty PostgreSQL database, and return how many records it has."""
    folder = DataFolder(path)
    url = _database_url(folder, flags)
    if folder.database_file.exists():
        raise invalid_request(f"{folder.path} already holds a memory; restore into a new folder")
    folder.prepare(url, create=True)
    snapshot_files.remove_all(folder.database_file)

    async def copy_backup(source_file: Path, target_location: Path | str) -> int:
        async with contextlib.aclosing(Database(source_file)) as source:
            if not await _is_intact(source):
                raise invalid_request(
                    f"{file} is not a whole file from quoth backup; an export goes in with quoth import"
                )
            await migrations.upgrade(source)
            async with _open_migrated(target_location) as target:
                return await copy_database(source, target, progress)

    with _draft_of(folder.database_file, keep=not url) as draft:
        working_copy = draft.with_name("backup.db")  # Migrating must not change the backup itself.
        shutil.copyfile(file, working_copy)
        record_count = asyncio.run(copy_backup(working_copy, url or draft))
    asyncio.run(_ensure_admin_key(folder, url))
    return record_count


def move(path: Path, flags: Mapping[str, Any], progress: Progress) -> tuple[int, Path]:
    """Move a data folder's SQLite database to PostgreSQL.

    Return how many records were copied, and where the SQLite file is left.
    """
    folder = DataFolder(path)
    url = _database_url(folder, flags)
    if not url:
        raise invalid_request("name the PostgreSQL database with --database")

    async def copy_to_postgres() -> int:
        async with _open_migrated(folder.database_file) as source, _open_migrated(url) as target:
            record_count = await copy_database(source, target, progress)
            folder.record_database_name(target.name)
            return record_count

    moved_file = folder.path / "moved.db"
    with folder.lock_out_others():
        if is_file_in_use(folder.database_file):
            advice = "stop it, or what it stores would be left behind"
            raise invalid_request(f"a server or a program has {folder.path} open; {advice}")
        snapshot_files.remove_all(folder.database_file)
        record_count = asyncio.run(copy_to_postgres())
        folder.database_file.rename(moved_file)
    return record_count, moved_file


def _database_url(folder: DataFolder, flags: Mapping[str, Any]) -> str:
    """Return the PostgreSQL URL that the settings give, or an empty string for the folder's SQLite file."""
    return Settings.load(folder.path, **flags).database.get_secret_value()


@contextlib.asynccontextmanager
async def _open_migrated(location: Path | str) -> AsyncIterator[Database]:
    """Open a SQLite file or a PostgreSQL URL, and migrate it to this release's schema."""
    async with contextlib.aclosing(Database(location)) as database:
        await migrations.upgrade(database)
        yield database


async def _is_intact(database: Database) -> bool:
    """Return whether a database has Quoth's schema and no damage."""
    try:
        return await migrations.has_schema(database) and not await integrity.find_damage(database)
    except ServiceError:
        return False


async def _ensure_admin_key(folder: DataFolder, url: str) -> None:
    """Give the folder an `admin.key` that works for its database. Opening the folder does that."""
    async with folder.open(url, create=False):
        pass


@contextlib.contextmanager
def _draft_of(file: Path, *, keep: bool = True) -> Iterator[Path]:
    """Yield an empty private file in a temporary folder beside `file`.

    With `keep`, the draft becomes `file` if the block succeeds. Whatever else is in the temporary folder is removed.
    """
    try:
        with tempfile.TemporaryDirectory(prefix=".quoth-", dir=file.parent) as temporary_folder:
            draft = Path(temporary_folder, "draft.db")
            draft.touch(mode=0o600)
            yield draft
            if keep:
                draft.rename(file)
        _sync_folder(file.parent)
    except OSError as error:
        raise ServiceError(Reason.STORE_UNAVAILABLE, f"cannot write {file}: {error.strerror}") from None


def _sync_folder(path: Path) -> None:
    """Flush a folder's entries to the disk on POSIX, so that a new name in it outlasts a power cut."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)
