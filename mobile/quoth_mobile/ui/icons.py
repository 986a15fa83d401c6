"""The app's icons, defined as strokes on a 24 by 24 grid and rendered at the screen's own density."""

import functools
import itertools
import math

import numpy as np
from kivy.graphics.texture import Texture
from kivy.metrics import dp
from kivy.uix.image import Image

from quoth_mobile.ui import theme

_Stroke = list[complex]
"""Points joined by straight lines. Each is written x + yj, with y downwards."""

_GRID_SIZE = 24
_STROKE_WIDTH = 1.8
_LINES_PER_ARC = 24


def _arc(centre: complex, radius: float, start: int = 0, end: int = 360) -> _Stroke:
    """Return a circle, or the part of one between two angles, in degrees clockwise from the right."""
    angles = (math.radians(start + (end - start) * step / _LINES_PER_ARC) for step in range(_LINES_PER_ARC + 1))
    return [centre + radius * complex(math.cos(angle), math.sin(angle)) for angle in angles]


_ICONS: dict[str, list[_Stroke]] = {
    "listen": [[4 + 10j, 4 + 14j], [8 + 7j, 8 + 17j], [12 + 4j, 12 + 20j], [16 + 8j, 16 + 16j], [20 + 11j, 20 + 13j]],
    "microphone": [
        [*_arc(12 + 6j, 3, 180, 360), *_arc(12 + 11j, 3, 0, 180), 9 + 6j],
        _arc(12 + 11j, 6.5, 0, 180),
        [12 + 17.5j, 12 + 21j],
    ],
    "ask": [[*_arc(12 + 11.5j, 8.5, 155, 480), 3.5 + 20.5j, 4.3 + 15.1j], [9 + 10j, 15 + 10j], [9 + 13.5j, 13 + 13.5j]],
    "search": [_arc(10.5 + 10.5j, 6.5), [15.5 + 15.5j, 20 + 20j]],
    "history": [_arc(12 + 12j, 8.5), [12 + 7j, 12 + 12j, 15.5 + 14j]],
    "speakers": [
        _arc(9 + 8j, 3.5),
        _arc(9 + 21j, 6.5, 190, 350),
        _arc(15 + 8j, 3.5, -70, 70),
        _arc(15 + 21j, 6.5, 295, 350),
    ],
    "settings": [
        [4 + 7.5j, 12.5 + 7.5j],
        _arc(15 + 7.5j, 2.5),
        [17.5 + 7.5j, 20 + 7.5j],
        [4 + 16.5j, 6.5 + 16.5j],
        _arc(9 + 16.5j, 2.5),
        [11.5 + 16.5j, 20 + 16.5j],
    ],
    "pause": [[9 + 6j, 9 + 18j], [15 + 6j, 15 + 18j]],
    "stop": [[6.5 + 6.5j, 17.5 + 6.5j, 17.5 + 17.5j, 6.5 + 17.5j, 6.5 + 6.5j]],
    "tick": [[5 + 12.5j, 10 + 17.5j, 19 + 7j]],
    "alert": [_arc(12 + 12j, 8.5), [12 + 7.5j, 12 + 12.5j], [12 + 16j, 12 + 16.2j]],
    "next": [[10 + 7j, 15 + 12j, 10 + 17j]],
    "wait": [_arc(centre + 12j, 0.4) for centre in (6, 12, 18)],
}


class Icon(Image):
    """A square icon in one colour. `name` is a key of `_ICONS`, and `size` is in dp."""

    def __init__(self, name: str, colour: theme.Colour = theme.MUTED, size: int = 24) -> None:
        side = round(dp(size))
        super().__init__(color=colour, size_hint=(None, None), size=(side, side), pos_hint={"center_y": 0.5})
        self.draw(name)

    def draw(self, name: str) -> None:
        """Show the icon with this name."""
        self.texture = _render_icon(name, int(self.width))


@functools.cache
def _render_icon(name: str, side: int) -> Texture:
    """Return a white icon, `side` pixels square, with smooth edges.

    Kivy's own lines are jagged, so each pixel's opacity is computed from its distance to the nearest stroke.
    """
    axis = (np.arange(side) + 0.5) * _GRID_SIZE / side
    pixel_centres = axis[None, :] + 1j * axis[::-1, None]  # A texture's rows go from the bottom up.

    distance = np.full(pixel_centres.shape, np.inf)
    for stroke in _ICONS[name]:
        for start, end in itertools.pairwise(stroke):
            if start == end:
                continue
            # How far along this line, from 0 to 1, its nearest point to each pixel is.
            fraction = ((pixel_centres - start) / (end - start)).real.clip(0, 1)
            distance = np.minimum(distance, np.abs(pixel_centres - start - fraction * (end - start)))

    pixels_inside_edge = (_STROKE_WIDTH / 2 - distance) * side / _GRID_SIZE
    rgba = np.full((side, side, 4), 255, np.uint8)
    rgba[..., 3] = 255 * (pixels_inside_edge + 0.5).clip(0, 1)

    texture = Texture.create(size=(side, side))
    texture.blit_buffer(rgba.tobytes(), colorfmt="rgba")
    return texture
