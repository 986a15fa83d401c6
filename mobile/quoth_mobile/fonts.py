"""Splitting text into runs that one font can draw. Kivy's text renderer has no fallback of its own."""

import bisect
import fnmatch
import functools
import os
import struct
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

_FOLDERS = (
    "/system/fonts",
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "/System/Library/Fonts",
    "C:/Windows/Fonts",
)
# Scripts whose letters change shape or place, by the first word of their characters' names.
_SHAPED = {
    "ARABIC": "Arab", "BENGALI": "Beng", "DEVANAGARI": "Deva", "GUJARATI": "Gujr", "GURMUKHI": "Guru",
    "HEBREW": "Hebr", "KANNADA": "Knda", "KHMER": "Khmr", "LAO": "Laoo", "MALAYALAM": "Mlym", "MYANMAR": "Mymr",
    "SINHALA": "Sinh", "TAMIL": "Taml", "TELUGU": "Telu", "THAI": "Thai", "TIBETAN": "Tibt",
}  # fmt: skip
_HAN_FONT_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH")
_BASIC_PLANE, _ALL_PLANES = 4, 12  # Formats of a character map.


class Run(NamedTuple):
    text: str
    font: str
    script: str
    """Its ISO 15924 code."""
    right_to_left: bool


def runs(text: str, font: str) -> list[Run]:
    """One line's runs from left to right. `font` is the file to use wherever it has the character."""
    found: list[Run] = []
    for character in text:
        run = _run(character, font)
        last = found[-1] if found else None
        joins = last and (run[1:] == last[1:] or (_is_neutral(character) and covers(last.font, character)))
        if last and joins:
            found[-1] = last._replace(text=last.text + character)
        else:
            found.append(run)
    # Enough for a phrase or a number within a line of the other direction, though not Unicode's whole algorithm.
    backwards = starts_right_to_left(text)
    found = [part for run in found for part in ([run] if run.right_to_left == backwards else _space_apart(run))]
    return found[::-1] if backwards else found


def starts_right_to_left(text: str) -> bool:
    directions = map(unicodedata.bidirectional, text)
    return next((direction for direction in directions if direction in ("L", "R", "AL")), "L") != "L"


def covers(font: str, character: str) -> bool:
    return bisect.bisect_right(_bounds(font), ord(character)) % 2 == 1


def _space_apart(run: Run) -> list[Run]:
    """The space after a run of the other direction follows the line's direction."""
    words = run.text.rstrip()
    return [run._replace(text=text) for text in (words, run.text[len(words) :]) if text]


def _is_neutral(character: str) -> bool:
    return unicodedata.category(character)[0] in "ZPM" or unicodedata.category(character) == "Cf"


@functools.lru_cache(8192)
def _run(character: str, font: str) -> Run:
    word = unicodedata.name(character, "?").split()[0]
    if character.isprintable() and not covers(font, character):
        font = next((other for other in _candidates(word) if covers(other, character)), font)
    return Run(character, font, _SHAPED.get(word, "Latn"), starts_right_to_left(character))


@functools.cache
def _candidates(script: str) -> list[str]:
    """Likeliest first, since each must be opened to know. A plain sans-serif matches the rest of the text."""
    hint = "cjk" if script in _HAN_FONT_SCRIPTS else script.lower()

    def rank(path: Path) -> tuple[bool, bool, bool, int]:
        name = path.stem.lower()
        styled = any(style in name for style in ("bold", "italic", "oblique", "mono", "thin", "light"))
        return styled, hint not in name, "sans" not in name, len(name)

    return [str(path) for path in sorted(_installed(), key=rank)]


@functools.cache
def _installed() -> list[Path]:
    # Unlike pathlib, these never raise for a user without a home or a folder that may not be read, as on Android.
    folders = (found for top in _FOLDERS for found in os.walk(os.path.expanduser(top)))  # noqa: PTH111
    files = (Path(folder, name) for folder, _, names in folders for name in fnmatch.filter(names, "*.[ot]t[fc]"))
    # Colour emoji are bitmaps of one size, and a last-resort font claims every character.
    return [path for path in files if not any(word in path.name.lower() for word in ("color", "lastresort"))]


@functools.cache
def _bounds(font: str) -> list[int]:
    """Where the ranges of a font's characters begin and end, in turn."""
    try:
        with Path(font).open("rb") as file:
            return [bound for first, last in sorted(_ranges(file)) for bound in (first, last + 1)]
    except (OSError, struct.error, KeyError):
        return []


def _ranges(file: BinaryIO) -> Iterator[tuple[int, int]]:
    def read(offset: int, layout: str) -> tuple[int, ...]:
        file.seek(offset)
        return struct.unpack(f">{layout}", file.read(struct.calcsize(f">{layout}")))

    face = read(12, "I")[0] if file.read(4) == b"ttcf" else 0
    tables = [read(face + 12 + 16 * n, "I4xI") for n in range(read(face + 4, "H")[0])]
    cmap = {table[0]: table[1] for table in tables}[int.from_bytes(b"cmap")]
    offsets = [cmap + read(cmap + 4 + 8 * n, "4xI")[0] for n in range(read(cmap + 2, "H")[0])]
    maps = {read(offset, "H")[0]: offset for offset in offsets}
    if _ALL_PLANES in maps:
        start = maps[_ALL_PLANES]
        groups = read(start + 16, f"{3 * read(start + 12, 'I')[0]}I")
        return zip(groups[::3], groups[1::3], strict=True)
    start = maps[_BASIC_PLANE]
    count = read(start + 6, "H")[0] // 2
    return zip(read(start + 16 + 2 * count, f"{count}H"), read(start + 14, f"{count}H"), strict=True)
