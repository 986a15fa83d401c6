"""The items of a JSON file, one in memory at a time.

The standard decoder reads each, from a window on the text. Unlike ijson it takes any encoding, gives line numbers,
leaves half an emoji as it is, and lets the items after a broken one be read.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, TextIO

from quoth.errors import for_reason
from quoth.importers.files import LONGEST, WRONG_ENCODING, File, decodable
from quoth.importers.items import Broken, Place

Object = dict[str, Any]
Samples = dict[tuple[str, ...] | None, list[Object]]
"""The first items of each array, by its path. None stands for objects that are in no array."""

DECODER = json.JSONDecoder(strict=False)  # A tab in a string is taken as it is.
WRAPPERS = 3
"""How deep in objects an array of items may lie."""

_CHUNK = 1 << 20
_MARGIN = 32  # What fails or ends this near the window's end may only be cut short by it.
_OUTLINE_KEYS = 500
_SIGNIFICANT = re.compile(r"[^ \t\r\n\ufeff]")


class _MalformedError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        self.line, self.cause = line, cause


class _Scanner:
    def __init__(self, text: TextIO) -> None:
        self._text, self._window, self._at, self._ended = text, "", 0, False
        self.line = 1
        self._indent: int | None = 0  # Of the next token, if it is the first on its line.

    def peek(self) -> str:
        """The next token's first character, or nothing at the end."""
        while True:
            found = _SIGNIFICANT.search(self._window, self._at)
            end = found.start() if found else len(self._window)
            if (newline := self._window.rfind("\n", self._at, end)) >= 0:
                self._indent = end - newline - 1
            elif self._indent is not None:
                self._indent += end - self._at
            self._advance(end)
            if found or not self._fill():
                return found[0] if found else ""

    def take(self, token: str) -> bool:
        if found := self.peek() == token:
            self._at, self._indent = self._at + 1, None
        return found

    def value(self) -> Any:
        """The next value, or Broken if its bytes are not in the file's encoding."""
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._window, self._at)
                if end < len(self._window) - _MARGIN or self._ended:
                    break
            except json.JSONDecodeError as error:
                cut = error.pos >= len(self._window) - _MARGIN or error.msg.startswith("Unterminated")
                if not cut or self._ended:
                    line = self.line + self._window.count("\n", self._at, error.pos)
                    raise _MalformedError(line, error.msg.removesuffix(" at").removesuffix(" starting")) from None
            except (RecursionError, ValueError):
                raise _MalformedError(self.line, "it is nested too deeply, or has too long a number") from None
            self._fill()
        readable = decodable(self._window[self._at : end])
        self._advance(end)
        self._indent = None
        return value if readable else Broken(WRONG_ENCODING)

    def elements(self) -> Iterator[tuple[Place, Any]]:
        """Those of the array that comes next."""
        self.take("[")
        number = 0
        while not self.take("]"):
            if not self.peek():
                raise _MalformedError(self.line, "the file ends early")
            number += 1
            yield self.item(number)
            self.take(",")

    def item(self, number: int | None) -> tuple[Place, Any]:
        """If it is malformed and opens a line, reading goes on at the next object that is indented as it is."""
        place, indent = Place(self.line, number), self._indent
        try:
            return place, self.value()
        except _MalformedError as error:
            if indent is None or not self._skip_to(re.compile(rf"\n[ \t]{{{indent}}}\{{"), indent + 2):
                raise
            return Place(error.line, number), Broken(f"it is not valid JSON ({error.cause})")

    def keys(self) -> Iterator[str]:
        """Those of the object that comes next. The caller reads each one's value."""
        self.take("{")
        while not self.take("}"):
            if self.peek() != '"':
                raise _MalformedError(self.line, "Expecting a key" if self.peek() else "the file ends early")
            key = self.value()
            if not self.take(":"):
                raise _MalformedError(self.line, "Expecting ':'")
            yield key if isinstance(key, str) else "?"
            self.take(",")

    def _skip_to(self, pattern: re.Pattern[str], length: int) -> bool:
        while not (found := pattern.search(self._window, self._at)):
            self._advance(max(self._at, len(self._window) - length))
            if not self._fill():
                return False
        self._advance(found.start())
        return True

    def _advance(self, to: int) -> None:
        self.line += self._window.count("\n", self._at, to)
        self._at = to

    def _fill(self) -> bool:
        self._window, self._at = self._window[self._at :], 0
        if len(self._window) >= LONGEST:
            message = f"the item at line {self.line} is longer than the limit of {LONGEST:,} characters"
            raise for_reason("LIMIT_EXCEEDED", message)
        more = self._text.read(max(_CHUNK, len(self._window)))  # Doubling keeps the repeated attempts linear.
        self._window += more
        self._ended = not more
        return bool(more)


def outline(file: File) -> Any:
    """The file's first value with each array cut to its first objects, as far as it can be read; or None."""
    shape: dict[str, Any] = {}
    with file.text() as text:
        scanner = _Scanner(text)
        try:
            if scanner.peek() in ("{", "["):
                _outline(scanner, shape, "", 0)
        except _MalformedError:
            pass  # Reading the items names it.
    return shape.get("")


def _outline(scanner: _Scanner, into: Object, key: str, depth: int) -> None:
    if scanner.peek() == "[":
        first = into[key] = []
        for place, value in scanner.elements():
            if isinstance(value, dict) and len(first) < 3:
                first.append(value)
            if not depth and (len(first) == 3 or (place.item or 0) > 100):
                return
    elif scanner.peek() == "{" and depth < WRAPPERS:
        inner = into[key] = {}
        for name in scanner.keys():  # noqa: SIM118
            _outline(scanner, inner if len(inner) < _OUTLINE_KEYS else {}, name, depth + 1)
    else:
        into[key] = scanner.value()


def samples(shape: Any, is_item: Callable[[Object], bool], path: tuple[str, ...] = ()) -> Samples:
    """Where in an outline the items are."""
    if isinstance(shape, list):
        return {path: shape} if any(isinstance(item, dict) and is_item(item) for item in shape) else {}
    if not isinstance(shape, dict) or len(path) == WRAPPERS:
        return {}
    if not path and is_item(shape):
        return {None: [shape]}
    return {at: found for key, value in shape.items() for at, found in samples(value, is_item, (*path, key)).items()}


def items(file: File, paths: Samples) -> Iterator[tuple[Place, Object | Broken]]:
    """The objects at the paths that `samples` gave. A file may hold several values in a row."""
    with file.text() as text:
        scanner = _Scanner(text)
        try:
            while opening := scanner.peek():
                if opening == "[":
                    found = scanner.elements()
                elif opening == "{" and None not in paths and () not in paths:
                    found = _wrapped(scanner, paths, ())
                else:
                    found = iter([scanner.item(None)])
                for place, value in found:
                    yield place, value if isinstance(value, dict | Broken) else Broken("it is not a JSON object")
                scanner.take(",")
        except _MalformedError as error:
            yield Place(error.line), Broken(f"it is not valid JSON ({error.cause}), and nothing after it was read")


def _wrapped(scanner: _Scanner, paths: Samples, path: tuple[str, ...]) -> Iterator[tuple[Place, Any]]:
    if scanner.peek() == "[":
        yield from (item for item in scanner.elements() if path in paths)
    elif scanner.peek() == "{" and len(path) < WRAPPERS:
        for key in scanner.keys():  # noqa: SIM118
            yield from _wrapped(scanner, paths, (*path, key))
    else:
        scanner.value()
