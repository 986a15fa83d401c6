"""The app's colours, text styles and sizes. Every text colour has a contrast of at least 4.5 on every surface."""

from typing import NamedTuple

Colour = tuple[float, float, float, float]
"""Red, green, blue and alpha, each from 0 to 1."""


def _from_hex(code: int) -> Colour:
    red, green, blue = code.to_bytes(3)
    return red / 255, green / 255, blue / 255, 1


def blend(colour: Colour, background: Colour, opacity: float) -> Colour:
    """Return the solid colour that results from painting one colour over another at this opacity."""
    channels = zip(colour, background, strict=True)
    red, green, blue, _ = (over * opacity + under * (1 - opacity) for over, under in channels)
    return red, green, blue, 1


# Surfaces, from the back to the front.
BACKGROUND = _from_hex(0x121419)
SURFACE = _from_hex(0x1C1F27)
RAISED = _from_hex(0x2A2E3A)

# Text and icons.
TEXT = _from_hex(0xECEDF1)
MUTED = _from_hex(0x9CA3B2)
ACCENT = _from_hex(0xF2B65A)
GOOD = _from_hex(0x7FD1A4)
BAD = _from_hex(0xFF9088)
TONE_COLOURS = {"good": GOOD, "neutral": MUTED, "warning": ACCENT, "bad": BAD}
SPEAKER_COLOURS = tuple(map(_from_hex, (0x8AB8FF, 0xF0A0C8, 0x7FD8CE, 0xC3A6FF, 0xC5DB7A, 0xFFAB85, 0x8ED3F5)))


class TextStyle(NamedTuple):
    """A font size and weight."""

    size: int
    """In sp, so that it follows the system's font size."""
    bold: bool = False


DISPLAY = TextStyle(28, bold=True)
TITLE = TextStyle(19, bold=True)
BODY = TextStyle(16)
LABEL = TextStyle(14, bold=True)
NOTE = TextStyle(14)
CAPTION = TextStyle(12)

# Lengths, in dp.
MARGIN = 16  # At the sides of a screen.
TOUCH_TARGET = 48  # The height of a button.
MAX_WIDTH = 640  # Of a screen or a sheet, in a wide window.
