"""Every test in this folder runs on SQLite and on a real PostgreSQL."""

import asyncio
import contextlib
import shutil

import pytest

from quoth_server.domain.model_specs import EmbedderSpec
from quoth_server.store import keys, migrations, vectors
from quoth_server.store.database import Database


@pytest.fixture(params=["sqlite", "postgresql"])
def engine(request):
    """The PostgreSQL server, or None for SQLite."""
    return request.getfixturevalue("postgres") if request.param == "postgresql" else None


async def migrate(location):
    """Make a database with a model and two tenants. Tests get copies of it, which is quicker than migrating."""
    async with contextlib.aclosing(Database(location)) as database:
        await migrations.upgrade(database)
        await vectors.adopt_model(database, EmbedderSpec("first"), b"probe")
        for name in ("one", "two"):
            await keys.add_tenant(database, name)
    return location


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    return asyncio.run(migrate(tmp_path_factory.mktemp("migrated") / "quoth.db"))


@pytest.fixture(scope="session")
def migrated_postgresql(postgres):
    return asyncio.run(migrate(postgres.new_database()))


@pytest.fixture
def location(engine, request, tmp_path):
    """A path or URL: of the migrated `database` if the test asks for that, and otherwise of an empty one."""
    is_migrated = "database" in request.fixturenames
    if engine:
        return engine.new_database(copy_of=request.getfixturevalue("migrated_postgresql") if is_migrated else None)
    if is_migrated:
        shutil.copy(request.getfixturevalue("migrated_sqlite"), tmp_path / "quoth.db")
    return tmp_path / "quoth.db"


@pytest.fixture
async def database(location):
    async with contextlib.aclosing(Database(location)) as opened:
        yield opened


@pytest.fixture
async def other(database, location):
    """The same database as another process has it."""
    async with contextlib.aclosing(Database(location)) as opened:
        yield opened
