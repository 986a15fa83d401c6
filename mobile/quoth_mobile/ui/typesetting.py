"""Has every label and field draw each script in a font that has it."""

import contextlib
from collections.abc import Iterator
from typing import Any

import kivy.uix.label
import kivy.uix.textinput
from kivy.core.text import Label
from kivy.core.text.text_sdl2 import _SurfaceContainer

from quoth_mobile import fonts


class _Typesetter(Label):
    options: dict[str, Any]

    def get_extents(self, text: str) -> tuple[int, int]:
        width, height = super().get_extents(text)
        if text.isascii():
            return width, height
        width = 0
        for run in fonts.runs(text, self.options["font_name_r"]):
            with self._set_for(run):
                width += super().get_extents(run.text)[0]
        return width, height

    def _render_text(self, text: str, x: int, y: int) -> None:
        if text.isascii():
            super()._render_text(text, x, y)
            return
        baseline = y + self.get_ascent()
        for run in fonts.runs(text, self.options["font_name_r"]):
            with self._set_for(run):
                super()._render_text(run.text, x, baseline - self.get_ascent())
                x += super().get_extents(run.text)[0]

    @contextlib.contextmanager
    def _set_for(self, run: fonts.Run) -> Iterator[None]:
        usual = self.options
        direction = "rtl" if run.right_to_left else "ltr"
        self.options = usual | {"font_name_r": run.font, "font_script_name": run.script, "font_direction": direction}
        try:
            # Kivy tells a font its script only when it draws. Measured before that, joined letters come out too wide.
            _SurfaceContainer(1, 1).render(self, " ", 0, 0)
            yield
        finally:
            self.options = usual


def install() -> None:
    """Kivy's widgets have no setting for their renderer, only these names."""
    kivy.uix.label.CoreLabel = kivy.uix.textinput.Label = _Typesetter
