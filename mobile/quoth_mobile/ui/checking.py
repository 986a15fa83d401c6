"""The self-test's sheet."""

import functools
from collections.abc import Callable

from quoth_mobile import self_test
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import Pill, note
from quoth_mobile.ui.icons import Icon
from quoth_mobile.ui.layout import Column, Row, Text
from quoth_mobile.ui.shell import Shell, on_ui_thread
from quoth_mobile.wording import sentence


class _Step(Row):
    def __init__(self, name: str, doing: str, check: Callable[[], str]) -> None:
        self.doing, self.check = doing, check
        self._icon, self._finding = Icon("wait"), note("Waiting")
        super().__init__(self._icon, Column(Text(name), self._finding, gap=2), gap=14, pad=(0, 4))

    def say(self, finding: str) -> None:
        self._finding.text = finding

    def end(self, passed: bool, finding: str) -> None:
        self._icon.draw("tick" if passed else "alert")
        self._icon.color = theme.GOOD if passed else theme.BAD
        self.say(sentence(finding))


def run_self_test(shell: Shell) -> None:
    shell.run(shell.core.check_idle, lambda _: _begin(shell))


def _begin(shell: Shell) -> None:
    core, failed = shell.core, list[_Step]()
    models: _Step = _Step(
        "Models", "Checking", lambda: self_test.models(core.host, functools.partial(on_ui_thread, models.say))
    )
    steps = [
        _Step("Microphone", "Say something", lambda: self_test.microphone(core.host)),
        models,
        _Step("Connection", "Calling the server", lambda: self_test.connection(core.account)),
    ]
    # It holds the microphone and the models, so it cannot be left while it runs.
    sheet = shell.open_sheet("Self-test", *steps, leave=lambda: None)

    def run(remaining: list[_Step]) -> None:
        if not remaining:
            verdict = f"{len(failed)} of {len(steps)} checks failed." if failed else "Everything works."
            sheet.body.hold(*steps, Text(verdict, theme.LABEL), Pill("Close", shell.close_sheet))
            sheet.leave = shell.close_sheet
            return
        step, *rest = remaining

        def end(passed: bool, finding: str) -> None:
            step.end(passed, finding)
            failed.extend([] if passed else [step])
            run(rest)

        step.say(step.doing)
        shell.run(step.check, functools.partial(end, True), functools.partial(end, False))

    run(steps)
