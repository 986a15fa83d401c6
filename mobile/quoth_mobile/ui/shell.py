"""What every screen shares: work off the UI thread, the latest overview, sheets and short messages."""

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
from quoth_mobile.core import Core, Overview
from quoth_mobile.faults import explain
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import Action, Notice, Pill, note
from quoth_mobile.ui.layout import Row, Text
from quoth_mobile.ui.sheet import Sheet
from quoth_mobile.wording import sentence

_Result = TypeVar("_Result")

_TOAST_SECONDS = 4


def on_ui_thread(action: Callable[..., object], *arguments: Any) -> None:
    Clock.schedule_once(lambda _: action(*arguments))


class Shell(FloatLayout):
    def __init__(self, core: Core) -> None:
        super().__init__()
        self.core = core
        self.overview: Overview | None = None
        self.stale = threading.Event()
        """Set when the overview should be read again at once."""
        self.sheet: Sheet | None = None
        self._colours: dict[str, theme.Colour] = {}
        # Over the title, since the buttons and the keyboard are at the bottom.
        self._toast = AnchorLayout(anchor_y="top", padding=dp(theme.MARGIN))
        self._end_toast = Clock.create_trigger(lambda _: self.remove_widget(self._toast), _TOAST_SECONDS)

    def run(
        self,
        work: Callable[[], _Result],
        done: Callable[[_Result], object] | None = None,
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """Do `work` in a thread, then on the UI thread pass on its result, or its error as a sentence."""

        def attempt() -> None:
            try:
                result = work()
            except Exception as error:
                on_ui_thread(failed or self.toast, sentence(explain(error)))
            else:
                if done:
                    on_ui_thread(done, result)
            self.stale.set()

        threading.Thread(target=attempt, name="quoth-task", daemon=True).start()

    def wait_for(
        self, title: str, work: Callable[[], _Result], done: Callable[[_Result], object] | None = None
    ) -> None:
        """Like `run`, for work that nothing else may overlap. A sheet that cannot be left covers the screen."""

        def finish(result: _Result) -> None:
            self.close_sheet()
            if done:
                done(result)

        def fail(message: str) -> None:
            self.open_sheet("That did not work", Notice(message, theme.BAD), Pill("Close", self.close_sheet))

        self.open_sheet(title, note("This can take a moment."), leave=lambda: None)
        self.run(work, finish, fail)

    def open_sheet(self, title: str, *content: Widget, leave: Action | None = None) -> Sheet:
        self.close_sheet()
        self.sheet = Sheet(title, *content, leave=leave or self.close_sheet)
        self.add_widget(self.sheet)
        return self.sheet

    def close_sheet(self) -> None:
        Window.release_all_keyboards()
        if self.sheet:
            self.remove_widget(self.sheet)
            self.sheet = None

    def confirm(self, question: str, consequence: str, verb: str, action: Action) -> None:
        """For what cannot be undone."""

        def accept() -> None:
            self.close_sheet()
            action()

        buttons = Row(Pill("Cancel", self.close_sheet), Pill(verb, accept, "danger"), gap=8)
        self.open_sheet(question, note(consequence), buttons)

    def toast(self, message: str) -> None:
        self.remove_widget(self._toast)
        self._toast.clear_widgets()
        words = Text(message, theme.NOTE, theme.BACKGROUND)
        self._toast.add_widget(Row(words, fill=theme.TEXT, pad=(16, 14), size_hint_max_x=dp(theme.WIDEST)))
        self.add_widget(self._toast)
        self._end_toast.cancel()
        self._end_toast()

    def colour_of(self, speaker: str) -> theme.Colour:
        """Dealt out in turn, so that the few people in a conversation never share one."""
        if speaker in ("", UNKNOWN):
            return theme.MUTED
        return self._colours.setdefault(speaker, theme.VOICES[len(self._colours) % len(theme.VOICES)])


class Screen(BoxLayout):
    def __init__(self, shell: Shell) -> None:
        super().__init__(orientation="vertical")
        self.shell, self.core = shell, shell.core

    def enter(self) -> None:
        """It has come into view."""

    def update(self, overview: Overview) -> None:
        """Called after `enter`, and whenever the overview changes while it is in view."""

    def title(self, text: str, *beside: Widget) -> Row:
        return Row(Text(text, theme.DISPLAY, one_line=True), *beside, pad=(theme.MARGIN + 4, 20, theme.MARGIN, 12))
