"""Settings: the language, the models, the self-test and the pairing."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from quoth import QuothError, __version__
from quoth_edge.bundle import Bundle
from quoth_mobile import languages, speech_models, wording
from quoth_mobile.core import Core, Overview
from quoth_mobile.preferences import Destination
from quoth_mobile.ui import theme
from quoth_mobile.ui.checking import run_self_test
from quoth_mobile.ui.controls import Choice, Field, Pill, heading, note
from quoth_mobile.ui.layout import Column, Listing, Row, Scroller, Text
from quoth_mobile.ui.pair import ask_for_link
from quoth_mobile.ui.shell import Screen, Shell

_DETECT = "Detect automatically"
_LANGUAGES_LISTED = 6


@dataclass(frozen=True, slots=True)
class _Saved:
    language: str | None
    picked_models: str | None
    earlier: list[tuple[Destination, int]]


def _read(core: Core) -> _Saved:
    try:
        bundle = speech_models.picked(core.host)
        picked = speech_models.describe(bundle) if bundle else None
    except QuothError:
        picked = "Damaged: pick them again"
    return _Saved(core.preferences.language(), picked, core.earlier_destinations())


class SettingsScreen(Screen):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._page = Column(gap=8, pad=(theme.MARGIN, 0, theme.MARGIN, 8))
        self._destination: Destination | None = None
        self.add_widget(self.title("Settings"))
        self.add_widget(Scroller(self._page))

    def update(self, overview: Overview) -> None:
        if overview.destination != self._destination:
            self._destination = overview.destination
            self._reload()

    def _reload(self, *_: object) -> None:
        self.shell.run(lambda: _read(self.core), self._show)

    def _show(self, saved: _Saved) -> None:
        shell, server = self.shell, self._destination
        if server is None:
            return
        earlier = [
            Choice(old.address, f"{old.scope} · {unsent} unsent", functools.partial(self._erase, old, unsent))
            for old, unsent in saved.earlier
        ]
        language = languages.NAMES.get(saved.language or "", _DETECT)
        self._page.hold(
            heading("Speech"),
            Choice("Language", language, lambda: self._choose_language(saved.language)),
            Choice("Models", saved.picked_models or "Standard", lambda: self._choose_models(saved)),
            Choice("Self-test", "Microphone, models and connection", lambda: run_self_test(shell)),
            heading("Server"),
            Choice(server.address, f"Scope {server.scope} · Tap to pair again", lambda: ask_for_link(shell)),
            Choice("Unpair", "Erase the key, voices and history from this device", self._unpair),
            *([heading("Earlier servers"), *earlier] if earlier else []),
            Row(Text(f"Quoth {__version__}", theme.CAPTION, theme.MUTED, centred=True), pad=(0, 16)),
        )

    def _choose_language(self, current: str | None) -> None:
        def choose(code: str | None) -> None:
            self.shell.close_sheet()
            self.shell.run(lambda: self.core.preferences.set_language(code), self._reload)

        def row(code: str | None) -> Choice:
            name = languages.NAMES.get(code or "", _DETECT)
            return Choice(name, "", lambda: choose(code), mark="tick" if code == current else None)

        def narrow(*_: object) -> None:
            typed = field.value.lower()
            found = [code for code, name in languages.NAMES.items() if name.lower().startswith(typed) or code == typed]
            usual = dict.fromkeys([None, current, *languages.COMMON])
            listing.show((found if typed else list(usual))[:_LANGUAGES_LISTED], row)

        field, listing = Field(f"Search {len(languages.NAMES)} languages", icon="search"), Listing()
        field.input.bind(text=narrow)
        narrow()
        advice = "Setting it avoids wrong guesses on short phrases. It applies from the next time you start listening."
        self.shell.open_sheet("Language", note(advice), field, listing)

    def _choose_models(self, saved: _Saved) -> None:
        host = self.core.host
        advice = "For other models, make a file with quoth bundle build DIR --recogniser onnx --zip FILE."
        if host.pick_file:
            choosing = [Pill("Pick a file", lambda: self._change(lambda: speech_models.pick_and_install(host)))]
        else:

            def install() -> None:
                path = Path(field.value).expanduser()
                self._change(lambda: speech_models.install(host, path))

            field = Field("The file's path", install)
            choosing = [field, Pill("Use this file", install)]
        standard = Pill("Go back to the standard ones", lambda: self._change(lambda: speech_models.remove_picked(host)))
        self.shell.open_sheet("Models", note(advice), *choosing, *([standard] if saved.picked_models else []))

    def _change(self, change: Callable[[], Bundle | None]) -> None:
        def work() -> None:
            self.core.check_idle()
            change()

        self.shell.wait_for("Changing the models", work, self._reload)

    def _unpair(self) -> None:
        shell = self.shell
        unsent = shell.overview.outbox.pending + shell.overview.outbox.rejected if shell.overview else 0
        shell.confirm(
            "Unpair this device?",
            f"The key, the voiceprints and the history are erased from it{_with_unsent(unsent)}. The server keeps what"
            " it has, and quoth keys revoke ends the key there.",
            "Erase",
            lambda: shell.wait_for("Unpairing", self.core.unpair),
        )

    def _erase(self, old: Destination, unsent: int) -> None:
        self.shell.confirm(
            f"Erase what is kept for {old.address}?",
            f"Its voiceprints and history are erased from this device{_with_unsent(unsent)}. Pairing with it again"
            " would take them up instead.",
            "Erase",
            lambda: self.shell.run(lambda: self.core.preferences.erase(old), self._reload),
        )


def _with_unsent(unsent: int) -> str:
    return f", with {wording.count(unsent, 'unsent item')}" if unsent else ""
