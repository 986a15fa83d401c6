"""The Settings tab: the language, the speech models, the self-test and the pairing."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kivy.uix.widget import Widget

from quoth import QuothError, __version__
from quoth_edge.bundle import Bundle
from quoth_mobile import speech_models
from quoth_mobile.controller import AppController, AppState
from quoth_mobile.formatting import format_count
from quoth_mobile.languages import COMMON_LANGUAGES, LANGUAGE_NAMES
from quoth_mobile.preferences import Destination
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import MenuRow, PillButton, TextField, heading, note
from quoth_mobile.ui.layout import Column, ItemList, Row, Scroller, Text
from quoth_mobile.ui.main_view import MainView, Screen, title_bar
from quoth_mobile.ui.pair_screen import ask_for_link
from quoth_mobile.ui.self_test_sheet import run_self_test

_MAX_LANGUAGES_SHOWN = 6


@dataclass(frozen=True, slots=True)
class _SavedSettings:
    """What the screen shows from the device's files."""

    language: str | None
    picked_models: str | None
    """A description of the bundle that the user picked, or None if the standard one is in use."""
    earlier_destinations: list[tuple[Destination, int]]
    """The destinations no longer in use, each with its number of unsent entries."""


class SettingsScreen(Screen):
    """A menu of settings, each of which opens a sheet."""

    def __init__(self, view: MainView) -> None:
        super().__init__(view)
        self._destination: Destination | None = None
        self._menu = Column(gap=8, pad=(theme.MARGIN, 0, theme.MARGIN, 8))
        self.add_widget(title_bar("Settings"))
        self.add_widget(Scroller(self._menu))

    def update(self, app_state: AppState) -> None:
        """Load the settings the first time, and again whenever the pairing changes."""
        if app_state.destination != self._destination:
            self._destination = app_state.destination
            self._reload()

    def _reload(self, *_: object) -> None:
        self.view.run_in_background(lambda: _read_settings(self.controller), on_success=self._show_menu)

    def _show_menu(self, settings: _SavedSettings) -> None:
        view = self.view
        current = self._destination
        if current is None:
            return

        rows = [
            heading("Speech"),
            MenuRow("Language", _language_name(settings.language), lambda: self._choose_language(settings.language)),
            MenuRow("Models", settings.picked_models or "Standard", lambda: self._choose_models(settings)),
            MenuRow("Self-test", "Microphone, models and connection", lambda: run_self_test(view)),
            heading("Server"),
            MenuRow(current.address, f"Scope {current.scope} · Tap to pair again", lambda: ask_for_link(view)),
            MenuRow("Unpair", "Erase the key, voices and history from this device", self._confirm_unpair),
        ]

        if settings.earlier_destinations:
            rows.append(heading("Earlier servers"))
        for destination, unsent_count in settings.earlier_destinations:
            erase = functools.partial(self._confirm_erase, destination, unsent_count)
            rows.append(MenuRow(destination.address, f"{destination.scope} · {unsent_count} unsent", erase))

        rows.append(Row(Text(f"Quoth {__version__}", theme.CAPTION, theme.MUTED, centred=True), pad=(0, 16)))
        self._menu.set_children(*rows)

    def _choose_language(self, current_code: str | None) -> None:
        """Open a sheet with a searchable list of languages."""

        def choose(code: str | None) -> None:
            self.view.close_sheet()
            self.view.run_in_background(lambda: self.controller.preferences.set_language(code), on_success=self._reload)

        def build_row(code: str | None) -> MenuRow:
            icon = "tick" if code == current_code else None
            return MenuRow(_language_name(code), "", lambda: choose(code), trailing_icon=icon)

        def show_matches(*_: object) -> None:
            codes = _find_languages(search_field.value, current_code)
            matches.show(codes[:_MAX_LANGUAGES_SHOWN], build_row)

        search_field = TextField(f"Search {len(LANGUAGE_NAMES)} languages", icon="search")
        matches = ItemList()
        search_field.input.bind(text=show_matches)
        show_matches()

        advice = "Setting it avoids wrong guesses on short phrases. It applies from the next time you start listening."
        self.view.open_sheet("Language", note(advice), search_field, matches)

    def _choose_models(self, settings: _SavedSettings) -> None:
        """Open a sheet that installs a bundle from a file, or goes back to the standard one."""
        platform = self.controller.platform

        def install_picked_file() -> None:
            self._change_models(lambda: speech_models.pick_and_install(platform))

        def install_typed_path() -> None:
            path = Path(path_field.value).expanduser()
            self._change_models(lambda: speech_models.install(platform, path))

        def use_standard_models() -> None:
            self._change_models(lambda: speech_models.remove_picked_bundle(platform))

        advice = "For other models, make a file with quoth bundle build DIR --recogniser onnx --zip FILE."
        content: list[Widget] = [note(advice)]
        if platform.pick_file:
            content.append(PillButton("Pick a file", install_picked_file))
        else:
            path_field = TextField("The file's path", install_typed_path)
            content += [path_field, PillButton("Use this file", install_typed_path)]
        if settings.picked_models:
            content.append(PillButton("Go back to the standard ones", use_standard_models))
        self.view.open_sheet("Models", *content)

    def _change_models(self, change: Callable[[], Bundle | None]) -> None:
        """Make a change to the models behind a modal sheet, unless the listener is using them."""

        def work() -> None:
            self.controller.check_not_listening()
            change()

        self.view.run_modal("Changing the models", work, on_success=self._reload)

    def _confirm_unpair(self) -> None:
        view = self.view
        unsent_count = view.app_state.outbox.pending + view.app_state.outbox.rejected if view.app_state else 0
        view.confirm(
            "Unpair this device?",
            f"The key, the voiceprints and the history are erased from it{_mention_unsent(unsent_count)}."
            " The server keeps what it has, and quoth keys revoke ends the key there.",
            button_label="Erase",
            action=lambda: view.run_modal("Unpairing", self.controller.unpair),
        )

    def _confirm_erase(self, destination: Destination, unsent_count: int) -> None:
        def erase() -> None:
            self.view.run_in_background(
                lambda: self.controller.preferences.erase_destination(destination),
                on_success=self._reload,
            )

        self.view.confirm(
            f"Erase what is kept for {destination.address}?",
            f"Its voiceprints and history are erased from this device{_mention_unsent(unsent_count)}."
            " Pairing with it again would take them up instead.",
            button_label="Erase",
            action=erase,
        )


def _read_settings(controller: AppController) -> _SavedSettings:
    try:
        bundle = speech_models.picked_bundle(controller.platform)
        picked_models = speech_models.describe(bundle) if bundle else None
    except QuothError:
        picked_models = "Damaged: pick them again"
    return _SavedSettings(controller.preferences.language(), picked_models, controller.earlier_destinations())


def _language_name(code: str | None) -> str:
    return LANGUAGE_NAMES.get(code or "", "Detect automatically")


def _find_languages(query: str, current_code: str | None) -> list[str | None]:
    """Return the codes of the languages whose name starts with the query, or whose code it is.

    For an empty query, return None (automatic detection), the current language and the common ones.
    """
    query = query.lower()
    if not query:
        return list(dict.fromkeys([None, current_code, *COMMON_LANGUAGES]))
    return [code for code, name in LANGUAGE_NAMES.items() if name.lower().startswith(query) or code == query]


def _mention_unsent(unsent_count: int) -> str:
    """Return a clause such as ", with 2 unsent items", or nothing if there are none."""
    return f", with {format_count(unsent_count, 'unsent item')}" if unsent_count else ""
