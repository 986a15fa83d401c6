"""Every test in this folder that uses the shared server runs on SQLite and on PostgreSQL.

A test whose subject lies above the store is marked `sqlite_only`, since the second run would show nothing more.
"""

import pytest


def pytest_collection_modifyitems(items):
    def repeats_on_postgresql(item):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        return item.get_closest_marker("sqlite_only") and parameters.get("server") == "postgresql"

    items[:] = [item for item in items if not repeats_on_postgresql(item)]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def server(request):
    return request.getfixturevalue(f"{request.param}_server")


@pytest.fixture(scope="module")
def operator(server):
    with server.connect() as memory:
        yield memory


@pytest.fixture(scope="module")
def module_scope(server, new_tenant):
    """A scope that one module fills once, and whose tests only read it."""
    with server.connect(key=new_tenant()) as memory:
        yield memory.scope("home")
