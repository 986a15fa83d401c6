"""The parts that the screens are made of."""

from collections import deque
from collections.abc import Callable
from typing import Any, Literal

from kivy.clock import Clock
from kivy.graphics import Color, RoundedRectangle
from kivy.metrics import dp, sp
from kivy.uix.behaviors import ButtonBehavior
from kivy.uix.textinput import TextInput
from kivy.uix.widget import Widget

from quoth_mobile.ui import theme
from quoth_mobile.ui.icons import Icon
from quoth_mobile.ui.layout import Column, Row, Text, Word, space

Action = Callable[[], object]

_TAP_SECONDS = 0.15
_BUTTONS = {
    "primary": (theme.ACCENT, theme.BACKGROUND),
    "plain": (theme.RAISED, theme.TEXT),
    "danger": (theme.blend(theme.BAD, theme.SURFACE, 0.16), theme.BAD),
}


class Tappable(ButtonBehavior, Row):
    def __init__(self, action: Action, fill: theme.Colour, **options: Any) -> None:
        super().__init__(fill=fill, **options)
        self._action, self._resting = action, fill

    def on_state(self, _: object, state: str) -> None:
        self.fill.rgba = theme.blend(theme.TEXT, self._resting, 0.1 if state == "down" else 0)

    def on_release(self) -> None:
        self._action()


class Pill(Tappable):
    """A button. Kivy would apply its own styling to any class named Button."""

    def __init__(
        self, label: str, action: Action, kind: Literal["primary", "plain", "danger"] = "plain", icon: str | None = None
    ) -> None:
        fill, ink = _BUTTONS[kind]
        super().__init__(action, fill, radius=theme.TOUCH / 2, pad=(12, 0))
        face = Row(*([Icon(icon, ink, 20)] if icon else []), Word(label, theme.LABEL, ink), gap=8)
        face.hug()
        self.hold(space(theme.TOUCH), face, space(theme.TOUCH))


class Choice(Tappable):
    """A row of a list that leads somewhere."""

    def __init__(
        self, title: str, detail: str, action: Action, *, lead: Widget | None = None, mark: str | None = "next"
    ) -> None:
        super().__init__(action, theme.SURFACE, pad=(16, 14), gap=12)
        words = Column(Text(title, one_line=True), *([Text(detail, theme.NOTE, theme.MUTED)] if detail else []), gap=3)
        self.hold(*([lead] if lead else []), words, *([Icon(mark, size=20)] if mark else []))


class Chip(Tappable):
    def __init__(self, label: str, colour: theme.Colour, action: Action) -> None:
        super().__init__(action, theme.SURFACE, radius=18, pad=(14, 10), gap=8)
        dot = Row(space(8), fill=colour, radius=4, size_hint_x=None, width=dp(8))
        self.hold(dot, Word(label, theme.NOTE, theme.TEXT))
        self.hug()


class Avatar(Row):
    def __init__(self, name: str, colour: theme.Colour) -> None:
        initial = Word(name[:1].upper(), theme.LABEL, colour)
        fill = theme.blend(colour, theme.BACKGROUND, 0.2)
        super().__init__(space(36), initial, space(36), fill=fill, radius=18, size_hint_x=None, width=dp(36))


class Field(Row):
    def __init__(
        self,
        hint: str,
        submit: Action | None = None,
        *,
        text: str = "",
        icon: str | None = None,
        fill: theme.Colour = theme.RAISED,
    ) -> None:
        super().__init__(fill=fill, radius=14, pad=(14, 0), gap=10)
        self.input = TextInput(
            text=text,
            hint_text=hint,
            multiline=False,
            write_tab=False,
            font_size=sp(theme.BODY.size),
            padding=(0, dp(15)),
            size_hint_y=None,
            background_color=(0, 0, 0, 0),
            foreground_color=theme.TEXT,
            hint_text_color=theme.MUTED,
            cursor_color=theme.ACCENT,
            selection_color=(*theme.ACCENT[:3], 0.3),
        )
        self.input.bind(minimum_height=self.input.setter("height"))
        if submit:
            self.input.bind(on_text_validate=lambda _: submit())
        self.hold(*([Icon(icon, size=20)] if icon else []), self.input)

    def take_focus(self) -> None:
        """After the tap that opened it has ended, which would take the focus away again."""

        def focus(_: float) -> None:
            self.input.focus = True
            self.input.select_all()

        Clock.schedule_once(focus, _TAP_SECONDS)

    @property
    def value(self) -> str:
        return str(self.input.text).strip()


class Notice(Column):
    def __init__(self, message: str, colour: theme.Colour, *buttons: Pill) -> None:
        super().__init__(fill=theme.blend(colour, theme.BACKGROUND, 0.13), pad=(14, 12), gap=10)
        icon = Icon("alert", colour, 20)
        icon.pos_hint = {"top": 1}
        words = Row(icon, Text(message, theme.NOTE), gap=10)
        self.hold(words, *([Row(*buttons, gap=8)] if buttons else []))


class Empty(Column):
    """What a list shows when it has nothing."""

    def __init__(self, icon: str, title: str, advice: str) -> None:
        super().__init__(pad=(28, 72, 28, 16), gap=10)
        picture = Row(Widget(), Icon(icon, theme.ACCENT, 48), Widget())
        self.hold(picture, Text(title, theme.TITLE, centred=True), Text(advice, theme.NOTE, theme.MUTED, centred=True))


class Meter(Widget):
    """The last few seconds of loudness, lit where there was speech."""

    _BARS = 44

    def __init__(self) -> None:
        super().__init__(size_hint_y=None, height=dp(36))
        self._levels = deque([(0.0, False)] * self._BARS, self._BARS)
        self.bind(pos=self._draw, size=self._draw)

    def add(self, loudness: float, speaking: bool) -> None:
        if loudness or any(map(any, self._levels)):
            self._levels.append((loudness, speaking))
            self._draw()

    def _draw(self, *_: object) -> None:
        self.canvas.clear()
        width = dp(3)
        with self.canvas:
            for index, (loudness, speaking) in enumerate(self._levels):
                height = max(width, loudness * self.height)
                left = round(self.x + index * (self.width - width) / (self._BARS - 1))
                Color(*(theme.ACCENT if speaking else theme.blend(theme.MUTED, theme.SURFACE, 0.4)))
                RoundedRectangle(pos=(left, self.center_y - height / 2), size=(width, height), radius=[width / 2])


def heading(text: str) -> Row:
    return Row(Text(text, theme.LABEL, theme.MUTED), pad=(4, 14, 4, 2))


def note(text: str) -> Text:
    return Text(text, theme.NOTE, theme.MUTED)
