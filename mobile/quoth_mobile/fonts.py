"""Finds an installed font for each character, and splits text into runs that one font can draw.

Kivy's text renderer has no font fallback of its own. `ui.font_fallback` uses this module to give it one.
"""

import bisect
import fnmatch
import functools
import os
import struct
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

_FONT_FOLDERS = (
    "/system/fonts",
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "/System/Library/Fonts",
    "C:/Windows/Fonts",
)
# Colour emoji are bitmaps of one size, and a last-resort font claims to have every character.
_UNUSABLE_FONT_WORDS = ("color", "lastresort")
_STYLE_WORDS = ("bold", "italic", "oblique", "mono", "thin", "light")

# A character's script is taken to be the first word of its Unicode name. These scripts have letters that change shape
# or place, so the renderer must be given their ISO 15924 code.
_SHAPED_SCRIPT_CODES = {
    "ARABIC": "Arab",
    "BENGALI": "Beng",
    "DEVANAGARI": "Deva",
    "GUJARATI": "Gujr",
    "GURMUKHI": "Guru",
    "HEBREW": "Hebr",
    "KANNADA": "Knda",
    "KHMER": "Khmr",
    "LAO": "Laoo",
    "MALAYALAM": "Mlym",
    "MYANMAR": "Mymr",
    "SINHALA": "Sinh",
    "TAMIL": "Taml",
    "TELUGU": "Telu",
    "THAI": "Thai",
    "TIBETAN": "Tibt",
}
_CJK_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH")

# The two formats of OpenType character map that are read: one for the basic plane, and one for all of Unicode.
_BASIC_PLANE_FORMAT = 4
_ALL_PLANES_FORMAT = 12


class TextRun(NamedTuple):
    """A stretch of text with one font, one script and one direction."""

    text: str
    font: str
    """The path of the font's file."""
    script: str
    """The ISO 15924 code. It is "Latn" for every script that needs no shaping."""
    right_to_left: bool


def split_into_runs(text: str, font: str) -> list[TextRun]:
    """Return one line's runs from left to right. `font` is the file to use wherever it has the character."""
    runs: list[TextRun] = []
    for character in text:
        character_run = _run_for_character(character, font)
        if runs and _continues_run(runs[-1], character_run):
            runs[-1] = runs[-1]._replace(text=runs[-1].text + character)
        else:
            runs.append(character_run)
    return _order_from_left(runs, line_is_right_to_left=starts_right_to_left(text))


def starts_right_to_left(text: str) -> bool:
    """Return whether the first character that has a direction of its own is written from right to left."""
    for character in text:
        direction = unicodedata.bidirectional(character)
        if direction in ("L", "R", "AL"):
            return direction != "L"
    return False


def has_character(font: str, character: str) -> bool:
    """Return whether a font file can draw a character. A file that cannot be read has none."""
    # The bounds alternate between starts and ends, so a character inside a range has an odd number before it.
    return bisect.bisect_right(_read_range_bounds(font), ord(character)) % 2 == 1


def _continues_run(run: TextRun, character_run: TextRun) -> bool:
    """Return whether a run of one character can be added to the run before it."""
    if (
        character_run.font == run.font
        and character_run.script == run.script
        and character_run.right_to_left == run.right_to_left
    ):
        return True
    return _is_neutral(character_run.text) and has_character(run.font, character_run.text)


def _order_from_left(runs: list[TextRun], *, line_is_right_to_left: bool) -> list[TextRun]:
    """Put runs from reading order into the order in which they are drawn.

    This is enough for a phrase or a number within a line of the other direction. It is not Unicode's whole algorithm.
    """
    ordered = []
    for run in runs:
        if run.right_to_left == line_is_right_to_left:
            ordered.append(run)
        else:
            ordered += _split_off_trailing_space(run)
    if line_is_right_to_left:
        ordered.reverse()
    return ordered


def _split_off_trailing_space(run: TextRun) -> list[TextRun]:
    """Make a run's trailing space a run of its own, so that it follows the line's direction and not the run's."""
    words = run.text.rstrip()
    space = run.text[len(words) :]
    return [run._replace(text=text) for text in (words, space) if text]


def _is_neutral(character: str) -> bool:
    """Return whether a character is a separator, punctuation, a combining mark or a formatting control."""
    category = unicodedata.category(character)
    return category[0] in "ZPM" or category == "Cf"


