"""The sheets that learn the owner's voice."""

import threading

from quoth import QuothError
from quoth_edge.events import Level
from quoth_edge.voices import Voice
from quoth_mobile.core import ENROLMENT_SECONDS
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import Field, Meter, Notice, Pill, note
from quoth_mobile.ui.layout import Row, Text
from quoth_mobile.ui.shell import Shell, on_ui_thread

_PROMPT = "Keep talking, in your usual voice. Describe the room you are in, or what you ate yesterday."


def offer_enrolment(shell: Shell, name: str) -> None:
    def begin() -> None:
        _Enrolment(shell, field.value)

    field = Field("Your name", begin, text=name)
    shell.open_sheet(
        "Enrol your voice",
        note(
            f"Talk alone for about {ENROLMENT_SECONDS} seconds. The words are not kept, and the voiceprint stays here."
        ),
        field,
        Row(Pill("Cancel", shell.close_sheet), Pill("Begin", begin, "primary", "microphone"), gap=8),
    )


class _Enrolment:
    def __init__(self, shell: Shell, name: str) -> None:
        self._shell, self._name = shell, name
        self._cancelled = threading.Event()
        self._meter, self._prompt = Meter(), Text("Getting ready")
        cancel = Pill("Cancel", self._cancel)
        shell.open_sheet("Enrol your voice", self._prompt, self._meter, cancel, leave=self._cancel)
        shell.run(lambda: shell.core.enrol(name, self._on_progress, self._on_level), self._done, self._failed)

    def _cancel(self) -> None:
        """The sheet stays until the microphone has been let go."""
        self._cancelled.set()
        self._prompt.text = "Stopping"

    def _on_progress(self, doing: str) -> None:
        on_ui_thread(setattr, self._prompt, "text", doing)

    def _on_level(self, level: Level) -> None:
        if self._cancelled.is_set():
            raise QuothError("enrolment was cancelled", "CLOSED")
        self._on_progress(_PROMPT)
        on_ui_thread(self._meter.add, level.loudness, level.speaking)

    def _done(self, _: Voice) -> None:
        self._shell.close_sheet()
        self._shell.toast("Quoth now knows your voice.")

    def _failed(self, message: str) -> None:
        shell = self._shell
        shell.close_sheet()
        if not self._cancelled.is_set():
            again = Pill("Try again", lambda: _Enrolment(shell, self._name), "primary")
            buttons = Row(Pill("Close", shell.close_sheet), again, gap=8)
            shell.open_sheet("Your voice was not learned", Notice(message, theme.BAD), buttons)
