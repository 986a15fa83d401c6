"""A panel that rises over a screen, for a question or a short task."""

from typing import Any

from kivy.graphics import Color, Rectangle
from kivy.metrics import dp
from kivy.uix.anchorlayout import AnchorLayout
from kivy.uix.widget import Widget

from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import Action
from quoth_mobile.ui.layout import Column, Scroller, Text

_TALLEST = 0.85
_INSET = 8
_PAD = 20


class Sheet(AnchorLayout):
    def __init__(self, title: str, *content: Widget, leave: Action) -> None:
        """`leave` is called for a tap outside the panel."""
        super().__init__(anchor_y="bottom", padding=dp(_INSET))
        self.leave = leave
        self.body = Column(*content, gap=12)
        self._whole = Column(Text(title, theme.TITLE), self.body, gap=12, pad=(_PAD, 0))
        self._scroller = Scroller(self._whole)
        self._scroller.size_hint_y = None
        self._panel = Column(self._scroller, fill=theme.SURFACE, radius=24, pad=(0, _PAD))
        self._panel.size_hint_max_x = dp(theme.WIDEST)
        self.add_widget(self._panel)
        with self.canvas.before:
            Color(0, 0, 0, 0.65)
            self._scrim = Rectangle()
        self.bind(size=self._fit)
        self._whole.bind(height=self._fit)

    def on_touch_down(self, touch: Any) -> bool:
        if self._panel.collide_point(*touch.pos):
            super().on_touch_down(touch)
        elif not touch.is_mouse_scrolling:
            self.leave()
        return True

    def _fit(self, *_: object) -> None:
        self._scrim.size = self.size
        self._scroller.height = min(self._whole.height, self.height * _TALLEST - dp(2 * _PAD))
