"""The sheet that runs the self-test, and shows each check's result."""

import functools
from collections.abc import Callable

from quoth_mobile import self_test
from quoth_mobile.formatting import as_sentence
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import PillButton, note
from quoth_mobile.ui.icons import Icon
from quoth_mobile.ui.layout import Column, Row, Text
from quoth_mobile.ui.main_view import MainView, call_on_ui_thread


def run_self_test(view: MainView) -> None:
    """Open the sheet and run the checks, or show an error if the app is listening."""
    view.run_in_background(view.controller.check_not_listening, on_success=lambda _: _SelfTest(view).start())


class _CheckRow(Row):
    """One check, with an icon and a line for its status."""

    def __init__(self, name: str, running_status: str, check: Callable[[], str]) -> None:
        self.running_status = running_status
        self.check = check
        self._icon = Icon("wait")
        self._status = note("Waiting")
        super().__init__(self._icon, Column(Text(name), self._status, gap=2), gap=14, pad=(0, 4))

    def show_status(self, status: str) -> None:
        """Replace the line under the check's name."""
        self._status.text = status

    def show_result(self, message: str, *, passed: bool) -> None:
        """Show that the check has ended, and what it found."""
        self._icon.draw("tick" if passed else "alert")
        self._icon.color = theme.GOOD if passed else theme.BAD
        self.show_status(as_sentence(message))


class _SelfTest:
    """One run of the self-test. The checks run one after another, in the background."""

    def __init__(self, view: MainView) -> None:
        self._view = view
        self._failed_count = 0

        controller = view.controller
        self._models_row = _CheckRow("Models", "Checking", self._check_models)
        self._rows = [
            _CheckRow("Microphone", "Say something", lambda: self_test.check_microphone(controller.platform)),
            self._models_row,
            _CheckRow("Connection", "Calling the server", lambda: self_test.check_connection(controller.account)),
        ]

    def start(self) -> None:
        """Open the sheet, and begin the first check."""
        # The checks hold the microphone and the models, so the sheet cannot be dismissed while they run.
        self._sheet = self._view.open_sheet("Self-test", *self._rows, dismiss_action=lambda: None)
        self._run_check(0)

    def _check_models(self) -> str:
        progress = functools.partial(call_on_ui_thread, self._models_row.show_status)
        return self_test.check_models(self._view.controller.platform, progress)

    def _run_check(self, index: int) -> None:
        row = self._rows[index]
        row.show_status(row.running_status)
        self._view.run_in_background(
            row.check,
            on_success=lambda message: self._finish_check(index, message, passed=True),
            on_error=lambda message: self._finish_check(index, message, passed=False),
        )

    def _finish_check(self, index: int, message: str, *, passed: bool) -> None:
        self._rows[index].show_result(message, passed=passed)
        if not passed:
            self._failed_count += 1

        if index + 1 < len(self._rows):
            self._run_check(index + 1)
        else:
            self._show_verdict()

    def _show_verdict(self) -> None:
        verdict = "Everything works."
        if self._failed_count:
            verdict = f"{self._failed_count} of {len(self._rows)} checks failed."
        close_button = PillButton("Close", self._view.close_sheet)
        self._sheet.body.set_children(*self._rows, Text(verdict, theme.LABEL), close_button)
        self._sheet.dismiss_action = self._view.close_sheet
