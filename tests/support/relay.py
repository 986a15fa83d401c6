"""A loopback relay in front of a server, which notes what clients send and can hold up or lose the answers."""

import contextlib
import socket
import threading


class Relay:
    """A TCP relay that listens at `address` and forwards each connection to `target`.

    Unless `notes` is false, `sent` collects every byte that clients send. While `loses_answers` is true,
    requests still arrive but their answers are dropped.
    """

    def __init__(self, target, *, notes=True):
        self.target = target
        """Where new connections go. With None, or nothing listening there, they are closed."""
        self._records_requests = notes
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.sent = bytearray()
        self.loses_answers = False
        self._answering = threading.Event()
        self._answering.set()
        self._sockets = []

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._sockets.append(self._listener)
        self.cut()

    def cut(self):
        """Break every open connection."""
        sockets = self._sockets
        self._sockets = []
        for connection in sockets:
            with contextlib.suppress(OSError), connection:
                connection.shutdown(socket.SHUT_RDWR)

    @contextlib.contextmanager
    def stalled(self):
        """Hold up the answers until the block ends. Requests still arrive."""
        self._answering.clear()
        try:
            yield
        finally:
            self._answering.set()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = self._connect()
                if not server:
                    client.close()
                    continue
                self._sockets += [client, server]
                for ends in ((client, server, True), (server, client, False)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _connect(self):
        """Return a new connection to the target, or None if it cannot be reached."""
        if target := self.target:
            host, _, port = target.rpartition(":")
            with contextlib.suppress(OSError):
                return socket.create_connection((host, int(port)))
        return None

    def _copy(self, source, target, from_client):
        """Forward one direction of a connection until it ends."""
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            while data := source.recv(65536):
                if not from_client:
                    self._answering.wait()
                elif self._records_requests:
                    self.sent += data
                if from_client or not self.loses_answers:
                    target.sendall(data)
        with contextlib.suppress(OSError):  # Also after a reset, or the other end would wait for ever.
            target.shutdown(socket.SHUT_WR)
