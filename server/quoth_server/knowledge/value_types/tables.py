"""Reads the lists of names: the large generated tables in `data/`, and the short written lists in `names.toml`."""

import bisect
import functools
import gzip
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

DATA_FOLDER = Path(__file__).with_name("data")

_BLOCK_BYTES = 1024

_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "ı": "i"})
_SILENT_MARKS = re.compile(r"[.'‘’ʻʼ`\u0300-\u036f]")
_WORD = re.compile(r"[\w&+#]+")
_STANDARD_WORDS = {"saint": "st", "sainte": "ste", "mt": "mount", "ft": "fort", "&": "and"}


def name_key(name: str) -> str:
    """Return the form in which a name is listed: without case, accents, punctuation or a leading "the"."""
    plain = name.casefold()
    if not plain.isascii():
        plain = unicodedata.normalize("NFKD", plain).translate(_PLAIN_LETTERS)
    words = _WORD.findall(_SILENT_MARKS.sub("", plain))
    return " ".join(_STANDARD_WORDS.get(word, word) for word in words).removeprefix("the ")


def find_rows(table: str, key: str) -> list[list[str]]:
    """Return the other cells of each row of a generated table whose first cell is `key`.

    The table's sorted lines are searched a block at a time. As a dictionary they would take ten times the memory.
    No answer is cached, since a cache would keep the words of erased records.
    """
    lines = _read_table(table)
    first_lines, offsets = _index_blocks(table)
    prefix = f"{key}\t".encode()
    block = bisect.bisect_left(first_lines, prefix)
    start = lines.find(b"\n" + prefix, offsets[max(0, block - 1)], offsets[block] + len(prefix) + 1) + 1

    rows = []
    while start and lines.startswith(prefix, start):
        end = lines.index(b"\n", start)
        rows.append(lines[start + len(prefix) : end].decode().split("\t"))
        start = end + 1
    return rows


@functools.cache
def _read_table(table: str) -> bytes:
    """Return the lines of a table, with a line break before each as well as after."""
    return b"\n" + gzip.decompress((DATA_FOLDER / f"{table}.tsv.gz").read_bytes())


@functools.cache
def _index_blocks(table: str) -> tuple[list[bytes], list[int]]:
    """Return the first line of each block of a table, and the offsets of the line breaks around the blocks."""
    lines = _read_table(table)
    last = len(lines) - 1
    offsets = [lines.rindex(b"\n", 0, position + 1) for position in range(0, last, _BLOCK_BYTES)]
    return [lines[offset + 1 : lines.index(b"\n", offset + 1)] for offset in offsets], [*offsets, last]


@functools.cache
def get_list(name: str) -> frozenset[str]:
    """Return one of the lists in `names.toml`."""
    return frozenset(split_names(get_section("lists")[name]))


def split_names(names: str) -> list[str]:
    """Return the names in a string of `names.toml`, where "_" stands for a space."""
    return [name.replace("_", " ") for name in names.split()]


def get_section(name: str) -> dict[str, str]:
    """Return one of the sections of `names.toml`."""
    return _read_names()[name]


@functools.cache
def _read_names() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("names.toml").read_text("utf-8"))
