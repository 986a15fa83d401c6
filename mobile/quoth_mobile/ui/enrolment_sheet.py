"""The sheets that ask for the owner's name and then learn their voice."""

import threading

from quoth import QuothError
from quoth_edge.events import Level
from quoth_edge.voice_store import Voice
from quoth_mobile.controller import ENROLMENT_SECONDS
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import LevelMeter, Notice, PillButton, TextField, button_row, note
from quoth_mobile.ui.layout import Text
from quoth_mobile.ui.main_view import MainView, call_on_ui_thread

_INSTRUCTIONS = (
    f"Talk alone for about {ENROLMENT_SECONDS} seconds. The words are not kept, and the voiceprint stays here."
)
_KEEP_TALKING = "Keep talking, in your usual voice. Describe the room you are in, or what you ate yesterday."


def open_enrolment_sheet(view: MainView, current_name: str) -> None:
    """Ask for the owner's name, with a button that starts the enrolment."""

    def begin() -> None:
        _Enrolment(view, name_field.value).start()

    name_field = TextField("Your name", begin, text=current_name)
    buttons = button_row(
        PillButton("Cancel", view.close_sheet),
        PillButton("Begin", begin, kind="primary", icon="microphone"),
    )
    view.open_sheet("Enrol your voice", note(_INSTRUCTIONS), name_field, buttons)


class _Enrolment:
    """One attempt at enrolment, with a sheet that shows its progress and the sound level."""

    def __init__(self, view: MainView, name: str) -> None:
        self._view = view
        self._name = name
        self._cancelled = threading.Event()
        self._meter = LevelMeter()
        self._status = Text("Getting ready")

    def start(self) -> None:
        """Open the sheet, and record in the background."""
        view = self._view
        cancel_button = PillButton("Cancel", self._cancel)
        view.open_sheet("Enrol your voice", self._status, self._meter, cancel_button, dismiss_action=self._cancel)
        view.run_in_background(
            lambda: view.controller.enrol(self._name, self._on_progress, self._on_level),
            on_success=self._on_success,
            on_error=self._on_error,
        )

    def _cancel(self) -> None:
        """Ask the recording to stop. The sheet stays open until the microphone has been released."""
        self._cancelled.set()
        self._show_status("Stopping")

    def _show_status(self, status: str) -> None:
        self._status.text = status

    def _on_progress(self, status: str) -> None:
        call_on_ui_thread(self._show_status, status)

    def _on_level(self, level: Level) -> None:
        """Update the meter from the background thread, or end the enrolment if it was cancelled."""
        if self._cancelled.is_set():
            raise QuothError("enrolment was cancelled", "CLOSED")
        self._on_progress(_KEEP_TALKING)
        call_on_ui_thread(self._meter.add_level, level.loudness, level.speaking)

    def _on_success(self, _: Voice) -> None:
        self._view.close_sheet()
        self._view.toast("Quoth now knows your voice.")

    def _on_error(self, message: str) -> None:
        view = self._view
        view.close_sheet()
        if self._cancelled.is_set():
            return

        buttons = button_row(
            PillButton("Close", view.close_sheet),
            PillButton("Try again", lambda: _Enrolment(view, self._name).start(), kind="primary"),
        )
        view.open_sheet("Your voice was not learned", Notice(message, theme.BAD), buttons)
