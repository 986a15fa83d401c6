"""Text, and the boxes that arrange widgets. Lengths are in dp, and each box is as tall as its contents."""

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

# The values of a ScrollView's `scroll_y` at its two ends.
_SCROLL_TOP = 1
_SCROLL_BOTTOM = 0


class Text(Label):
    """Text that fills the available width. It wraps, or with `one_line` is cut short. It is never read as markup."""

    def __init__(
        self,
        text: str = "",
        style: theme.TextStyle = theme.BODY,
        colour: theme.Colour = theme.TEXT,
        *,
        centred: bool = False,
        one_line: bool = False,
    ) -> None:
        super().__init__(text=text, font_size=sp(style.size), bold=style.bold, color=colour, size_hint_y=None, height=0)
        if centred:
            self.halign = "center"
        elif starts_right_to_left(text) and not one_line:
            self.halign = "right"
        else:
            self.halign = "left"
        self.pos_hint = {"center_y": 0.5}

        self.shorten = one_line
        self.shorten_from = "right"
        self.line_height = 1 if one_line else 1.15
        self.text_size = (self.width, None)
        self.bind(width=self._fit_to_text, texture_size=self._fit_to_text)

    def _fit_to_text(self, *_: object) -> None:
        """Wrap the text at the widget's width, and make the widget as tall as the result."""
        self.text_size = (self.width, None)
        self.height = self.texture_size[1]


class InlineText(Label):
    """A short text that never wraps, and is only as wide as it needs to be."""

    def __init__(self, text: str, style: theme.TextStyle, colour: theme.Colour) -> None:
        super().__init__(text=text, font_size=sp(style.size), bold=style.bold, color=colour, size_hint=(None, None))
        self.size = (0, 0)
        self.pos_hint = {"center_x": 0.5, "center_y": 0.5}
        self.bind(texture_size=self.setter("size"))


class Box(BoxLayout):
    """The base of `Row` and `Column`: a layout with padding, gaps and an optional rounded background."""

    def __init__(
        self,
        *children: Widget,
        gap: float = 0,
        pad: Sequence[float] = (0,),
        fill: theme.Colour | None = None,
        radius: float = 16,
        **options: Any,
    ) -> None:
        """Arrange the children. `pad` is (all sides,), (horizontal, vertical) or (left, top, right, bottom)."""
        super().__init__(spacing=dp(gap), padding=[dp(side) for side in pad], size_hint_y=None, height=0, **options)
        self.pos_hint = {"center_y": 0.5}
        self.bind(minimum_height=self.setter("height"))
        if fill:
            with self.canvas.before:
                self.fill = Color(*fill)
                self._background = SmoothRoundedRectangle(radius=[dp(radius)], segments=16)
            self.bind(pos=self._move_background, size=self._move_background)
        self.set_children(*children)

    def set_children(self, *children: Widget) -> None:
        """Replace the box's contents."""
        self.clear_widgets()
        for child in children:
            self.add_widget(child)

    def shrink_to_fit(self) -> None:
        """Make the box only as wide as its contents, instead of filling its parent."""
        self.size_hint_x = None
        self.bind(minimum_width=self.setter("width"))

    def _move_background(self, *_: object) -> None:
        self._background.pos = self.pos
        self._background.size = self.size


class Row(Box):
    """A box whose children are side by side."""


class Column(Box):
    """A box whose children are one above another."""

    def __init__(self, *children: Widget, **options: Any) -> None:
        super().__init__(*children, orientation="vertical", **options)


class ItemList(Column):
    """A column with a widget for each item in a list. An item that is shown again keeps its widget."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._shown: list[tuple[object, Widget]] = []

    def show(self, items: Sequence[_Item], build_widget: Callable[[_Item], Widget]) -> None:
        """Show these items, building a widget only for one that is not equal to an item already shown."""
        if [item for item, _ in self._shown] == list(items):
            return

        reusable = self._shown
        self._shown = []
        for item in items:
            reusable_items = [old_item for old_item, _ in reusable]
            if item in reusable_items:
                self._shown.append(reusable.pop(reusable_items.index(item)))
            else:
                self._shown.append((item, build_widget(item)))
        self.set_children(*(widget for _, widget in self._shown))


class Scroller(ScrollView):
    """A vertical scroll view that keeps the reader's place when its content grows or shrinks."""

    scroll_y: float

    def __init__(self, content: Box, *, stick_to_end: bool = False) -> None:
        """Wrap the content. With `stick_to_end`, the view follows its end unless the user has scrolled away."""
        super().__init__(do_scroll_x=False, effect_cls=ScrollEffect, always_overscroll=False, bar_width=dp(3))
        self.bar_color = theme.MUTED
        self.bar_inactive_color = theme.RAISED
        self.scroll_wheel_distance = dp(60)

        self._content = content
        self._stick_to_end = stick_to_end
        self._hidden_height = 0.0  # How much taller the content is than the view.
        self.add_widget(content)
        content.bind(height=self._keep_place)
        self.bind(height=self._keep_place)

    def scroll_to_top(self) -> None:
        """Jump to the start of the content."""
        self.scroll_y = _SCROLL_TOP

    def _keep_place(self, *_: object) -> None:
        """Keep the same distance from the top. Kivy would keep the same fraction, which moves what is being read."""
        distance_from_top = (_SCROLL_TOP - self.scroll_y) * self._hidden_height
        was_at_end = self._hidden_height - distance_from_top < dp(theme.TOUCH_TARGET)
        self._hidden_height = max(0, self._content.height - self.height)

        if not self._hidden_height:
            self.scroll_y = _SCROLL_TOP
        elif self._stick_to_end and was_at_end:
            self.scroll_y = _SCROLL_BOTTOM
        else:
            self.scroll_y = max(_SCROLL_BOTTOM, _SCROLL_TOP - distance_from_top / self._hidden_height)
        self._update_effect_y_bounds()


def spacer(height: float) -> Widget:
    """Return an empty widget of this height, which takes a share of any spare width."""
    return Widget(size_hint_y=None, height=dp(height))
