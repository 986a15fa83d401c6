"""The console's cookie, and which requests may use it.

A browser sends a cookie whichever page asks. So a request must also come from the console's own pages, and name a
host that is known to be this server: any other may be a name that an attacker has pointed at it.
"""

import ipaddress
from collections.abc import Sequence
from urllib.parse import SplitResult, urlsplit

from starlette.requests import Request
from starlette.responses import Response

from quoth_server.access.sessions import SessionSecret
from quoth_server.domain.errors import not_permitted

HEADER = "X-Quoth-Console"
"""Holds the page's half of a session's secret."""


class OriginPolicy:
    def __init__(self, bound_host: str, urls: Sequence[str]) -> None:
        self._urls = urls
        self._hosts = {"localhost", bound_host, *(urlsplit(url).hostname for url in urls)} - {"0.0.0.0", "::"}

    def check_host(self, request: Request) -> None:
        host, (arrived_at, _) = _host(request).hostname or "", request.scope["server"]
        if host not in self._hosts and host != arrived_at and not _is_loopback(host):
            advice = "if that is this server's, give its URL in --console-url (the setting console_urls)"
            raise not_permitted(f"the console does not answer to the host {host[:100]!r}; {advice}")

    def check_origin(self, request: Request) -> None:
        """A program that is no browser sends neither header, and has no cookie but its own."""
        self.check_host(request)
        site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
        hidden = origin is None or (origin == "null" and site is not None)  # As the policy of no referrer may make it.
        own = (*(f"{scheme}://{request.headers['host']}" for scheme in ("https", request.url.scheme)), *self._urls)
        if site not in (None, "same-origin") or not (hidden or origin in own):
            advice = "behind a proxy, pass on the Host header and give --console-url"
            raise not_permitted(f"the console takes requests only from its own pages; {advice}")

    def session(self, request: Request) -> SessionSecret:
        """Either half may be empty."""
        self.check_origin(request)
        return SessionSecret(request.cookies.get(_cookie(request), ""), request.headers.get(HEADER, ""))

    def keep(self, request: Request, response: Response, secret: str, seconds: int) -> None:
        """For no seconds, the browser drops the cookie."""
        secure = self.is_secure(request)
        response.set_cookie(_cookie(request), secret, seconds, secure=secure, httponly=True, samesite="strict")

    def is_secure(self, request: Request) -> bool:
        """Whether the browser uses TLS, to this server or to a proxy. Whoever lies about it gains nothing."""
        told = (request.url.scheme, request.headers.get("x-forwarded-proto", ""), request.headers.get("origin", ""))
        return any(one.startswith("https") for one in told) or f"https://{request.headers['host']}" in self._urls


def _cookie(request: Request) -> str:
    """Browsers keep cookies by host alone, so the name has the port. Replicas behind one proxy share it."""
    return f"quoth_session_{port}" if (port := _host(request).port) else "quoth_session"


def _host(request: Request) -> SplitResult:
    try:
        parts = urlsplit(f"//{(given := request.headers.get('host', ''))}")
        if parts.netloc == given and "@" not in given and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise not_permitted("the Host header is not HOST or HOST:PORT")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
