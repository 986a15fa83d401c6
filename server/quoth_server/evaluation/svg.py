"""The parts of an SVG picture that needs no script, style sheet or font file. Sizes are in pixels."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from html import escape

INK, FAINT, RULE, BAND = "#1d2733", "#5d6977", "#dde2e8", "#f3f5f8"
# After Okabe and Ito, so that they stay apart for colour-blind readers.
SERIES = ("#3d8fc4", "#e69f00", "#2bb08c", "#cc79a7", "#d55e00", "#9aa5b1")
_NOT_IN_XML = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def picture(title: str, width: int, height: int, parts: Iterable[str]) -> str:
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        ' role="img" font-family="Inter, Segoe UI, Helvetica, Arial, DejaVu Sans, sans-serif">'
    )
    return "\n".join([head, f"<title>{_safe(title)}</title>", box(0, 0, width, height, "#fff"), *parts, "</svg>\n"])


def legend(x: float, y: float, entries: Sequence[tuple[str, str]]) -> Iterator[str]:
    for name, colour in entries:
        yield box(x, y - 10, 11, 11, colour)
        yield text(x + 16, y, name)
        x += 36 + 7 * len(name)


def whisker(low: float, high: float, y: float) -> str:
    ends = "".join(f"M{x:.1f} {y - 3}v6" for x in (low, high))
    return f'<path d="M{low:.1f} {y}H{high:.1f}{ends}" stroke="{INK}" fill="none"/>'


def box(x: float, y: float, width: float, height: float, fill: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" rx="2" fill="{fill}"/>'


def text(
    x: float, y: float, words: str, *, size: int = 12, fill: str = INK, anchor: str = "start", bold: bool = False
) -> str:
    style = f'font-size="{size}" fill="{fill}" text-anchor="{anchor}" font-weight="{"bold" if bold else "normal"}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{_safe(words)}</text>'


def colour(series: int) -> str:
    return SERIES[series % len(SERIES)]


def fitted(words: str, letters: int) -> str:
    """Cut in the middle, since labels differ at either end. An East Asian character takes the room of two letters."""
    if any(unicodedata.east_asian_width(character) in "WF" for character in words):
        letters //= 2
    return words if len(words) <= letters else f"{words[: letters // 3]}…{words[letters // 3 + 1 - letters :]}"


def _safe(words: str) -> str:
    return escape(_NOT_IN_XML.sub(" ", words))
