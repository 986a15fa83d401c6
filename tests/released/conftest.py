"""Copies of what release d3bc884 wrote, and what that release read back from them. See `d3bc884/write.py`.

These files stand for data that users have. If a test here fails, write a migration; never write the files again.
"""

import asyncio
import contextlib
import gzip
import json
import shutil
from datetime import datetime
from pathlib import Path

import asyncpg
import pytest

from quoth import Memory
from released.reading import clock_starting_at


@pytest.fixture(scope="session")
def release():
    """The folder of the release's files, which no test may change."""
    return Path(__file__).parent / "d3bc884"


@pytest.fixture(scope="session")
def expected(release):
    return json.loads(gzip.decompress((release / "expected.json.gz").read_bytes()))


@pytest.fixture
def unpack(release, tmp_path):
    """Gives a new copy of the release's `data`, `profile` or `app` folder."""

    def unpack_folder(name):
        shutil.unpack_archive(release / f"{name}.tar.gz", tmp_path, filter="data")
        return tmp_path / name

    return unpack_folder


@pytest.fixture
def open_folder(expected):
    """Gives a server in this process, whose clock starts an hour after the release last wrote.

    It allows no webhook's address, so it never calls those that are stored.
    """

    @contextlib.contextmanager
    def open_memory(folder, **settings):
        with clock_starting_at(datetime.fromisoformat(expected["read_at"])), Memory.open(folder, **settings) as memory:
            yield memory

    return open_memory


@pytest.fixture
def postgresql_url(release, postgres):
    """A new PostgreSQL database that holds the release's schema and data."""

    async def load_dump(url):
        connection = await asyncpg.connect(url)
        await connection.execute(gzip.decompress((release / "postgresql.sql.gz").read_bytes()).decode())
        await connection.close()

    url = postgres.new_database()
    asyncio.run(load_dump(url))
    return url
