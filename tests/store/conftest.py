"""Every test in this folder runs on SQLite and on a real PostgreSQL."""

import contextlib

import pytest

from quoth_server.domain.models import ModelSpec
from quoth_server.store import keys, migrations, vectors
from quoth_server.store.database import Database


@pytest.fixture(params=["sqlite", "postgresql"])
def engine(request):
    return request.getfixturevalue("postgres") if request.param == "postgresql" else None


@pytest.fixture
def location(engine, tmp_path):
    return engine.new_database() if engine else tmp_path / "quoth.db"


@pytest.fixture
async def database(location):
    async with contextlib.aclosing(Database(location)) as opened:
        await migrations.upgrade(opened)
        await vectors.adopt_model(opened, ModelSpec("first"), b"probe")
        for name in ("one", "two"):
            await keys.add_tenant(opened, name)
        yield opened


@pytest.fixture
async def other(database, location):
    """The same database as another process has it."""
    async with contextlib.aclosing(Database(location)) as opened:
        yield opened
