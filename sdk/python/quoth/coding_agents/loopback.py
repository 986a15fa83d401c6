"""One gRPC call over a bare socket, since importing grpcio takes more than half the time that a hook has.

It speaks just enough HTTP/2 (RFC 9113) to get the answer of a server on this machine. It reads no headers, so it can
tell that a call failed but not why. That, TLS, proxies and retries are left to the SDK.
"""

import socket
import time
from collections.abc import Iterator

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_DATA, _HEADERS, _RESET, _SETTINGS, _PING, _GOAWAY, _WINDOW_UPDATE = 0, 1, 3, 4, 6, 7, 8
_END_STREAM = _ACK = 0x1
_END_HEADERS, _PADDED = 0x4, 0x8
_INITIAL_WINDOW_SETTING = b"\x00\x04"
_FIRST_WINDOW, _OUR_WINDOW, _FRAME_BYTES = 65_535, 2**30, 16_384


def call(host: str, port: int, path: str, key: str, request: bytes, seconds: float) -> list[bytes]:
    """The messages that came back, which are none or too few if the call failed. Raises OSError, or TimeoutError."""
    deadline, body, received = time.monotonic() + seconds, b"\0" + len(request).to_bytes(4) + request, bytearray()
    headers = {":method": "POST", ":scheme": "http", ":path": path, ":authority": "localhost", "te": "trailers"}
    headers |= {"content-type": "application/grpc", "authorization": f"Bearer {key}"}
    with socket.create_connection((host.encode(), port), seconds) as line:  # type: ignore[arg-type]
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        line.sendall(
            _PREFACE
            + _frame(_SETTINGS, 0, 0, _INITIAL_WINDOW_SETTING + _OUR_WINDOW.to_bytes(4))
            + _frame(_WINDOW_UPDATE, 0, 0, _OUR_WINDOW.to_bytes(4))
            + _frame(_HEADERS, _END_HEADERS, 1, b"".join(b"\0" + _text(n) + _text(v) for n, v in headers.items()))
        )
        # How much may be sent in all on the connection, and on the stream beyond its initial window.
        granted, initial, sent = [_FIRST_WINDOW, 0], _FIRST_WINDOW, 0
        while True:
            while (size := min(len(body), granted[0], granted[1] + initial, sent + _FRAME_BYTES) - sent) > 0:
                line.sendall(_frame(_DATA, _END_STREAM * (sent + size == len(body)), 1, body[sent : sent + size]))
                sent += size
            head = _exactly(line, 9, deadline)
            kind, flags, stream = head[3], head[4], int.from_bytes(head[5:])
            if stream > 1:  # Something else has the port.
                return []
            payload = _exactly(line, int.from_bytes(head[:3]), deadline)
            if kind == _DATA:
                received += payload[1 : len(payload) - payload[0]] if flags & _PADDED else payload
            elif kind == _WINDOW_UPDATE:
                granted[stream] += int.from_bytes(payload)
            elif kind == _PING and not flags & _ACK:
                line.sendall(_frame(_PING, _ACK, 0, payload))
            elif kind == _SETTINGS and not flags & _ACK:
                settings = {
                    payload[n : n + 2]: int.from_bytes(payload[n + 2 : n + 6]) for n in range(0, len(payload), 6)
                }
                initial = settings.get(_INITIAL_WINDOW_SETTING, initial)
                line.sendall(_frame(_SETTINGS, _ACK, 0, b""))
            if kind in (_RESET, _GOAWAY) or (kind in (_DATA, _HEADERS) and flags & _END_STREAM):
                return list(_messages(bytes(received)))


def _frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return len(payload).to_bytes(3) + bytes((kind, flags)) + stream.to_bytes(4) + payload


def _text(text: str) -> bytes:
    """An HPACK string, uncompressed, with a length that fits one byte."""
    if len(raw := text.encode()) > 126:
        raise ConnectionError("a header is too long")
    return bytes((len(raw),)) + raw


def _exactly(line: socket.socket, count: int, deadline: float) -> bytes:
    data = b""
    while len(data) < count:
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        line.settimeout(left)
        if not (more := line.recv(count - len(data))):
            raise ConnectionResetError
        data += more
    return data


def _messages(data: bytes) -> Iterator[bytes]:
    at = 0
    while (end := at + 5 + int.from_bytes(data[at + 1 : at + 5])) <= len(data):
        yield data[at + 5 : end]
        at = end
