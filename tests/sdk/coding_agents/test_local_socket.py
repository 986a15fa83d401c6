"""The Unix socket on which `quoth serve` answers hooks."""

import stat
import tempfile
import threading
from pathlib import Path

import pytest

from quoth.coding_agents import local_socket
from support.server_process import ServerProcess

ADDRESS = "127.0.0.1:1"
"""It only names a socket. Nothing is sent to it."""


def list_records(server, key, scope="home"):
    """Return the texts of a scope's records, fetched over the server's Unix socket."""
    path = local_socket.socket_path(server.address)
    response = local_socket.call(path, "ListRecords", {"scope": scope}, key=key, timeout=60)
    return [stored["record"]["text"] for stored in response["records"]]


@pytest.fixture
def sockets_parent(monkeypatch):
    """A private folder for sockets. It is not under `tmp_path`, which can be too long for a socket's path."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setattr(local_socket, "SOCKETS_PARENT", Path(folder))
        yield Path(folder)


def test_a_call_needs_a_key_that_reaches_its_scope(server, key, memory, new_tenant):
    memory.scope("home").remember("Marzipan.")
    assert list_records(server, key) == ["Marzipan."]
    assert list_records(server, new_tenant()) == []
    for refused_key in ("", "wrong", "line\nbreak", memory.create_key(scopes=["other"]).secret):
        with pytest.raises(local_socket.SocketCallError):
            list_records(server, refused_key)


def test_the_socket_is_private_is_replaced_after_a_kill_and_is_removed_at_a_stop(tmp_path, endpoint):
    with ServerProcess(tmp_path / "data", "--embedder", "words", "--embedder-url", endpoint.url) as server:
        path = local_socket.socket_path(server.address)
        assert stat.S_IMODE(path.parent.stat().st_mode) == 0o700

        server.kill()
        with pytest.raises(local_socket.SocketCallError):
            list_records(server, server.key)
        server.start()
        assert list_records(server, server.key) == []

        assert server.stop() == 0
        assert not path.exists()


def test_no_key_goes_to_a_socket_in_a_folder_that_others_can_open(sockets_parent):
    with local_socket.bind(ADDRESS) as listener:
        path = local_socket.socket_path(ADDRESS)
        path.parent.chmod(0o777)
        with pytest.raises(local_socket.SocketCallError):
            local_socket.call(path, "ListRecords", {}, key="secret", timeout=60)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    with pytest.raises(PermissionError, match="only this user"), local_socket.bind(ADDRESS):
        pass


@pytest.mark.parametrize(
    "response",
    [
        b"",
        b"HTTP/1.1 200 OK\r\n\r\n",
        b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\n{}\r\n",
    ],
    ids=["nothing", "no body", "cut off"],
)
def test_a_broken_response_raises_a_socket_call_error(sockets_parent, response):
    def answer(listener):
        with listener.accept()[0] as connection:
            request = b""
            while not request.endswith(b"{}"):
                request += connection.recv(4096)
            connection.sendall(response)

    with local_socket.bind(ADDRESS) as listener:
        threading.Thread(target=answer, args=(listener,), daemon=True).start()
        with pytest.raises(local_socket.SocketCallError):
            local_socket.call(local_socket.socket_path(ADDRESS), "Context", {}, key="secret", timeout=60)


def test_a_silent_server_is_given_up_on(sockets_parent):
    with local_socket.bind(ADDRESS), pytest.raises(TimeoutError):
        local_socket.call(local_socket.socket_path(ADDRESS), "ListRecords", {}, key="secret", timeout=0.05)


def test_only_a_loopback_address_has_a_socket():
    assert local_socket.socket_path("localhost:7") == local_socket.socket_path("127.0.0.1:7")
    assert local_socket.socket_path("[::1]:7") not in (None, local_socket.socket_path("127.0.0.1:7"))
    assert local_socket.socket_path("memory.example:7") is None
