"""Reads the lists of names: the large generated tables in `data/`, and the short written lists in `names.toml`."""

import functools
import gzip
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

DATA_FOLDER = Path(__file__).with_name("data")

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

    The table's sorted lines are searched by halving. As a dictionary they would take ten times the memory.
    """
    lines = _read_table(table)
    prefix = f"{key}\t".encode()
    low, high = 0, len(lines)
    while low < high:
        start = lines.rfind(b"\n", 0, (low + high) // 2) + 1
        end = lines.index(b"\n", start) + 1
        if lines[start:end] < prefix:
            low = end
        else:
            high = start

    rows = []
    while lines.startswith(prefix, low):
        end = lines.index(b"\n", low)
        rows.append(lines[low + len(prefix) : end].decode().split("\t"))
        low = end + 1
    return rows


@functools.cache
def _read_table(table: str) -> bytes:
    return gzip.decompress((DATA_FOLDER / f"{table}.tsv.gz").read_bytes())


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
