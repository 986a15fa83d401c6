"""Compiles patterns that share pieces, and compiles each piece only once.

Written out in full, the rules' patterns have over a million characters, nearly all of them the same few word lists
again and again. `re` needs seconds for that. So each piece is compiled alone, and its code is copied into every pattern
that names it. That works because the jumps in `re`'s code are relative.

`re` has no public way to do this. Its private modules are used only in the versions of Python in which that has been
checked. Any other version compiles the patterns in full, which matches alike and only starts more slowly.
"""

import functools
import importlib
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

_CAN_LINK = sys.implementation.name == "cpython" and sys.version_info < (3, 15)
_REFERENCE = re.compile(r"\{([a-z_]+)\}")
_FIRST_PLACEHOLDER = 0xF0000  # Unicode leaves the characters from here on for private use.

if _CAN_LINK:
    _engine, _parser, _compiler = map(importlib.import_module, ("_sre", "re._parser", "re._compiler"))


class _Piece(NamedTuple):
    """A piece of pattern, parsed and compiled."""

    tree: Any
    code: list[int]


class _PieceInTree:
    """Stands for a piece in a pattern's parse tree.

    To whatever asks for its width or its first letters, it looks like the piece's own tree. When the compiler comes to
    go through its parts, it appends the piece's finished code to the output instead.
    """

    def __init__(self, piece: _Piece, output: list[int]) -> None:
        self.data = piece.tree.data
        self.getwidth = piece.tree.getwidth
        self._code = piece.code
        self._output = output

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> Any:
        return self.data[index]

    def __iter__(self) -> Iterator[Any]:
        self._output.extend(self._code)
        return iter(())


class Linker:
    """Compiles patterns in which `{name}` stands for the pattern that `look_up` returns.

    A name must not stand inside a group that sets flags, such as `(?s:...)`.
    """

    def __init__(self, look_up: Callable[[str], str]) -> None:
        self._look_up = functools.cache(look_up)
        self._get_piece = functools.cache(self._compile_piece)

    def expand(self, source: str) -> str:
        """Return a pattern with each name written out in full."""
        return _REFERENCE.sub(lambda reference: f"(?:{self.expand(self._look_up(reference[1]))})", source)

    def compile(self, source: str) -> re.Pattern[str]:
        """Return a pattern that matches just as the one that is written out in full does."""
        if not _CAN_LINK:
            return re.compile(self.expand(source))

        code: list[int] = []
        tree = self._parse(source, code)
        _compiler._compile_info(code, tree, re.UNICODE.value)
        _compiler._compile(code, tree.data, re.UNICODE.value)
        code.append(_compiler.SUCCESS)

        numbers_by_name = tree.state.groupdict
        names_by_number = {number: name for name, number in numbers_by_name.items()}
        names = tuple(map(names_by_number.get, range(tree.state.groups)))
        pattern: re.Pattern[str] = _engine.compile(
            source, re.UNICODE.value, code, len(names) - 1, numbers_by_name, names
        )
        return pattern

    def _compile_piece(self, name: str) -> _Piece:
        code: list[int] = []
        tree = self._parse(self._look_up(name), code)
        _compiler._compile(code, tree.data, re.UNICODE.value)
        return _Piece(tree, code)

    def _parse(self, source: str, output: list[int]) -> Any:
        """Return the parse tree of a pattern, with pieces in it that append their code to `output`."""
        pieces: list[_PieceInTree] = []

        def to_placeholder(reference: re.Match[str]) -> str:
            name = reference[1]
            piece = self._get_piece(name)
            if piece.tree.state.groups > 1:  # It captures, and the numbers of its groups differ between patterns.
                return f"(?:{_REFERENCE.sub(to_placeholder, self._look_up(name))})"
            pieces.append(_PieceInTree(piece, output))
            return f"(?u:{chr(_FIRST_PLACEHOLDER + len(pieces) - 1)})"  # The flag makes the parser keep the group.

        tree = _parser.parse(_REFERENCE.sub(to_placeholder, source))
        if pieces:
            _replace_placeholders(tree, pieces)
        return tree


def _replace_placeholders(node: Any, pieces: list[_PieceInTree]) -> None:
    """Put each piece where its placeholder stands in a parse tree, or in a part of one."""
    if isinstance(node, tuple | list):
        for child in node:
            _replace_placeholders(child, pieces)
    elif isinstance(node, _parser.SubPattern):
        node.width = None  # The parser may have counted a placeholder as one character.
        for index, (operation, argument) in enumerate(node.data):
            if operation is _parser.SUBPATTERN and argument[1] == re.UNICODE.value:
                [(_, character)] = argument[-1].data
                node.data[index] = (operation, (None, 0, 0, pieces[character - _FIRST_PLACEHOLDER]))
            elif operation is not _parser.LITERAL:
                _replace_placeholders(argument, pieces)