@functools.lru_cache(8192)
def _run_for_character(character: str, preferred_font: str) -> TextRun:
    """Return a run of one character, in the preferred font unless only another has the character."""
    script_name = unicodedata.name(character, "?").split()[0]
    font = preferred_font
    if character.isprintable() and not has_character(preferred_font, character):
        fallbacks = (candidate for candidate in _rank_fonts(script_name) if has_character(candidate, character))
        font = next(fallbacks, preferred_font)
    return TextRun(character, font, _SHAPED_SCRIPT_CODES.get(script_name, "Latn"), starts_right_to_left(character))


@functools.cache
def _rank_fonts(script_name: str) -> list[str]:
    """Return the installed fonts, with the best guesses for this script first, going by their file names.

    Each font must be opened to know what it has, so a good guess saves time. A plain sans-serif font is preferred,
    because it matches the rest of the text.
    """
    name_hint = "cjk" if script_name in _CJK_SCRIPTS else script_name.lower()

    def rank(path: Path) -> tuple[bool, bool, bool, int]:
        name = path.stem.lower()
        is_styled = any(word in name for word in _STYLE_WORDS)
        return is_styled, name_hint not in name, "sans" not in name, len(name)

    return [str(path) for path in sorted(_find_installed_fonts(), key=rank)]


@functools.cache
def _find_installed_fonts() -> list[Path]:
    fonts = []
    for top_folder in _FONT_FOLDERS:
        # Unlike pathlib, these never raise for a user without a home or a folder that may not be read, as on Android.
        for folder, _, names in os.walk(os.path.expanduser(top_folder)):  # noqa: PTH111
            for name in fnmatch.filter(names, "*.[ot]t[fc]"):
                if not any(word in name.lower() for word in _UNUSABLE_FONT_WORDS):
                    fonts.append(Path(folder, name))
    return fonts


@functools.cache
def _read_range_bounds(font: str) -> list[int]:
    """Return the start and the exclusive end of each range of code points that a font has, in one flat list."""
    try:
        with Path(font).open("rb") as file:
            ranges = sorted(_read_character_ranges(file))
    except (OSError, struct.error, KeyError):
        return []

    bounds = []
    for first, last in ranges:
        bounds += [first, last + 1]
    return bounds


def _read_character_ranges(file: BinaryIO) -> Iterator[tuple[int, int]]:
    """Return the first and last code point of each range in an OpenType font's character map."""
    offset_by_format = _find_character_maps(file)

    if _ALL_PLANES_FORMAT in offset_by_format:
        offset = offset_by_format[_ALL_PLANES_FORMAT]
        (range_count,) = _unpack(file, offset + 12, "I")
        values = _unpack(file, offset + 16, f"{3 * range_count}I")  # For each range: first, last, first glyph.
        return zip(values[::3], values[1::3], strict=True)

    offset = offset_by_format[_BASIC_PLANE_FORMAT]
    (doubled_count,) = _unpack(file, offset + 6, "H")
    range_count = doubled_count // 2
    lasts = _unpack(file, offset + 14, f"{range_count}H")
    firsts = _unpack(file, offset + 16 + 2 * range_count, f"{range_count}H")
    return zip(firsts, lasts, strict=True)


def _find_character_maps(file: BinaryIO) -> dict[int, int]:
    """Return where each of a font's character maps begins, by format. Of a collection, only the first font is read."""
    font_offset = 0
    if file.read(4) == b"ttcf":
        (font_offset,) = _unpack(file, 12, "I")

    (table_count,) = _unpack(file, font_offset + 4, "H")
    offset_by_tag = {}
    for index in range(table_count):
        tag, table_offset = _unpack(file, font_offset + 12 + 16 * index, "I4xI")
        offset_by_tag[tag] = table_offset
    cmap_offset = offset_by_tag[int.from_bytes(b"cmap")]

    (map_count,) = _unpack(file, cmap_offset + 2, "H")
    offset_by_format = {}
    for index in range(map_count):
        (map_offset,) = _unpack(file, cmap_offset + 4 + 8 * index, "4xI")
        (map_format,) = _unpack(file, cmap_offset + map_offset, "H")
        offset_by_format[map_format] = cmap_offset + map_offset
    return offset_by_format


def _unpack(file: BinaryIO, offset: int, layout: str) -> tuple[int, ...]:
    """Read big-endian integers at an offset. `layout` is a format for the struct module."""
    file.seek(offset)
    return struct.unpack(f">{layout}", file.read(struct.calcsize(f">{layout}")))
