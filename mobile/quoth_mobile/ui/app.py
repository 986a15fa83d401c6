"""The window: the tabs, and the thread that keeps them current."""

import functools
import threading
from collections.abc import Callable
from pathlib import Path

from kivy.app import App
from kivy.clock import Clock
from kivy.core.window import Window
from kivy.metrics import dp
from kivy.uix.boxlayout import BoxLayout

from quoth import QuothError
from quoth_mobile.core import Core, Overview
from quoth_mobile.host import Host
from quoth_mobile.ui import theme, typesetting
from quoth_mobile.ui.ask import AskScreen
from quoth_mobile.ui.controls import Tappable
from quoth_mobile.ui.history import HistoryScreen
from quoth_mobile.ui.icons import Icon
from quoth_mobile.ui.layout import Column, Row, Text
from quoth_mobile.ui.listen import ListenScreen
from quoth_mobile.ui.pair import PairScreen, offer_link
from quoth_mobile.ui.settings import SettingsScreen
from quoth_mobile.ui.shell import Screen, Shell, on_ui_thread
from quoth_mobile.ui.speakers import SpeakersScreen
from quoth_mobile.wording import sentence

_TABS: dict[str, Callable[[Shell], Screen]] = {
    "Listen": ListenScreen,
    "Ask": AskScreen,
    "History": HistoryScreen,
    "Speakers": SpeakersScreen,
    "Settings": SettingsScreen,
}
_HOME = "Listen"
_POLL_SECONDS = 0.3
_BACK_KEY = 27


class QuothApp(App):
    title = "Quoth"
    icon = str(Path(__file__).parent.parent / "icon.png")

    def __init__(self, host: Host) -> None:
        super().__init__()
        typesetting.install()
        self._core = Core(host)
        self._shell = Shell(self._core)
        self._frame = BoxLayout(orientation="vertical", size_hint_max_x=dp(theme.WIDEST), pos_hint={"center_x": 0.5})
        self._screens: dict[str, Screen] = {}
        self._tab = _HOME
        self._stopped = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="quoth-overview", daemon=True)

    def build(self) -> Shell:
        Window.clearcolor = theme.BACKGROUND
        Window.bind(on_keyboard=self._on_key)
        self._shell.add_widget(self._frame)
        return self._shell

    def open_settings(self, *_: object) -> None:
        """Kivy would show its own on F1 and on a phone's menu key."""

    def on_start(self) -> None:
        self._watcher.start()
        Clock.schedule_interval(self._take_link, _POLL_SECONDS)

    def on_pause(self) -> bool:
        self._core.visible.clear()
        return True

    def on_resume(self) -> None:
        self._core.visible.set()
        self._core.look_now()

    def on_stop(self) -> None:
        self._stopped.set()
        self._core.visible.set()
        self._watcher.join()
        self._core.host.close()
        self._core.close()

    def _watch(self) -> None:
        """The listener may be another process, so its files are all that there is to watch."""
        self._core.open()
        last: object = object()
        while self._core.visible.wait() and not self._stopped.is_set():
            self._shell.stale.clear()
            try:
                overview = self._core.overview()
            except QuothError as error:
                on_ui_thread(self._shell.toast, sentence(str(error)))
            else:
                if overview != last:
                    on_ui_thread(self._update, last := overview)
            self._shell.stale.wait(_POLL_SECONDS)

    def _update(self, overview: Overview | None) -> None:
        before, self._shell.overview = self._shell.overview, overview
        if overview is None:
            self._screens.clear()
            self._frame.clear_widgets()
            self._frame.add_widget(PairScreen(self._shell))
        elif before is None or before.destination.folder != overview.destination.folder:
            self._screens.clear()
            self._go(_HOME)
        else:
            self._screens[self._tab].update(overview)

    def _go(self, tab: str) -> None:
        if not (overview := self._shell.overview):
            return
        if tab not in self._screens:
            self._screens[tab] = _TABS[tab](self._shell)
        self._tab, screen = tab, self._screens[tab]
        Window.release_all_keyboards()
        self._frame.clear_widgets()
        self._frame.add_widget(screen)
        self._frame.add_widget(Row(*map(self._tab_button, _TABS), pad=(8, 6)))
        screen.enter()
        screen.update(overview)

    def _tab_button(self, tab: str) -> Tappable:
        colour = theme.ACCENT if tab == self._tab else theme.MUTED
        icon = Icon(tab.lower(), colour)
        icon.pos_hint = {"center_x": 0.5}
        button = Tappable(functools.partial(self._go, tab), theme.BACKGROUND, pad=(0, 8))
        button.hold(Column(icon, Text(tab, theme.CAPTION, colour, centred=True, one_line=True), gap=4))
        return button

    def _take_link(self, _: float) -> None:
        # It waits its turn, so that it never replaces a question just as the user is about to tap.
        if not self._shell.sheet and (link := self._core.host.take_link()):
            offer_link(self._shell, link)

    def _on_key(self, _: object, key: int, *__: object) -> bool:
        if key == _BACK_KEY and self._shell.sheet:
            self._shell.sheet.leave()
        elif key == _BACK_KEY and self._shell.overview and self._tab != _HOME:
            self._go(_HOME)
        else:
            return False
        return True
