"""A loopback relay in front of a server, which notes what clients send and can lose the answers."""

import contextlib
import socket
import threading


class Relay:
    def __init__(self, target):
        host, _, port = target.rpartition(":")
        self._target, self._listener = (host, int(port)), socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.sent = bytearray()
        self.loses_answers = False
        self._sockets = []

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._sockets.append(self._listener)
        self.cut()

    def cut(self):
        while self._sockets:
            with contextlib.suppress(OSError), self._sockets.pop() as one:
                one.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, server = self._listener.accept()[0], socket.create_connection(self._target)
                self._sockets += [client, server]
                for ends in ((client, server, True), (server, client, False)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, target, outward):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if outward:
                    self.sent += data
                if outward or not self.loses_answers:
                    target.sendall(data)
            target.shutdown(socket.SHUT_WR)
