"""Every test in this folder that uses the shared server runs on SQLite and on PostgreSQL."""

import pytest


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def server(request):
    return request.getfixturevalue(f"{request.param}_server")


@pytest.fixture(scope="module")
def operator(server):
    with server.connect() as memory:
        yield memory
