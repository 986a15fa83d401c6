import atexit
import itertools
import os
import shutil
import tempfile

import grpc
import pytest
from hypothesis import settings

from quoth import Memory
from support.harness import Endpoint, ServerProcess
from support.postgres import Postgres

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=80, database=None)
settings.load_profile("seeded")

for variable in [name for name in os.environ if name.startswith("QUOTH_")]:
    del os.environ[variable]

os.environ["XDG_CONFIG_HOME"] = tempfile.mkdtemp(prefix="quoth-config-")
atexit.register(shutil.rmtree, os.environ["XDG_CONFIG_HOME"])

_numbers = itertools.count()


def _shared(folders, postgres=None):
    """A real server with the default model. Tests keep out of each other's way by tenant."""
    flags = ("--http", "127.0.0.1:0", "--webhook-allow", "127.0.0.1")
    with ServerProcess(folders.mktemp("shared") / "data", *flags, postgres=postgres) as running:
        yield running
        assert running.stop() == 0
        assert "Traceback" not in running.log
        assert " ERROR " not in running.log


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(scope="session")
def sqlite_server(tmp_path_factory):
    yield from _shared(tmp_path_factory)


@pytest.fixture(scope="session")
def postgresql_server(tmp_path_factory, postgres):
    yield from _shared(tmp_path_factory, postgres)


@pytest.fixture(scope="session")
def server(sqlite_server):
    return sqlite_server


@pytest.fixture(scope="session")
def operator(server):
    with server.connect() as memory:
        yield memory


@pytest.fixture
def new_tenant(operator):
    """Gives the secret of a new tenant's admin key."""

    def make():
        name = operator.create_tenant(f"tenant-{next(_numbers)}").name
        return operator.create_key(permissions=["read", "write", "delete", "admin"], tenant=name).secret

    return make


@pytest.fixture
def key(new_tenant):
    return new_tenant()


@pytest.fixture
def memory(server, key):
    with server.connect(key=key) as connected:
        yield connected


@pytest.fixture
def scope(memory):
    return memory.scope("home")


@pytest.fixture
def channel(server):
    with grpc.insecure_channel(server.address) as opened:
        yield opened


@pytest.fixture
def auth(key):
    return [("authorization", f"Bearer {key}")]


@pytest.fixture
def endpoint():
    with Endpoint() as running:
        yield running


@pytest.fixture
def faulty(endpoint, tmp_path):
    """An embedded server whose embedder the `endpoint` fixture can break or stall."""
    with Memory.open(tmp_path / "faulty", **endpoint.settings) as opened:
        yield opened
        endpoint.released.set()


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    """Built afresh, so that the tests see today's conversion code."""
    from quoth_edge.desktop.building import build

    return build(tmp_path_factory.mktemp("bundle") / "models")
