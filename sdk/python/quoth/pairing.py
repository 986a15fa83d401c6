"""The link that tells a device where its server is, whom to trust, and which key and scope to use."""

import base64
import socket
import textwrap
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Self
from urllib.parse import parse_qsl, urlencode, urlsplit

from quoth._transport.connection import is_loopback
from quoth.errors import QuothError, invalid
from quoth.memory import DEFAULT_TIMEOUT, Memory
from quoth.types import Permission

if TYPE_CHECKING:
    from segno import QRCode

PREFIX = "quoth://pair?"
DEVICE_NAME = "paired device"

_VERSION = "1"
_LONGEST = 8000
_DER_HEADER = 4  # A certificate begins 30 82 and two bytes of length.


@dataclass(frozen=True, slots=True)
class Pairing:
    address: str
    scope: str
    key: str = field(repr=False)
    tls: bool = True
    certificate: bytes | None = field(default=None, repr=False)
    """The one to trust, in DER. Without it, the usual authorities are trusted."""
    server_name: str | None = None
    """The name that the server's certificate must have, if that is not the address."""
    key_id: str | None = field(default=None, compare=False)
    """For revoking the key. Only `create` knows it."""

    @classmethod
    def create(
        cls,
        memory: Memory,
        scope: str,
        *,
        address: str | None = None,
        name: str = DEVICE_NAME,
        expires_at: datetime | None = None,
    ) -> Self:
        """Make a key that may read, write and delete in one scope. `address` is where the device will find the server.

        By default that is the address in use, or for a server on this machine its address on the local network.
        """
        listener = memory.status().listener
        if not listener.address:
            raise invalid("no server is running for a device to reach; start one with quoth serve, and try again")
        if not scope or "*" in scope:
            raise invalid(f"{scope!r} is not one scope's name")
        connection = memory._connection
        here = is_loopback(connection.address)
        address = address or (_reachable(listener.address) if here else connection.address)
        is_loopback(address)
        rights: list[Permission] = ["read", "write", "delete"]
        key = memory.create_key(name, permissions=rights, scopes=[scope], expires_at=expires_at)
        # A server behind a proxy knows nothing of the TLS that its clients use.
        tls = listener.tls or connection.tls
        return cls(address, scope, key.secret or "", tls, listener.certificate, listener.server_name, key.id)

    @classmethod
    def parse(cls, link: str) -> Self:
        """Line breaks, spaces and quotes that copying has added are ignored. No error repeats any of the link."""
        link = "".join(link[: 2 * _LONGEST].split()).strip("\"'“”‘’<>")
        if not link.lower().startswith(PREFIX) or len(link) > _LONGEST:
            raise invalid(f"that is not a pairing link, which begins {PREFIX}; make one with quoth pair")
        parts = dict(parse_qsl(urlsplit(link).query))
        # The version comes last, so that a link which was cut short anywhere is noticed.
        if not {"address", "scope", "key", "v"} <= parts.keys():
            raise _damaged()
        if parts["v"] != _VERSION:
            raise invalid("the pairing link is from a newer release of Quoth, or has stray text at its end")
        try:
            is_loopback(parts["address"])
        except QuothError:
            raise _damaged() from None
        certificate = _certificate(parts["cert"]) if "cert" in parts else None
        tls = parts.get("tls") != "0"
        return cls(parts["address"], parts["scope"], parts["key"], tls, certificate, parts.get("name"))

    @property
    def link(self) -> str:
        parts = {
            "address": self.address,
            "scope": self.scope,
            "key": self.key,
            "tls": None if self.tls else "0",
            "name": self.server_name,
            "cert": self.certificate and base64.urlsafe_b64encode(self.certificate).decode().rstrip("="),
            "v": _VERSION,
        }
        return PREFIX + urlencode({name: value for name, value in parts.items() if value}, safe=":")

    @property
    def warning(self) -> str:
        """Why it may not do for a phone. Empty if it will."""
        if is_loopback(self.address):
            return (
                "Only this machine can reach that address. For a phone: quoth serve --listen 0.0.0.0:50051 --tls auto"
            )
        if not self.tls:
            return (
                "The server has no TLS, so the key and the text will travel in the clear. See quoth serve --tls auto."
            )
        return ""

    def qr_code(self) -> "QRCode":
        import segno  # A phone has no use for it, and lacks it.

        return segno.make(self.link, error="L", micro=False)

    def connect(
        self, *, roots: bytes | None = None, timeout: float | None = DEFAULT_TIMEOUT, retry_for: float | None = None
    ) -> Memory:
        """`roots` are the authorities to trust, in PEM, if the link has no certificate; by default the system's."""
        if self.certificate:
            body = textwrap.fill(base64.b64encode(self.certificate).decode(), 64)
            roots = f"-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n".encode()
        return Memory.connect(
            self.address,
            self.key,
            tls=self.tls,
            ca=roots,
            server_name=self.server_name,
            timeout=timeout,
            retry_for=retry_for,
        )


def _reachable(bound: str) -> str:
    host, _, port = bound.rpartition(":")
    if host not in ("0.0.0.0", "[::]"):
        return bound
    try:
        # Connecting a UDP socket sends nothing, and picks the address that routes out of this machine.
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect(("192.0.2.1", 9))
            return f"{probe.getsockname()[0]}:{port}"
    except OSError:
        raise invalid("this machine's network address is unclear; give the address, as HOST:PORT") from None


def _certificate(text: str) -> bytes:
    try:
        der = base64.urlsafe_b64decode(f"{text}==")
    except ValueError:
        raise _damaged() from None
    if not der.startswith(b"\x30\x82") or len(der) != _DER_HEADER + int.from_bytes(der[2:_DER_HEADER]):
        raise _damaged()
    return der


def _damaged() -> QuothError:
    return invalid("the pairing link is cut short or damaged; copy all of it, or scan the QR code")
