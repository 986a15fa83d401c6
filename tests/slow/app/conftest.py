"""Fixtures for the app's tests: a display, a server to pair with, and the compiled Java."""

import uuid

import pytest

from quoth import Memory, Pairing
from slow.app.apk import compile_java
from slow.app.room import Room
from slow.app.window import x_server
from support.server_process import ServerProcess


@pytest.fixture(scope="package")
def display():
    """The name of a virtual X display."""
    with x_server() as name:
        yield name


@pytest.fixture(scope="package")
def home_server(tmp_path_factory):
    """A server as on a home network, with a certificate that it signed itself."""
    with ServerProcess(tmp_path_factory.mktemp("home") / "data", "--tls", "auto") as running:
        yield running


@pytest.fixture
def admin(home_server):
    """An administrator's connection to the home server, which is started again if a test left it stopped."""
    if home_server.process.poll() is not None:
        home_server.start()
    with Memory.open(home_server.folder, prefer_running=True) as local:
        tls = local.status().listener
    # The local port changes when the server starts again, and this one does not.
    with Pairing(home_server.address, "", home_server.key, True, tls.certificate, tls.server_name).connect() as memory:
        yield memory


@pytest.fixture
def home(admin):
    """A new scope on the home server."""
    return admin.scope(f"home-{uuid.uuid4().hex[:8]}")


@pytest.fixture
def pairing(admin, home, home_server):
    """A pairing that gives a device the `home` scope."""
    return Pairing.create(admin, home.name, name=home.name, address=home_server.address)


@pytest.fixture
def room(tmp_path):
    return Room(tmp_path)


@pytest.fixture(scope="package")
def java_classes(tmp_path_factory):
    """The folder of the app's compiled Java and the stand-ins for Android."""
    folder = tmp_path_factory.mktemp("java")
    compile_java(folder)
    return folder
