"""The sheet: a dialog at the bottom of the window, for a question or a short task."""

from typing import Any

from kivy.graphics import Color, Rectangle
from kivy.metrics import dp
from kivy.uix.anchorlayout import AnchorLayout
from kivy.uix.widget import Widget

from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import Action
from quoth_mobile.ui.layout import Column, Scroller, Text

_MAX_HEIGHT_FRACTION = 0.85  # Of the window. A taller sheet scrolls.
_OUTER_MARGIN = 8
_PADDING = 20
_BACKDROP_COLOUR = (0, 0, 0, 0.65)


class Sheet(AnchorLayout):
    """A panel with a title and a body, over a backdrop that dims the screen and blocks taps on it."""

    def __init__(self, title: str, *content: Widget, dismiss_action: Action) -> None:
        super().__init__(anchor_y="bottom", padding=dp(_OUTER_MARGIN))
        self.dismiss_action = dismiss_action
        """What a tap outside the panel, or the back key, does."""
        self.body = Column(*content, gap=12)

        self._title_and_body = Column(Text(title, theme.TITLE), self.body, gap=12, pad=(_PADDING, 0))
        self._scroller = Scroller(self._title_and_body)
        self._scroller.size_hint_y = None
        self._panel = Column(self._scroller, fill=theme.SURFACE, radius=24, pad=(0, _PADDING))
        self._panel.size_hint_max_x = dp(theme.MAX_WIDTH)
        self.add_widget(self._panel)

        with self.canvas.before:
            Color(*_BACKDROP_COLOUR)
            self._backdrop = Rectangle()
        self.bind(size=self._resize)
        self._title_and_body.bind(height=self._resize)

    def on_touch_down(self, touch: Any) -> bool:
        """Pass a touch to the panel, or dismiss the sheet if it is outside. The screen below never gets it."""
        if self._panel.collide_point(*touch.pos):
            super().on_touch_down(touch)
        elif not touch.is_mouse_scrolling:
            self.dismiss_action()
        return True

    def _resize(self, *_: object) -> None:
        self._backdrop.size = self.size
        max_height = self.height * _MAX_HEIGHT_FRACTION - dp(2 * _PADDING)
        self._scroller.height = min(self._title_and_body.height, max_height)
