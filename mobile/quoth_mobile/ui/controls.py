"""The buttons, fields, notices and other small widgets that the screens are made of."""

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
from quoth_mobile.ui.layout import Column, InlineText, Row, Text, spacer

Action = Callable[[], object]
"""What to do when a control is used. Its result is ignored."""

_FOCUS_DELAY_SECONDS = 0.15
_PRESSED_HIGHLIGHT = 0.1
_METER_BARS = 44

# The background and the text colour of each kind of button.
_BUTTON_COLOURS = {
    "primary": (theme.ACCENT, theme.BACKGROUND),
    "plain": (theme.RAISED, theme.TEXT),
    "danger": (theme.blend(theme.BAD, theme.SURFACE, opacity=0.16), theme.BAD),
}


class Tappable(ButtonBehavior, Row):
    """A filled row that runs an action when it is tapped."""

    def __init__(self, action: Action, fill: theme.Colour, **options: Any) -> None:
        super().__init__(fill=fill, **options)
        self._action = action
        self._resting_fill = fill

    def on_state(self, _: object, state: str) -> None:
        """Lighten the row while it is pressed. Kivy calls this by its name."""
        highlight = _PRESSED_HIGHLIGHT if state == "down" else 0
        self.fill.rgba = theme.blend(theme.TEXT, self._resting_fill, opacity=highlight)

    def on_release(self) -> None:
        """Run the action. Kivy calls this by its name."""
        self._action()


class PillButton(Tappable):
    """A button with round ends. It is not named Button, because Kivy would apply its own styling to such a class."""

    def __init__(
        self,
        label: str,
        action: Action,
        *,
        kind: Literal["primary", "plain", "danger"] = "plain",
        icon: str | None = None,
    ) -> None:
        fill, text_colour = _BUTTON_COLOURS[kind]
        super().__init__(action, fill, radius=theme.TOUCH_TARGET / 2, pad=(12, 0))

        content = Row(gap=8)
        if icon:
            content.add_widget(Icon(icon, text_colour, size=20))
        content.add_widget(InlineText(label, theme.LABEL, text_colour))
        content.shrink_to_fit()

        # The spacers centre the content, and give the button its height.
        self.set_children(spacer(theme.TOUCH_TARGET), content, spacer(theme.TOUCH_TARGET))


class MenuRow(Tappable):
    """A row of a menu or a list of choices, with a title and an optional line of detail."""

    def __init__(
        self,
        title: str,
        detail: str,
        action: Action,
        *,
        leading: Widget | None = None,
        trailing_icon: str | None = "next",
    ) -> None:
        super().__init__(action, theme.SURFACE, pad=(16, 14), gap=12)
        labels = Column(Text(title, one_line=True), gap=3)
        if detail:
            labels.add_widget(note(detail))

        if leading:
            self.add_widget(leading)
        self.add_widget(labels)
        if trailing_icon:
            self.add_widget(Icon(trailing_icon, size=20))


class StatusChip(Tappable):
    """A small tappable label with a coloured dot."""

    def __init__(self, label: str, colour: theme.Colour, action: Action) -> None:
        super().__init__(action, theme.SURFACE, radius=18, pad=(14, 10), gap=8)
        dot = Row(spacer(8), fill=colour, radius=4, size_hint_x=None, width=dp(8))
        self.set_children(dot, InlineText(label, theme.NOTE, theme.TEXT))
        self.shrink_to_fit()


class Avatar(Row):
    """A circle with the first letter of a speaker's name."""

    def __init__(self, name: str, colour: theme.Colour) -> None:
        diameter = 36
        super().__init__(
            spacer(diameter),
            InlineText(name[:1].upper(), theme.LABEL, colour),
            spacer(diameter),
            fill=theme.blend(colour, theme.BACKGROUND, opacity=0.2),
            radius=diameter / 2,
            size_hint_x=None,
            width=dp(diameter),
        )


class TextField(Row):
    """A field for one line of text. `submit` is called when the user presses Enter."""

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

        if icon:
            self.add_widget(Icon(icon, size=20))
        self.add_widget(self.input)

    def take_focus(self) -> None:
        """Focus the field and select its text.

        This waits for the tap that opened the field to end, since that would take the focus away again.
        """

        def focus(_: float) -> None:
            self.input.focus = True
            self.input.select_all()

        Clock.schedule_once(focus, _FOCUS_DELAY_SECONDS)

    @property
    def value(self) -> str:
        """The text, without white space at its ends."""
        return str(self.input.text).strip()


class Notice(Column):
    """A tinted box with a warning or an error, and any buttons that deal with it."""

    def __init__(self, message: str, colour: theme.Colour, *buttons: PillButton) -> None:
        super().__init__(fill=theme.blend(colour, theme.BACKGROUND, opacity=0.13), pad=(14, 12), gap=10)
        icon = Icon("alert", colour, size=20)
        icon.pos_hint = {"top": 1}
        self.add_widget(Row(icon, Text(message, theme.NOTE), gap=10))
        if buttons:
            self.add_widget(button_row(*buttons))


class EmptyState(Column):
    """The icon, title and advice that a list shows when it has no items."""

    def __init__(self, icon: str, title: str, advice: str) -> None:
        super().__init__(pad=(28, 72, 28, 16), gap=10)
        self.set_children(
            Row(Widget(), Icon(icon, theme.ACCENT, size=48), Widget()),
            Text(title, theme.TITLE, centred=True),
            Text(advice, theme.NOTE, theme.MUTED, centred=True),
        )


class LevelMeter(Widget):
    """A bar chart of the last few seconds of loudness, lit where there was speech."""

    def __init__(self) -> None:
        super().__init__(size_hint_y=None, height=dp(36))
        self._levels = deque([(0.0, False)] * _METER_BARS, maxlen=_METER_BARS)
        self.bind(pos=self._draw, size=self._draw)

    def add_level(self, loudness: float, speaking: bool) -> None:
        """Add a bar on the right. A meter that is flat and stays flat is not redrawn."""
        is_flat = not any(old_loudness or was_speaking for old_loudness, was_speaking in self._levels)
        if loudness or not is_flat:
            self._levels.append((loudness, speaking))
            self._draw()

    def _draw(self, *_: object) -> None:
        self.canvas.clear()
        width = dp(3)
        unlit_colour = theme.blend(theme.MUTED, theme.SURFACE, opacity=0.4)
        with self.canvas:
            for index, (loudness, speaking) in enumerate(self._levels):
                height = max(width, loudness * self.height)
                left = round(self.x + index * (self.width - width) / (_METER_BARS - 1))
                colour = theme.ACCENT if speaking else unlit_colour
                Color(*colour)
                RoundedRectangle(pos=(left, self.center_y - height / 2), size=(width, height), radius=[width / 2])


def button_row(*buttons: PillButton) -> Row:
    """Return buttons side by side, with equal widths."""
    return Row(*buttons, gap=8)


def heading(text: str) -> Row:
    """Return a heading for a section of a list."""
    return Row(Text(text, theme.LABEL, theme.MUTED), pad=(4, 14, 4, 2))


def note(text: str) -> Text:
    """Return small, muted text, for an explanation."""
    return Text(text, theme.NOTE, theme.MUTED)
