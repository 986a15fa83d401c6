"""The palette and the type scale. Every text colour has a contrast of at least 4.5 on every surface."""

from typing import NamedTuple

Colour = tuple[float, float, float, float]


def _rgb(code: int) -> Colour:
    return (code >> 16) / 255, (code >> 8 & 255) / 255, (code & 255) / 255, 1


def blend(colour: Colour, under: Colour, share: float) -> Colour:
    red, green, blue, _ = (over * share + base * (1 - share) for over, base in zip(colour, under, strict=True))
    return red, green, blue, 1


BACKGROUND = _rgb(0x121419)
SURFACE = _rgb(0x1C1F27)
RAISED = _rgb(0x2A2E3A)
TEXT = _rgb(0xECEDF1)
MUTED = _rgb(0x9CA3B2)
ACCENT = _rgb(0xF2B65A)
GOOD = _rgb(0x7FD1A4)
BAD = _rgb(0xFF9088)
TONES = {"good": GOOD, "neutral": MUTED, "warning": ACCENT, "bad": BAD}
VOICES = tuple(map(_rgb, (0x8AB8FF, 0xF0A0C8, 0x7FD8CE, 0xC3A6FF, 0xC5DB7A, 0xFFAB85, 0x8ED3F5)))


class Style(NamedTuple):
    size: int
    """In sp, so that it follows the system's font size."""
    bold: bool = False


DISPLAY = Style(28, bold=True)
TITLE = Style(19, bold=True)
BODY = Style(16)
LABEL = Style(14, bold=True)
NOTE = Style(14)
CAPTION = Style(12)

# In dp.
MARGIN = 16
TOUCH = 48
WIDEST = 640
