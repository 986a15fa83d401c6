"""Where the requests to an OpenAI-compatible endpoint go, and how a message names it."""

from dataclasses import dataclass, field

import httpx

from quoth_server.domain.errors import invalid

CHAT, EMBEDDINGS = "/chat/completions", "/embeddings"
_PORTS = range(2**16)


@dataclass(frozen=True, slots=True)
class Route:
    base: str = field(repr=False)
    path: str
    headers: dict[str, str] = field(repr=False)

    @classmethod
    def of(cls, url: str, path: str, key: str) -> "Route":
        """`url` may end with `path` already. No refusal quotes it, since it may hold a password."""
        base, key = url.rstrip("/").removesuffix(path), key.strip()
        try:
            usable = (parsed := httpx.URL(base)).host and (parsed.port or 0) in _PORTS
        except (httpx.InvalidURL, UnicodeError):
            usable = False
        if not usable:
            raise invalid(f"the URL for {path} has a malformed host or port; write it like http://localhost:8080/v1")
        if not (key.isascii() and key.isprintable()):
            raise invalid(f"the key for {path} holds a character that HTTP cannot carry; copy it again")
        return cls(base, path, {"Authorization": f"Bearer {key}"} if key else {})

    @property
    def url(self) -> str:
        return self.base + self.path


def shown(url: str) -> str:
    """Without its password or its query, which may hold a key."""
    return str(httpx.URL(url).copy_with(userinfo=b"", query=None))
