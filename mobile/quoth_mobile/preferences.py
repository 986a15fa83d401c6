"""The app's saved settings: its language, and the servers that it is or was paired with."""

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
    """Where its voice profile and local history are."""
    server_id: str
    """Tells this server and tenant from others. It comes from `account.identify_server`."""
    scope: str
    address: str
    sealed_link: bytes | None = field(repr=False)
    """The pairing link, as `Platform.seal` returned it. It is None for every destination but the one in use."""


class Preferences:
    """The SQLite file of the app's settings."""

    def __init__(self, folder: Path) -> None:
        self._file = LocalFile(folder / "app.db", "the app's settings", b"QApp", _MIGRATIONS)
        self._profiles_folder = folder / "profiles"

    def language(self) -> str | None:
        """Return the code of the language to transcribe in, or None if it is to be detected."""
        with self._file.read_transaction() as db:
            code: str | None = db.execute("SELECT language FROM preferences").fetchone()[0]
        return code

    def set_language(self, code: str | None) -> None:
        """Save the language to transcribe in, or None to have it detected."""
        with self._file.write_transaction() as db:
            db.execute("UPDATE preferences SET language = ?", (code,))

    def destinations(self) -> list[Destination]:
        """Return every destination that has not been erased, oldest first."""
        with self._file.read_transaction() as db:
            rows = db.execute("SELECT folder, server, scope, address, sealed_link FROM destinations ORDER BY rowid")
            return [
                Destination(
                    folder=self._profiles_folder / folder_name,
                    server_id=server_id,
                    scope=scope,
                    address=address,
                    sealed_link=sealed_link,
                )
                for folder_name, server_id, scope, address, sealed_link in rows
            ]

    def current_destination(self) -> Destination | None:
        """Return the destination in use, or None if the app is not paired."""
        return next((destination for destination in self.destinations() if destination.sealed_link), None)

    def switch_destination(
        self, *, server_id: str, scope: str, address: str, sealed_link: bytes, moved_from: Destination | None
    ) -> None:
        """Make this the destination in use, and erase the link, and so the key, of the last one.

        A destination that was used before gets its folder back. `moved_from` is a destination that is the same server
        under another id, whose folder this one takes over.
        """
        with self._file.write_transaction() as db:
            db.execute("UPDATE destinations SET sealed_link = NULL")
            if moved_from:
                db.execute("UPDATE destinations SET server = ? WHERE folder = ?", (server_id, moved_from.folder.name))
            db.execute(
                "INSERT INTO destinations VALUES (?, ?, ?, ?, ?) ON CONFLICT (server, scope)"
                " DO UPDATE SET address = excluded.address, sealed_link = excluded.sealed_link",
                (uuid.uuid4().hex, server_id, scope, address, sealed_link),
            )
        self._file.scrub()

    def erase_destination(self, destination: Destination) -> None:
        """Erase a destination, with its link, voices, outbox and history."""
        # The folder goes first, so that an interruption never leaves a folder that nothing lists.
        if destination.folder.exists():
            shutil.rmtree(destination.folder)
        with self._file.write_transaction() as db:
            db.execute("DELETE FROM destinations WHERE folder = ?", (destination.folder.name,))
        self._file.scrub()
