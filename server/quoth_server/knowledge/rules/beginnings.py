"""Works out how the matches of a pattern can begin, so that most patterns need not be tried, or even compiled."""

import re
from collections.abc import Callable

_LENGTH = 6
"""The most characters that a beginning has."""
_CUT = "\0"
"""Ends a beginning that cannot be carried further, as it is long enough or what follows is not known."""
_NOTHING = frozenset([""])
_UNKNOWN = frozenset([_CUT])
_TOKEN = re.compile(
    r"""(?P<atom> \{[a-z_]+\} | \((?:\?(?:P<\w+>|<?[=!]|[:>]))? | \[(?:\\.|[^]])*] | \\. | . )
        (?P<repeat> [?*+] | \{\d*,?\d*\} )? [?+]?""",
    re.VERBOSE | re.DOTALL,
)


class Beginnings:
    """Finds the beginnings of patterns in which `{name}` stands for the pattern that `look_up` returns."""

    def __init__(self, look_up: Callable[[str], str]) -> None:
        self._look_up = look_up
        self._by_reference: dict[str, frozenset[str]] = {}

    def of(self, source: str) -> frozenset[str]:
        """Return some texts, one of which stands wherever the pattern matches. An empty one stands everywhere."""
        return frozenset(beginning.removesuffix(_CUT) for beginning in self._read_group(source, 0)[0])

    def _read_group(self, source: str, position: int) -> tuple[frozenset[str], re.Match[str] | None]:
        """Read alternatives up to a closing bracket or the end. Return their beginnings, and that bracket's token."""
        finished: frozenset[str] = frozenset()
        current = _NOTHING
        while (token := _TOKEN.match(source, position)) and token["atom"] != ")":
            if token["atom"] == "|":
                finished |= current
                current = _NOTHING
            else:
                following, token = self._read_atom(source, token)
                current = _join(current, _repeat(following, token["repeat"]))
            position = token.end()
        return finished | current, token

    def _read_atom(self, source: str, token: re.Match[str]) -> tuple[frozenset[str], re.Match[str]]:
        """Return the beginnings of the character, reference or group that starts at a token, and its last token."""
        atom = token["atom"]
        if atom.startswith("("):
            inside, closing = self._read_group(source, token.end())
            assert closing, source
            if atom in ("(?!", "(?<=", "(?<!"):
                return _NOTHING, closing
            return (_join(inside, _UNKNOWN) if atom == "(?=" else inside), closing
        if atom.startswith("{"):
            if atom not in self._by_reference:
                self._by_reference[atom] = self._read_group(self._look_up(atom[1:-1]), 0)[0]
            return self._by_reference[atom], token
        if atom == r"\d":
            return frozenset(digit + _CUT for digit in "0123456789"), token
        return (_UNKNOWN if len(atom) > 1 or atom in ".^$" else frozenset([atom])), token


def _repeat(beginnings: frozenset[str], repeat: str | None) -> frozenset[str]:
    """Return the beginnings of something that has a quantifier, such as "?" or "{1,3}", or has none."""
    if not repeat:
        return beginnings
    if repeat != "?":
        beginnings = _join(beginnings, _UNKNOWN)
    return beginnings | _NOTHING if repeat.startswith(("?", "*", "{0", "{,")) else beginnings


def _join(firsts: frozenset[str], seconds: frozenset[str]) -> frozenset[str]:
    """Return the beginnings of one pattern followed by another."""
    unfinished = [first for first in firsts if not first.endswith(_CUT)]
    if not unfinished:
        return firsts
    joined = (first + second for first in unfinished for second in seconds)
    return firsts.difference(unfinished).union(
        text[:_LENGTH] + _CUT if len(text) > _LENGTH else text for text in joined
    )
