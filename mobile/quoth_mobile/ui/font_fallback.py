"""Makes Kivy's labels and text fields draw each script in an installed font that has it."""

import contextlib
from collections.abc import Iterator
from typing import Any

import kivy.uix.label
import kivy.uix.textinput
from kivy.core.text import Label
from kivy.core.text.text_sdl2 import _SurfaceContainer

from quoth_mobile.fonts import TextRun, split_into_runs


def install() -> None:
    """Replace the text renderer. Kivy's widgets have no setting for that, so this patches the names that they use."""
    kivy.uix.label.CoreLabel = _FallbackRenderer
    kivy.uix.textinput.Label = _FallbackRenderer


class _FallbackRenderer(Label):
    """Kivy's text renderer, extended to measure and draw a line one run at a time, each in its own font."""

    options: dict[str, Any]

    def get_extents(self, text: str) -> tuple[int, int]:
        """Return the width of a line's runs together, and the height of the line in the usual font."""
        width, height = super().get_extents(text)
        if text.isascii():
            return width, height

        total_width = 0
        for run in split_into_runs(text, self.options["font_name_r"]):
            with self._using_font_of(run):
                run_width, _ = super().get_extents(run.text)
            total_width += run_width
        return total_width, height

    def _render_text(self, text: str, x: int, y: int) -> None:
        """Draw a line's runs side by side, on the usual font's baseline."""
        if text.isascii():
            super()._render_text(text, x, y)
            return

        baseline = y + self.get_ascent()
        for run in split_into_runs(text, self.options["font_name_r"]):
            with self._using_font_of(run):
                super()._render_text(run.text, x, baseline - self.get_ascent())
                run_width, _ = super().get_extents(run.text)
            x += run_width

    @contextlib.contextmanager
    def _using_font_of(self, run: TextRun) -> Iterator[None]:
        """Switch to a run's font, script and direction for the length of the block."""
        usual_options = self.options
        self.options = usual_options | {
            "font_name_r": run.font,
            "font_script_name": run.script,
            "font_direction": "rtl" if run.right_to_left else "ltr",
        }
        try:
            # Kivy tells a font its script only when it draws. Measured before that, joined letters come out too wide.
            _SurfaceContainer(1, 1).render(self, " ", 0, 0)
            yield
        finally:
            self.options = usual_options
