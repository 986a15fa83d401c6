"""The console's session cookie, and the checks on the requests that use it.

A browser sends a cookie whichever page asks. So a request must also come from the console's own pages, and name a
host that is known to be this server: any other may be a name that an attacker has pointed at it.
"""

from collections.abc import Sequence
from urllib.parse import SplitResult, urlsplit

from starlette.requests import Request
from starlette.responses import Response

from quoth_server.access.sessions import SessionSecret
from quoth_server.api.addresses import is_loopback_ip
from quoth_server.domain.errors import not_permitted

CONSOLE_HEADER = "X-Quoth-Console"
"""The header in which the console's pages send their part of the session's secret."""

_COOKIE_NAME = "quoth_session"


class OriginPolicy:
    """Decides which hosts and origins may use the console, and reads and sets its session cookie."""

    def __init__(self, bound_host: str, console_urls: Sequence[str]) -> None:
        """Trust the host that the HTTP server listens on, and the URLs in the setting `console_urls`."""
        self._console_urls = console_urls
        console_hosts = {urlsplit(url).hostname for url in console_urls}
        self._known_hosts = {"localhost", bound_host, *console_hosts} - {"0.0.0.0", "::"}

    def check_host(self, request: Request) -> None:
        """Fail with NOT_PERMITTED unless the request's Host header names this server."""
        host = _parse_host(request).hostname or ""
        local_ip, _ = request.scope["server"]
        if host not in self._known_hosts and host != local_ip and not is_loopback_ip(host):
            advice = "if that is this server's, give its URL in --console-url (the setting console_urls)"
            raise not_permitted(f"the console does not answer to the host {host[:100]!r}; {advice}")

    def check_origin(self, request: Request) -> None:
        """Fail with NOT_PERMITTED unless the request names this server, and comes from no other site's page.

        A request with neither Sec-Fetch-Site nor Origin passes. It is from a program that is no browser, and that has
        no cookie but its own.
        """
        self.check_host(request)
        fetch_site = request.headers.get("sec-fetch-site")
        origin = request.headers.get("origin")
        host = request.headers["host"]

        # Under the policy of no referrer, a browser may give even the console's own origin as "null".
        origin_is_hidden = origin is None or (origin == "null" and fetch_site is not None)
        console_origins = (f"https://{host}", f"{request.url.scheme}://{host}", *self._console_urls)
        if fetch_site not in (None, "same-origin") or not (origin_is_hidden or origin in console_origins):
            advice = "behind a proxy, pass on the Host header and give --console-url"
            raise not_permitted(f"the console takes requests only from its own pages; {advice}")

    def read_session_secret(self, request: Request) -> SessionSecret:
        """Check a request's origin, and return the session secret that it sent. Either part may be empty."""
        self.check_origin(request)
        return SessionSecret(
            cookie=request.cookies.get(_cookie_name(request), ""),
            page=request.headers.get(CONSOLE_HEADER, ""),
        )

    def set_cookie(self, request: Request, response: Response, secret: str, seconds: int) -> None:
        """Have the browser keep the session cookie for some seconds. With 0, it drops the cookie."""
        secure = self.is_secure(request)
        response.set_cookie(
            _cookie_name(request), secret, max_age=seconds, secure=secure, httponly=True, samesite="strict"
        )

    def is_secure(self, request: Request) -> bool:
        """Return whether the browser uses TLS, to this server or to a proxy.

        The headers are taken at their word, since whoever lies in them gains nothing.
        """
        return (
            request.url.scheme.startswith("https")
            or request.headers.get("x-forwarded-proto", "").startswith("https")
            or request.headers.get("origin", "").startswith("https")
            or f"https://{request.headers['host']}" in self._console_urls
        )


def _cookie_name(request: Request) -> str:
    """Return the session cookie's name, which has the port in it, since browsers keep cookies by host alone.

    The port is that of the Host header, so replicas behind one proxy share the name.
    """
    port = _parse_host(request).port
    return f"{_COOKIE_NAME}_{port}" if port else _COOKIE_NAME


def _parse_host(request: Request) -> SplitResult:
    """Parse the Host header, or fail with NOT_PERMITTED if it holds anything but a host and a port."""
    header = request.headers.get("host", "")
    try:
        parts = urlsplit(f"//{header}")
        if parts.netloc == header and "@" not in header and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise not_permitted("the Host header is not HOST or HOST:PORT")
