"""Looking into a database as a second process would, for what no call shows."""

import asyncio
import contextlib

import numpy as np

from quoth_server.index.cache import IndexCache
from quoth_server.store import records, scopes, vectors
from quoth_server.store.database import Database


class SecondProcess:
    """A connection and a cache of indexes of its own, on a SQLite file or a PostgreSQL URL."""

    def __init__(self, location):
        self._runner = asyncio.Runner()
        self.run = self._runner.run
        self.database = self.run(_open_database(location))
        self._indexes = IndexCache(self.database, memory_bytes=2**30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.closing(self._runner):
            self.run(self.database.aclose())

    def scope(self, name):
        """Return the row of the first tenant's scope of this name."""
        return min(scope for scope in self.run(scopes.list_all(self.database)) if scope.name == name)

    def index(self, name):
        """Return a scope's index, brought up to date from the change log."""
        probe = self.run(vectors.active_model(self.database)).probe
        return self.run(self._indexes.get(self.scope(name), dimensions=len(np.frombuffer(probe, "<f4"))))

    def statements(self, name):
        """Return the text of each statement in a scope's index, sorted."""
        index = self.index(name)
        table = index.statements
        seqs = index.rows.seq[table.row[table.alive]].tolist()
        found = self.run(records.by_seq(self.database, self.scope(name), seqs))
        places = zip(seqs, table.start[table.alive], table.end[table.alive], strict=True)
        return sorted(found[seq].text[start:end] for seq, start, end in places)


async def _open_database(location):
    return Database(location)
