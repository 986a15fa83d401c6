"""The Kivy application: its life cycle, its tabs, and the thread that keeps the screens up to date."""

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
from quoth_mobile.controller import AppController, AppState
from quoth_mobile.formatting import as_sentence
from quoth_mobile.platform_interface import Platform
from quoth_mobile.ui import font_fallback, theme
from quoth_mobile.ui.ask_screen import AskScreen
from quoth_mobile.ui.controls import Tappable
from quoth_mobile.ui.history_screen import HistoryScreen
from quoth_mobile.ui.icons import Icon
from quoth_mobile.ui.layout import Column, Row, Text
from quoth_mobile.ui.listen_screen import ListenScreen
from quoth_mobile.ui.main_view import MainView, Screen, call_on_ui_thread
from quoth_mobile.ui.pair_screen import PairScreen, open_external_link
from quoth_mobile.ui.settings_screen import SettingsScreen
from quoth_mobile.ui.speakers_screen import SpeakersScreen

_TABS: dict[str, Callable[[MainView], Screen]] = {
    "Listen": ListenScreen,
    "Ask": AskScreen,
    "History": HistoryScreen,
    "Speakers": SpeakersScreen,
    "Settings": SettingsScreen,
}
_HOME_TAB = "Listen"
_POLL_SECONDS = 0.3
_BACK_KEY = 27  # Escape on a desktop, and Back on Android.


class QuothApp(App):
    """Shows the pairing screen until the app is paired, and the tabs after that."""

    title = "Quoth"
    icon = str(Path(__file__).parent.parent / "icon.png")

    def __init__(self, platform: Platform) -> None:
        super().__init__()
        font_fallback.install()
        self._controller = AppController(platform)
        self._view = MainView(self._controller)
        self._page = BoxLayout(orientation="vertical", size_hint_max_x=dp(theme.MAX_WIDTH), pos_hint={"center_x": 0.5})
        self._screens: dict[str, Screen] = {}  # By tab. Each is built when it is first shown.
        self._current_tab = _HOME_TAB
        self._stopped = threading.Event()
        self._poll_thread = threading.Thread(target=self._poll_state, name="quoth-overview", daemon=True)

    def build(self) -> MainView:
        """Set up the window, and return its root widget. Kivy calls this, and the `on_` methods below."""
        Window.clearcolor = theme.BACKGROUND
        Window.bind(on_keyboard=self._on_key)
        self._view.add_widget(self._page)
        return self._view

    def open_settings(self, *_: object) -> None:
        """Do nothing. Kivy would otherwise show its own settings on F1 and on a phone's menu key."""

    def on_start(self) -> None:
        """Start polling for changes of state, and for pairing links."""
        self._poll_thread.start()
        Clock.schedule_interval(self._check_for_link, _POLL_SECONDS)

    def on_pause(self) -> bool:
        """Stop polling while the app is off the screen. Returning True tells Kivy to keep the app alive."""
        self._controller.visible.clear()
        return True

    def on_resume(self) -> None:
        """Poll again, and check the server at once."""
        self._controller.visible.set()
        self._controller.sync_now()

    def on_stop(self) -> None:
        """End the polling thread, and close the platform and the account."""
        self._stopped.set()
        self._controller.visible.set()  # The polling thread may be waiting for this.
        self._poll_thread.join()
        self._controller.platform.close()
        self._controller.close()

    def _poll_state(self) -> None:
        """Read the app's state in a loop, and pass each change to the UI thread.

        The listener may be another process, so there is nothing but its files to watch.
        """
        self._controller.open()
        previous_state: object = object()  # Unlike None, this differs from whatever the first state is.
        while self._controller.visible.wait() and not self._stopped.is_set():
            self._view.refresh_requested.clear()
            try:
                app_state = self._controller.read_state()
            except QuothError as error:
                call_on_ui_thread(self._view.toast, as_sentence(str(error)))
            else:
                if app_state != previous_state:
                    previous_state = app_state
                    call_on_ui_thread(self._show_state, app_state)
            self._view.refresh_requested.wait(_POLL_SECONDS)

    def _show_state(self, app_state: AppState | None) -> None:
        """Update the current screen or, if the pairing has changed, start again with new screens."""
        previous_state = self._view.app_state
        self._view.app_state = app_state

        if app_state is None:
            self._screens.clear()
            self._page.clear_widgets()
            self._page.add_widget(PairScreen(self._view))
        elif previous_state is None or previous_state.destination.folder != app_state.destination.folder:
            self._screens.clear()
            self._switch_tab(_HOME_TAB)
        else:
            self._screens[self._current_tab].update(app_state)

    def _switch_tab(self, tab: str) -> None:
        app_state = self._view.app_state
        if not app_state:
            return
        if tab not in self._screens:
            self._screens[tab] = _TABS[tab](self._view)
        screen = self._screens[tab]
        self._current_tab = tab

        Window.release_all_keyboards()
        self._page.clear_widgets()
        self._page.add_widget(screen)
        tab_buttons = [self._build_tab_button(name) for name in _TABS]
        self._page.add_widget(Row(*tab_buttons, pad=(8, 6)))

        screen.enter()
        screen.update(app_state)

    def _build_tab_button(self, tab: str) -> Tappable:
        colour = theme.ACCENT if tab == self._current_tab else theme.MUTED
        icon = Icon(tab.lower(), colour)
        icon.pos_hint = {"center_x": 0.5}
        caption = Text(tab, theme.CAPTION, colour, centred=True, one_line=True)

        button = Tappable(functools.partial(self._switch_tab, tab), theme.BACKGROUND, pad=(0, 8))
        button.set_children(Column(icon, caption, gap=4))
        return button

    def _check_for_link(self, _: float) -> None:
        # A link waits while a sheet is open, so that it never replaces a question just as the user is about to tap.
        if self._view.sheet:
            return
        if link := self._controller.platform.take_link():
            open_external_link(self._view, link)

    def _on_key(self, _: object, key: int, *__: object) -> bool:
        """Make the back key dismiss the sheet, or else go to the home tab. Return whether the key was handled."""
        if key != _BACK_KEY:
            return False
        if self._view.sheet:
            self._view.sheet.dismiss_action()
            return True
        if self._view.app_state and self._current_tab != _HOME_TAB:
            self._switch_tab(_HOME_TAB)
            return True
        return False
