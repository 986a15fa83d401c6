"""Which addresses a webhook may call. A tenant chooses the URL, so without this it could reach the server's network."""

import ipaddress
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

import httpx

from quoth_server.domain.errors import invalid

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_HOST = re.compile(r"(?P<host>\*|(?:\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:.]+])(?::(?P<port>\d{1,5}))?")
_PORTS = {"http": 80, "https": 443}
# They count as global, but lead to the IPv4 address inside them: NAT64's prefix, and the old compatible form.
_EMBEDDING = (ipaddress.ip_network("64:ff9b::/96"), ipaddress.ip_network("::/96"))


class Target(NamedTuple):
    scheme: str
    host: str
    """In ASCII and lower case."""
    port: int

    @classmethod
    def of(cls, url: str) -> "Target":
        """Read by the library that will call it, so that the two cannot disagree."""
        try:
            parsed = httpx.URL(url)
        except (httpx.InvalidURL, UnicodeError):
            parsed = httpx.URL()
        if parsed.scheme not in _PORTS or not parsed.raw_host or parsed.userinfo or not 0 < (parsed.port or 1) < 2**16:
            raise invalid("url is not like https://host/path, without a user or password")
        return cls(
            parsed.scheme, parsed.raw_host.decode().lower().removesuffix("."), parsed.port or _PORTS[parsed.scheme]
        )


class AllowRule(NamedTuple):
    """A host, a wildcard or a network."""

    host: str = ""
    port: int | None = None
    network: Network | None = None

    @classmethod
    def parse(cls, text: str) -> "AllowRule":
        if "/" in text and "//" not in text:
            return cls(network=ipaddress.ip_network(text.strip(), strict=False))
        if not (match := _HOST.fullmatch(text.strip().lower())):
            raise ValueError(f"{text!r} is not like hooks.example.com, HOST:PORT, *.example.com, * or 10.1.0.0/16")
        return cls(match["host"].strip("[]"), int(match["port"]) if match["port"] else None)

    def may_allow(self, target: Target) -> bool:
        """Whatever its name resolves to. If no rule may, the name is not even looked up."""
        if self.network is not None:
            return True
        wild = self.host.startswith("*") and target.host.endswith(self.host[1:]) and target.scheme == "https"
        return (wild or self.host == target.host) and self.port in (None, target.port)

    def allows(self, target: Target, address: Address) -> bool:
        """A host that is named outright may be anywhere. A wildcard reaches only the public internet, over HTTPS."""
        address = getattr(address, "ipv4_mapped", None) or address
        if self.network is not None:
            return address in self.network
        return self.may_allow(target) and (not self.host.startswith("*") or _is_public(address))


def allowed(rules: Collection[AllowRule], target: Target, resolved: Iterable[Address]) -> list[Address]:
    """Those of a name's addresses that may be called."""
    return [address for address in resolved if any(rule.allows(target, address) for rule in rules)]


def _is_public(address: Address) -> bool:
    tunnelled = any(address in network for network in _EMBEDDING) or getattr(address, "sixtofour", None)
    return address.is_global and not (address.is_multicast or tunnelled or getattr(address, "is_site_local", False))
