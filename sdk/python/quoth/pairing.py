"""The pairing link, which tells a device where its server is, whom to trust, and which key and scope to use."""

import base64
import socket
import textwrap
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Self
from urllib.parse import parse_qsl, urlencode, urlsplit

from quoth._transport.connection import is_loopback, parse_host
from quoth.errors import QuothError, invalid
from quoth.memory import DEFAULT_TIMEOUT, Memory

if TYPE_CHECKING:
    from segno import QRCode

LINK_PREFIX = "quoth://pair?"
"""How every pairing link begins."""
DEFAULT_DEVICE_NAME = "paired device"
"""The default name of the key that a pairing makes."""

_VERSION = "1"
_MAX_LINK_CHARACTERS = 8000
_QUOTE_MARKS = "\"'“”‘’<>"
_PEM_LINE_CHARACTERS = 64

# A certificate in DER begins with these two bytes, and then two that give the length of the rest.
_DER_PREFIX = b"\x30\x82"
_DER_HEADER_BYTES = 4

_OUTSIDE_ADDRESS = ("192.0.2.1", 9)  # It is reserved for documentation, and is only used to look up a route.


@dataclass(frozen=True, slots=True)
class Pairing:
    """All that a device needs in order to use one scope of a server, which travels as a link or a QR code."""

    address: str
    """Where the device finds the server, as HOST:PORT."""
    scope: str
    """The scope that the device uses."""
    key: str = field(repr=False)
    """The secret of the device's key."""
    tls: bool = True
    """Whether to connect with TLS."""
    certificate: bytes | None = field(default=None, repr=False)
    """The certificate to trust, in DER. Without it, the usual authorities are trusted."""
    server_name: str | None = None
    """The name that the server's certificate must have, if that is not the address."""
    key_id: str | None = field(default=None, compare=False)
    """The key's id, for revoking it. It is not in the link, so only `create` sets it."""

    @classmethod
    def create(
        cls,
        memory: Memory,
        scope: str,
        *,
        address: str | None = None,
        name: str = DEFAULT_DEVICE_NAME,
        expires_at: datetime | None = None,
    ) -> Self:
        """Make a key that may read, write and delete in one scope, and return the pairing that carries it.

        `address` is where the device will find the server. By default that is the address in use, or for a server on
        this machine its address on the local network. Raises InvalidRequestError if the server runs inside this
        process, where no device can reach it.
        """
        listener = memory.status().listener
        if not listener.address:
            raise invalid("no server is running for a device to reach; start one with quoth serve, and try again")
        if not scope or "*" in scope:
            raise invalid(f"{scope!r} is not one scope's name")

        connection = memory._connection
        if not address:
            is_local = is_loopback(connection.address)
            address = _local_network_address(listener.address) if is_local else connection.address
        parse_host(address)  # Refuse a malformed address before a key is made for it.

        key = memory.create_key(name, permissions=["read", "write", "delete"], scopes=[scope], expires_at=expires_at)
        return cls(
            address=address,
            scope=scope,
            key=key.secret or "",
            tls=listener.tls or connection.tls,  # A server behind a proxy does not know that its clients use TLS.
            certificate=listener.certificate,
            server_name=listener.server_name,
            key_id=key.id,
        )

    @classmethod
    def parse(cls, link: str) -> Self:
        """Return the pairing in a link, ignoring any line breaks, spaces and quotes that copying has added.

        Raises InvalidRequestError if the link is damaged. The error never repeats any of it, since it holds a key.
        """
        link = link[: 2 * _MAX_LINK_CHARACTERS]  # This bounds the work, and leaves room for added white space.
        link = "".join(link.split()).strip(_QUOTE_MARKS)
        if not link.lower().startswith(LINK_PREFIX) or len(link) > _MAX_LINK_CHARACTERS:
            raise invalid(f"that is not a pairing link, which begins {LINK_PREFIX}; make one with quoth pair")

        parameters = dict(parse_qsl(urlsplit(link).query))
        # The version comes last in a link, so that a link which was cut short anywhere is noticed here.
        if not {"address", "scope", "key", "v"} <= parameters.keys():
            raise _damaged_link_error()
        if parameters["v"] != _VERSION:
            raise invalid("the pairing link is from a newer release of Quoth, or has stray text at its end")
        try:
            parse_host(parameters["address"])
        except QuothError:
            raise _damaged_link_error() from None

        return cls(
            address=parameters["address"],
            scope=parameters["scope"],
            key=parameters["key"],
            tls=parameters.get("tls") != "0",
            certificate=_decode_certificate(parameters["cert"]) if "cert" in parameters else None,
            server_name=parameters.get("name"),
        )

    @property
    def link(self) -> str:
        """The pairing as a link that `parse` reads. It holds the key, so treat it as a secret."""
        parameters = {
            "address": self.address,
            "scope": self.scope,
            "key": self.key,
            "tls": None if self.tls else "0",
            "name": self.server_name,
            "cert": _encode_certificate(self.certificate) if self.certificate else None,
            "v": _VERSION,
        }
        return LINK_PREFIX + urlencode({name: value for name, value in parameters.items() if value}, safe=":")

    @property
    def warning(self) -> str:
        """Why this pairing may not suit a phone, or an empty string if there is nothing to warn of."""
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
        """Return the link as a QR code of the `segno` package."""
        import segno  # It is imported here because a phone has no use for it, and lacks it.

        return segno.make(self.link, error="L", micro=False)

    def connect(
        self, *, roots: bytes | None = None, timeout: float | None = DEFAULT_TIMEOUT, retry_for: float | None = None
    ) -> Memory:
        """Return a client of the paired server. `timeout` and `retry_for` are as in `Memory.connect`.

        `roots` are the authorities to trust, in PEM, if the link has no certificate; by default the system's.
        """
        if self.certificate:
            body = textwrap.fill(base64.b64encode(self.certificate).decode(), width=_PEM_LINE_CHARACTERS)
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


def _local_network_address(bound_address: str) -> str:
    """Return the address that a server is bound to, with this machine's own in place of "all interfaces"."""
    host, _, port = bound_address.rpartition(":")
    if host not in ("0.0.0.0", "[::]"):
        return bound_address
    try:
        # Connecting a UDP socket sends nothing, and picks the address that routes out of this machine.
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect(_OUTSIDE_ADDRESS)
            return f"{probe.getsockname()[0]}:{port}"
    except OSError:
        raise invalid("this machine's network address is unclear; give the address, as HOST:PORT") from None


def _encode_certificate(der: bytes) -> str:
    return base64.urlsafe_b64encode(der).decode().rstrip("=")


def _decode_certificate(text: str) -> bytes:
    """Return a link's certificate in DER, checking that it is as long as its own header says."""
    try:
        der = base64.urlsafe_b64decode(f"{text}==")  # The link leaves the padding off, and too much does no harm.
    except ValueError:
        raise _damaged_link_error() from None

    body_length = int.from_bytes(der[len(_DER_PREFIX) : _DER_HEADER_BYTES])
    if not der.startswith(_DER_PREFIX) or len(der) != _DER_HEADER_BYTES + body_length:
        raise _damaged_link_error()
    return der


def _damaged_link_error() -> QuothError:
    return invalid("the pairing link is cut short or damaged; copy all of it, or scan the QR code")
