"""Text, and the boxes that arrange it. Lengths are in dp, and each box is as tall as what it holds."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from kivy.effects.scroll import ScrollEffect
from kivy.graphics import Color, SmoothRoundedRectangle
from kivy.metrics import dp, sp
from kivy.uix.boxlayout import BoxLayout
from kivy.uix.label import Label
from kivy.uix.scrollview import ScrollView
from kivy.uix.widget import Widget

from quoth_mobile.fonts import starts_right_to_left
from quoth_mobile.ui import theme

_Item = TypeVar("_Item")


class Text(Label):
    """It wraps, or with `one_line` is cut short. It is never markup."""

    def __init__(
        self,
        text: str = "",
        style: theme.Style = theme.BODY,
        colour: theme.Colour = theme.TEXT,
        *,
        centred: bool = False,
        one_line: bool = False,
    ) -> None:
        side = "right" if starts_right_to_left(text) and not one_line else "left"
        super().__init__(text=text, font_size=sp(style.size), bold=style.bold, color=colour, size_hint_y=None, height=0)
        self.halign, self.pos_hint = "center" if centred else side, {"center_y": 0.5}
        self.shorten, self.shorten_from, self.line_height = one_line, "right", 1 if one_line else 1.15
        self.text_size = self.width, None
        self.bind(width=self._fit, texture_size=self._fit)

    def _fit(self, *_: object) -> None:
        self.text_size, self.height = (self.width, None), self.texture_size[1]


class Word(Label):
    """As wide as its text."""

    def __init__(self, text: str, style: theme.Style, colour: theme.Colour) -> None:
        super().__init__(text=text, font_size=sp(style.size), bold=style.bold, color=colour, size_hint=(None, None))
        self.size, self.pos_hint = (0, 0), {"center_x": 0.5, "center_y": 0.5}
        self.bind(texture_size=self.setter("size"))


class Box(BoxLayout):
    def __init__(
        self,
        *children: Widget,
        gap: float = 0,
        pad: Sequence[float] = (0,),
        fill: theme.Colour | None = None,
        radius: float = 16,
        **options: Any,
    ) -> None:
        """`pad` is one length, horizontal and vertical, or left, top, right and bottom."""
        super().__init__(spacing=dp(gap), padding=[dp(side) for side in pad], size_hint_y=None, height=0, **options)
        self.pos_hint = {"center_y": 0.5}
        self.bind(minimum_height=self.setter("height"))
        if fill:
            with self.canvas.before:
                self.fill = Color(*fill)
                self._shape = SmoothRoundedRectangle(radius=[dp(radius)], segments=16)
            self.bind(pos=self._follow, size=self._follow)
        self.hold(*children)

    def hold(self, *children: Widget) -> None:
        """In place of what it held."""
        self.clear_widgets()
        for child in children:
            self.add_widget(child)

    def _follow(self, *_: object) -> None:
        self._shape.pos, self._shape.size = self.pos, self.size


class Row(Box):
    def hug(self) -> None:
        """Be only as wide as what it holds."""
        self.size_hint_x = None
        self.bind(minimum_width=self.setter("width"))


class Column(Box):
    def __init__(self, *children: Widget, **options: Any) -> None:
        super().__init__(*children, orientation="vertical", **options)


class Listing(Column):
    """Builds widgets only for items that it did not show last time."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._shown: list[tuple[object, Widget]] = []

    def show(self, items: Sequence[_Item], build: Callable[[_Item], Widget]) -> None:
        if [item for item, _ in self._shown] == list(items):
            return
        spare, self._shown = self._shown, []
        for item in items:
            found = next((index for index, (old, _) in enumerate(spare) if old == item), None)
            self._shown.append((item, build(item)) if found is None else spare.pop(found))
        self.hold(*(widget for _, widget in self._shown))


class Scroller(ScrollView):
    scroll_y: float

    def __init__(self, content: Box, *, follow: bool = False) -> None:
        """With `follow` it stays at the end as that grows, unless the user has scrolled away."""
        super().__init__(do_scroll_x=False, effect_cls=ScrollEffect, always_overscroll=False, bar_width=dp(3))
        self.bar_color, self.bar_inactive_color, self.scroll_wheel_distance = theme.MUTED, theme.RAISED, dp(60)
        self._content, self._follow, self._hidden = content, follow, 0.0
        self.add_widget(content)
        content.bind(height=self._keep_place)
        self.bind(height=self._keep_place)

    def _keep_place(self, *_: object) -> None:
        """Kivy keeps the place as a share of the length, which would move what the user is reading."""
        above, hidden = (1 - self.scroll_y) * self._hidden, max(0, self._content.height - self.height)
        at_end = self._hidden - above < dp(theme.TOUCH)
        self._hidden = hidden
        self.scroll_y = 1 if not hidden else 0 if self._follow and at_end else max(0, 1 - above / hidden)
        self._update_effect_y_bounds()


def space(height: float) -> Widget:
    return Widget(size_hint_y=None, height=dp(height))
