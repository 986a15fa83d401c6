"""quoth backup, restore and move. A backup is a SQLite file, whichever database it came from."""

import asyncio
import contextlib
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from quoth_server.data_folder import DataFolder
from quoth_server.domain.errors import Reason, ServiceError, invalid
from quoth_server.settings import Settings
from quoth_server.store import backup as store_backup
from quoth_server.store import integrity, migrations, snapshot_files
from quoth_server.store.database import Database

Progress = Callable[[int, int], None]


def backup(path: Path, flags: Mapping[str, Any], file: Path, progress: Progress) -> int:
    """Like the next two, it returns how many records it copied."""
    folder, url = _place(path, flags)
    if file.exists():
        raise invalid(f"{file} exists; give a new name, so that a failed backup cannot cost you the last good one")

    async def run(draft: Path) -> int:
        async with folder.inspect(url) as source, _opened(draft) as target:
            return await store_backup.copy(source, target, progress)

    with _drafted(file) as draft:
        return asyncio.run(run(draft))


def restore(path: Path, flags: Mapping[str, Any], file: Path, progress: Progress) -> int:
    folder, url = _place(path, flags)
    if folder.database_file.exists():
        raise invalid(f"{folder.path} already holds a memory; restore into a new folder")
    folder.prepare(url, create=True)
    snapshot_files.remove_all(folder.database_file)

    async def run(copy: Path, location: Path | str) -> int:
        async with contextlib.aclosing(Database(copy)) as source:
            if not await _is_whole(source):
                raise invalid(f"{file} is not a whole file from quoth backup; an export goes in with quoth import")
            await migrations.upgrade(source)
            async with _opened(location) as target:
                return await store_backup.copy(source, target, progress)

    with _drafted(folder.database_file, keep=not url) as draft:
        copy = Path(shutil.copyfile(file, draft.with_name("backup.db")))  # Migrating must not change the backup itself.
        count = asyncio.run(run(copy, url or draft))
    asyncio.run(_give_key(folder, url))
    return count


def move(path: Path, flags: Mapping[str, Any], progress: Progress) -> tuple[int, Path]:
    """Also where the SQLite file is left."""
    folder, url = _place(path, flags)
    if not url:
        raise invalid("name the PostgreSQL database with --database")

    async def run() -> int:
        async with _opened(folder.database_file) as source, _opened(url) as target:
            count = await store_backup.copy(source, target, progress)
            folder.mark(target.name)
            return count

    with folder.closed_to_others():
        if store_backup.is_in_use(folder.database_file):
            raise invalid(
                f"a server or a program has {folder.path} open; stop it, or what it stores would be left behind"
            )
        snapshot_files.remove_all(folder.database_file)
        count = asyncio.run(run())
        folder.database_file.rename(folder.path / "moved.db")
    return count, folder.path / "moved.db"


def _place(path: Path, flags: Mapping[str, Any]) -> tuple[DataFolder, str]:
    folder = DataFolder(path)
    return folder, Settings.load(folder.path, **flags).database.get_secret_value()


@contextlib.asynccontextmanager
async def _opened(location: Path | str) -> AsyncIterator[Database]:
    async with contextlib.aclosing(Database(location)) as database:
        await migrations.upgrade(database)
        yield database


async def _is_whole(source: Database) -> bool:
    try:
        return await migrations.has_schema(source) and not await integrity.damage(source)
    except ServiceError:
        return False


async def _give_key(folder: DataFolder, url: str) -> None:
    async with folder.open(url, create=False):
        pass


@contextlib.contextmanager
def _drafted(file: Path, *, keep: bool = True) -> Iterator[Path]:
    """A private file in a folder of its own, which takes the other's place only if the block succeeds."""
    try:
        with tempfile.TemporaryDirectory(prefix=".quoth-", dir=file.parent) as scratch:
            (draft := Path(scratch, "draft.db")).touch(0o600)
            yield draft
            if keep:
                draft.rename(file)
        if os.name == "posix":  # Or the new name might not outlast a power cut.
            os.fsync(handle := os.open(file.parent, os.O_RDONLY))
            os.close(handle)
    except OSError as error:
        raise ServiceError(Reason.STORE_UNAVAILABLE, f"cannot write {file}: {error.strerror}") from None
