"""Every test in this folder runs on SQLite and on a real PostgreSQL."""

import contextlib
import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import asyncpg
import pytest

from harness import free_port, program
from quoth_server.domain.models import ModelSpec
from quoth_server.store import migrations, vectors
from quoth_server.store.database import Database

_numbers = itertools.count()


@pytest.fixture(scope="session")
def postgres():
    programs = (
        Path(program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))).resolve().parent
    )
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(name, *arguments):
            subprocess.run(
                [programs / name, "-D", "data", *arguments],
                cwd=folder,
                user=user,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        port = free_port()
        run("initdb", "-U", "quoth", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k '' -c fsync=off")
        yield f"postgresql://quoth@127.0.0.1:{port}"
        run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture(params=["sqlite", "postgresql"])
def engine(request):
    return request.getfixturevalue("postgres") if request.param == "postgresql" else None


@pytest.fixture
async def location(engine, tmp_path):
    if engine is None:
        return tmp_path / "quoth.db"
    name = f"test_{next(_numbers)}"
    connection = await asyncpg.connect(f"{engine}/postgres")
    await connection.execute(f"CREATE DATABASE {name}")
    await connection.close()
    return f"{engine}/{name}"


@pytest.fixture
async def database(location):
    async with contextlib.aclosing(Database(location)) as opened:
        await migrations.upgrade(opened)
        await vectors.adopt_model(opened, ModelSpec("first"), b"probe")
        yield opened


@pytest.fixture
async def other(database, location):
    """The same database as another process has it."""
    async with contextlib.aclosing(Database(location)) as opened:
        yield opened
