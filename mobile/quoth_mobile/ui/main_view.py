"""The window's root widget, which gives every screen background tasks, sheets and toasts, and the screens' base."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from kivy.clock import Clock
from kivy.core.window import Window
from kivy.metrics import dp
from kivy.uix.anchorlayout import AnchorLayout
from kivy.uix.boxlayout import BoxLayout
from kivy.uix.floatlayout import FloatLayout
from kivy.uix.widget import Widget

from quoth_edge.events import UNKNOWN
from quoth_mobile.controller import AppController, AppState
from quoth_mobile.errors import describe_error
from quoth_mobile.formatting import as_sentence
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import Action, Notice, PillButton, button_row, note
from quoth_mobile.ui.layout import Row, Text
from quoth_mobile.ui.sheet import Sheet

_Result = TypeVar("_Result")

_TOAST_SECONDS = 4


def call_on_ui_thread(function: Callable[..., object], *arguments: Any) -> None:
    """Schedule a call on Kivy's thread, which is the only one that may touch widgets."""
    Clock.schedule_once(lambda _: function(*arguments))


class MainView(FloatLayout):
    """The root widget. It holds the current screen, with at most one sheet and one toast above it."""

    def __init__(self, controller: AppController) -> None:
        super().__init__()
        self.controller = controller
        self.app_state: AppState | None = None
        """The latest state, or None if the app is not paired."""
        self.refresh_requested = threading.Event()
        """Set to have the state read again at once, instead of at the next poll."""
        self.sheet: Sheet | None = None
        """The sheet that is open."""
        self._speaker_colours: dict[str, theme.Colour] = {}

        # A toast goes at the top, since the buttons and the keyboard are at the bottom.
        self._toast = AnchorLayout(anchor_y="top", padding=dp(theme.MARGIN))
        self._hide_toast_later = Clock.create_trigger(lambda _: self.remove_widget(self._toast), _TOAST_SECONDS)

    def run_in_background(
        self,
        work: Callable[[], _Result],
        *,
        on_success: Callable[[_Result], object] | None = None,
        on_error: Callable[[str], object] | None = None,
    ) -> None:
        """Call `work` in a new thread, then pass its result to `on_success` on the UI thread.

        If it raises, `on_error` gets the error as a sentence. By default that is shown as a toast.
        """

        def run() -> None:
            try:
                result = work()
            except Exception as error:
                call_on_ui_thread(on_error or self.toast, as_sentence(describe_error(error)))
            else:
                if on_success:
                    call_on_ui_thread(on_success, result)
            self.refresh_requested.set()

        threading.Thread(target=run, name="quoth-task", daemon=True).start()

    def run_modal(
        self, title: str, work: Callable[[], _Result], *, on_success: Callable[[_Result], object] | None = None
    ) -> None:
        """Run work that nothing else may overlap in the background, behind a sheet that cannot be dismissed."""

        def finish(result: _Result) -> None:
            self.close_sheet()
            if on_success:
                on_success(result)

        def show_error(message: str) -> None:
            self.open_sheet("That did not work", Notice(message, theme.BAD), PillButton("Close", self.close_sheet))

        self.open_sheet(title, note("This can take a moment."), dismiss_action=lambda: None)
        self.run_in_background(work, on_success=finish, on_error=show_error)

    def open_sheet(self, title: str, *content: Widget, dismiss_action: Action | None = None) -> Sheet:
        """Open a sheet in place of any that is open. Dismissing it closes it, unless `dismiss_action` is given."""
        self.close_sheet()
        self.sheet = Sheet(title, *content, dismiss_action=dismiss_action or self.close_sheet)
        self.add_widget(self.sheet)
        return self.sheet

    def close_sheet(self) -> None:
        """Hide the keyboard, and close the sheet if one is open."""
        Window.release_all_keyboards()
        if self.sheet:
            self.remove_widget(self.sheet)
            self.sheet = None

    def confirm(self, question: str, consequence: str, *, button_label: str, action: Action) -> None:
        """Ask before a drastic action, and run it only if the user taps the button with this label."""

        def accept() -> None:
            self.close_sheet()
            action()

        buttons = button_row(PillButton("Cancel", self.close_sheet), PillButton(button_label, accept, kind="danger"))
        self.open_sheet(question, note(consequence), buttons)

    def toast(self, message: str) -> None:
        """Show a short message for a few seconds, in place of any that is showing."""
        self.remove_widget(self._toast)
        self._toast.clear_widgets()
        text = Text(message, theme.NOTE, theme.BACKGROUND)
        self._toast.add_widget(Row(text, fill=theme.TEXT, pad=(16, 14), size_hint_max_x=dp(theme.MAX_WIDTH)))
        self.add_widget(self._toast)

        self._hide_toast_later.cancel()
        self._hide_toast_later()

    def speaker_colour(self, speaker_id: str) -> theme.Colour:
        """Return a speaker's colour. They are given out in turn, so the few people in a conversation get their own."""
        if speaker_id in ("", UNKNOWN):
            return theme.MUTED
        next_colour = theme.SPEAKER_COLOURS[len(self._speaker_colours) % len(theme.SPEAKER_COLOURS)]
        return self._speaker_colours.setdefault(speaker_id, next_colour)


class Screen(BoxLayout):
    """The base class of the tabs and of the pairing screen."""

    def __init__(self, view: MainView) -> None:
        super().__init__(orientation="vertical")
        self.view = view
        self.controller = view.controller

    def enter(self) -> None:
        """React to coming into view. By default this does nothing."""

    def update(self, app_state: AppState) -> None:
        """Show the app's state. This is called after `enter`, and on each change while the screen is in view."""


def title_bar(title: str, *trailing: Widget) -> Row:
    """Return the row at the top of a screen: its title, with any other widgets on the right."""
    return Row(Text(title, theme.DISPLAY, one_line=True), *trailing, pad=(theme.MARGIN + 4, 20, theme.MARGIN, 12))
