"""An address to listen on."""

import ipaddress
import socket
from typing import NamedTuple
from urllib.parse import urlsplit

from quoth_server.domain.errors import ServiceError, invalid


class Address(NamedTuple):
    host: str
    port: int
    flag: str
    """The one that chose it."""

    @classmethod
    def checked(cls, text: str, flag: str, protected: bool) -> "Address":
        """One that is free now. Unless something protects the traffic, it must be loopback."""
        try:
            parts = urlsplit(f"//{text}")
            host, port = parts.hostname, parts.port
        except ValueError:
            host = port = None
        if not host or port is None:
            raise invalid(f"cannot listen on {text!r}; give {flag} HOST:PORT, such as 127.0.0.1:50051")
        address = cls(host, port, flag)
        if not (protected or address.is_loopback):
            advice = "give --tls auto, --tls-cert and --tls-key, or --insecure if something else protects the network"
            raise invalid(f"{text} is not a loopback address, so keys would travel in the clear; {advice}")
        address.bind().close()  # gRPC would say only that it failed, after a page of its own log.
        return address

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def bind(self) -> socket.socket:
        try:
            return socket.create_server(self[:2], family=socket.AF_INET6 if ":" in self.host else socket.AF_INET)
        except OSError as error:
            raise self.refused((error.strerror or "").partition(" (while")[0]) from None

    def refused(self, cause: str) -> ServiceError:
        return invalid(f"cannot listen on {self}: {cause}; stop whatever holds it, or choose another with {self.flag}")

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
