"""The app's own file: its language, and the servers that it is or was paired with."""

import shutil
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from quoth._local_file import LocalFile

_MIGRATIONS = (
    """
    CREATE TABLE preferences (language TEXT);
    INSERT INTO preferences VALUES (NULL);
    CREATE TABLE destinations (
        folder TEXT PRIMARY KEY,
        server TEXT NOT NULL,
        scope TEXT NOT NULL,
        address TEXT NOT NULL,
        sealed_link BLOB,
        UNIQUE (server, scope)
    )
    """,
)


@dataclass(frozen=True, slots=True)
class Destination:
    """One scope on one server. Each has its own outbox and voices, so that nothing is sent to the wrong one."""

    folder: Path
    server: str
    """What tells this server and tenant from others."""
    scope: str
    address: str
    sealed_link: bytes | None = field(repr=False)
    """Only the one in use has it."""


class Preferences:
    def __init__(self, folder: Path) -> None:
        self._file = LocalFile(folder / "app.db", "the app's settings", b"QApp", _MIGRATIONS)
        self._profiles = folder / "profiles"

    def language(self) -> str | None:
        """None has it detected."""
        with self._file.reading() as db:
            code: str | None = db.execute("SELECT language FROM preferences").fetchone()[0]
        return code

    def set_language(self, code: str | None) -> None:
        with self._file.writing() as db:
            db.execute("UPDATE preferences SET language = ?", (code,))

    def destinations(self) -> list[Destination]:
        with self._file.reading() as db:
            rows = db.execute("SELECT folder, server, scope, address, sealed_link FROM destinations ORDER BY rowid")
            return [Destination(self._profiles / folder, *rest) for folder, *rest in rows]

    def current(self) -> Destination | None:
        return next((destination for destination in self.destinations() if destination.sealed_link), None)

    def use(self, server: str, scope: str, address: str, sealed_link: bytes, moved: Destination | None) -> None:
        """Drop the last key, and take this one. `moved` is a destination that is now to count as this one."""
        with self._file.writing() as db:
            db.execute("UPDATE destinations SET sealed_link = NULL")
            if moved:
                db.execute("UPDATE destinations SET server = ? WHERE folder = ?", (server, moved.folder.name))
            db.execute(
                "INSERT INTO destinations VALUES (?, ?, ?, ?, ?) ON CONFLICT (server, scope)"
                " DO UPDATE SET address = excluded.address, sealed_link = excluded.sealed_link",
                (uuid.uuid4().hex, server, scope, address, sealed_link),
            )
        self._file.scrub()

    def erase(self, destination: Destination) -> None:
        """The folder goes first, so that an interruption never leaves one that nothing lists."""
        if destination.folder.exists():
            shutil.rmtree(destination.folder)
        with self._file.writing() as db:
            db.execute("DELETE FROM destinations WHERE folder = ?", (destination.folder.name,))
        self._file.scrub()
