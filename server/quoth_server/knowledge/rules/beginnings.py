"""Works out how the matches of a pattern can begin, so that most patterns need not be tried, or even compiled."""

import functools
import re
from collections.abc import Callable

MAX_LENGTH = 6
"""The most characters that a beginning has."""
_CUT = "\0"
"""Ends a beginning that cannot be carried further, as it is long enough or what follows is not known."""
_NOTHING = frozenset([""])
_UNKNOWN = frozenset([_CUT])
_TOKEN = re.compile(
    r"""(?P<atom> [a-z][a-z ]*(?![?*+]|\{[\d,]) | \{[a-z_]+\}
                | \((?:\?(?:P<\w+>|<?[=!]|[:>]))? | \[(?:\\.|[^]])*] | \\. | . )
        (?P<repeat> [?*+] | \{\d*,?\d*\} )? [?+]?""",
    re.VERBOSE | re.DOTALL,
)


class Beginnings:
    """Finds the beginnings of patterns in which `{name}` stands for the pattern that `look_up` returns."""

    def __init__(self, look_up: Callable[[str], str]) -> None:
        self._look_up = look_up
        self._read_pattern = functools.cache(lambda source: self._read_group(source, 0)[0])

    def of(self, source: str) -> frozenset[str]:
        """Return some texts, one of which stands wherever the pattern matches. An empty one stands everywhere."""
        return frozenset(beginning.removesuffix(_CUT) for beginning in self._read_pattern(source))

    def _read_group(self, source: str, position: int) -> tuple[frozenset[str], re.Match[str] | None]:
        """Read alternatives up to a closing bracket or the end. Return their beginnings, and that bracket's token."""
        finished: set[str] = set()
        current = _NOTHING
        while (token := _TOKEN.match(source, position)) and token["atom"] != ")":
            if token["atom"] == "|":
                finished |= current
                current = _NOTHING
            elif current:
                following, token = self._read_atom(source, token)
                joined = _join(current, _repeat(following, token["repeat"]))
                current = frozenset(beginning for beginning in joined if not beginning.endswith(_CUT))
                finished |= joined - current
            else:  # Nothing more of this alternative can matter.
                token = _skip_atom(source, token)
            position = token.end()
        return current.union(finished), token

    def _read_atom(self, source: str, token: re.Match[str]) -> tuple[frozenset[str], re.Match[str]]:
        """Return the beginnings of the letters, reference or group that starts at a token, and its last token."""
        atom = token["atom"]
        if atom in ("(?!", "(?<=", "(?<!"):
            return _NOTHING, _skip_atom(source, token)
        if atom.startswith("("):
            inside, closing = self._read_group(source, token.end())
            assert closing, source
            return (_join(inside, _UNKNOWN) if atom == "(?=" else inside), closing
        if atom.startswith("{"):
            return self._read_pattern(self._look_up(atom[1:-1])), token
        if atom[0].isalpha():
            return frozenset([atom]), token
        if atom == r"\d":
            return frozenset(digit + _CUT for digit in "0123456789"), token
        return (_UNKNOWN if len(atom) > 1 or atom in ".^$" else frozenset([atom])), token


def _skip_atom(source: str, token: re.Match[str]) -> re.Match[str]:
    """Return the last token of the letters, reference or group that starts at a token."""
    depth = 0
    for last in _TOKEN.finditer(source, token.start()):
        depth += last["atom"].startswith("(") - (last["atom"] == ")")
        if not depth:
            break
    return last


def _repeat(beginnings: frozenset[str], repeat: str | None) -> frozenset[str]:
    """Return the beginnings of something that has a quantifier, such as "?" or "{1,3}", or has none."""
    if not repeat:
        return beginnings
    if repeat != "?":
        beginnings = _join(beginnings, _UNKNOWN)
    return beginnings | _NOTHING if repeat.startswith(("?", "*", "{0", "{,")) else beginnings


def _join(firsts: frozenset[str], seconds: frozenset[str]) -> frozenset[str]:
    """Return the beginnings of one pattern followed by another."""
    joined = set()
    for first in firsts:
        if first.endswith(_CUT):
            joined.add(first)
        else:
            joined.update([first + rest for rest in _shorten(seconds, MAX_LENGTH - len(first))])
    return frozenset(joined)


@functools.lru_cache(maxsize=256)
def _shorten(beginnings: frozenset[str], length: int) -> frozenset[str]:
    """Return beginnings cut to a length. Far fewer of them differ then."""
    return frozenset([text[:length] + _CUT if len(text) > length else text for text in beginnings])
