"""Parsing, checking and binding the addresses that the server listens on."""

import ipaddress
import socket
from typing import NamedTuple
from urllib.parse import urlsplit

from quoth_server.domain.errors import ServiceError, invalid_request


class Address(NamedTuple):
    """A host and a port to listen on."""

    host: str
    port: int
    flag: str
    """The command-line flag that chose the address, for error messages."""

    @classmethod
    def parse_and_check(cls, text: str, flag: str, protected: bool) -> "Address":
        """Parse `HOST:PORT`, and check that the port is free now.

        The host must be a loopback address unless the traffic is `protected`, by TLS or by something else.
        """
        try:
            parts = urlsplit(f"//{text}")
            host = parts.hostname
            port = parts.port
        except ValueError:
            host = port = None
        if not host or port is None:
            raise invalid_request(f"cannot listen on {text!r}; give {flag} HOST:PORT, such as 127.0.0.1:50051")

        address = cls(host, port, flag)
        if not (protected or address.is_loopback):
            advice = "give --tls auto, --tls-cert and --tls-key, or --insecure if something else protects the network"
            raise invalid_request(f"{text} is not a loopback address, so keys would travel in the clear; {advice}")

        address.bind().close()  # gRPC would say only that it failed, after a page of its own log.
        return address

    @property
    def is_loopback(self) -> bool:
        """Whether only this machine can reach the address."""
        return self.host == "localhost" or is_loopback_ip(self.host)

    def bind(self) -> socket.socket:
        """Return a socket that listens on the address."""
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server((self.host, self.port), family=family)
        except OSError as error:
            cause = (error.strerror or "").partition(" (while")[0]  # The rest repeats the address.
            raise self.bind_error(cause) from None

    def bind_error(self, cause: str) -> ServiceError:
        """Return the error that tells the user why the server cannot listen here."""
        return invalid_request(
            f"cannot listen on {self}: {cause}; stop whatever holds it, or choose another with {self.flag}"
        )

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def is_loopback_ip(host: str) -> bool:
    """Return whether a host is a loopback IP address. No name is one, not even localhost."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
