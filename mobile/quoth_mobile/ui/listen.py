"""The capture screen: the level, the live transcript, and whatever keeps speech from reaching the server."""

from collections.abc import Callable

from kivy.clock import Clock
from kivy.uix.widget import Widget

from quoth_edge.events import Failure, Gap
from quoth_mobile import wording
from quoth_mobile.board import Phase, Wish
from quoth_mobile.core import Overview
from quoth_mobile.journal import Line
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import Chip, Empty, Meter, Notice, Pill
from quoth_mobile.ui.delivery import show_delivery
from quoth_mobile.ui.layout import Column, Listing, Row, Scroller, Text
from quoth_mobile.ui.lines import LineRow
from quoth_mobile.ui.pair import ask_for_link
from quoth_mobile.ui.shell import Screen, Shell

_LEVEL_SECONDS = 0.1
_EMPTY = {
    True: ("Go ahead and talk", "Each turn appears here a moment after it ends."),
    False: ("Nothing heard yet", "Speech becomes text on this device. Let people know before you start listening."),
}


class ListenScreen(Screen):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._phase = Phase.STOPPED
        self._chip, self._transcript, self._buttons = Listing(size_hint_x=None), Listing(), Listing()
        self._chip.bind(minimum_width=self._chip.setter("width"))
        self._troubles = [Listing() for _ in range(4)]
        self._notices = Column(gap=8, pad=(theme.MARGIN, 0))
        self._meter, self._caption = Meter(), Text("", theme.NOTE, theme.MUTED, centred=True)
        controls = Column(self._meter, self._caption, self._buttons, fill=theme.SURFACE, radius=24, pad=(16,), gap=10)
        self.add_widget(self.title("Listen", self._chip))
        self.add_widget(self._notices)
        self.add_widget(Scroller(Column(self._transcript, pad=(theme.MARGIN, 4)), follow=True))
        self.add_widget(Row(controls, pad=(theme.MARGIN, 8, theme.MARGIN, 2)))
        Clock.schedule_interval(self._show_level, _LEVEL_SECONDS)

    def update(self, overview: Overview) -> None:
        listener, delivery = overview.listener, wording.delivery(overview.outbox)
        self._phase, stopped = listener.phase, listener.phase is Phase.STOPPED
        self._chip.show([delivery], self._delivery_chip)
        self._caption.text = _caption(overview)
        self._buttons.show([listener.phase], self._controls)
        self._transcript.show(overview.transcript or [listener.phase is Phase.LISTENING], self._row)
        error, key, behind, failures = self._troubles
        error.show([listener.note] if stopped and listener.note else [], _error_notice)
        key.show([delivery.detail] if delivery.needs_pairing else [], self._key_notice)
        behind.show([wording.length(listener.behind)] if listener.behind and not stopped else [], _behind_notice)
        failures.show([(overview.failures, stopped)] if overview.failures else [], self._failure_notice)
        shown = [trouble for trouble in self._troubles if trouble.children]
        if shown != self._notices.children[::-1]:
            self._notices.hold(*shown)

    def _show_level(self, _: float) -> None:
        if self.parent:
            self._meter.add(*(self.core.board.level() if self._phase is Phase.LISTENING else (0, False)))

    def _delivery_chip(self, delivery: wording.Delivery) -> Chip:
        return Chip(delivery.summary, theme.TONES[delivery.tone], lambda: show_delivery(self.shell))

    def _controls(self, phase: Phase) -> Widget:
        stop = Pill("Stop", self._wisher(Wish.STOP), icon="stop")
        match phase:
            case Phase.STOPPED:
                return Pill(
                    "Start listening", lambda: self.shell.run(self.core.start_listening), "primary", "microphone"
                )
            case Phase.LISTENING:
                return Row(Pill("Pause", self._wisher(Wish.PAUSE), icon="pause"), stop, gap=8)
            case Phase.PAUSED:
                return Row(Pill("Resume", self._wisher(Wish.LISTEN), "primary", "microphone"), stop, gap=8)
            case Phase.STARTING:
                return stop
        return Row(Text("Writing down the last words", theme.NOTE, centred=True), pad=(0, 14))

    def _wisher(self, wish: Wish) -> Callable[[], None]:
        return lambda: self.shell.run(lambda: self.core.board.wish(wish))

    def _row(self, item: Line | Gap | bool) -> Widget:
        if isinstance(item, Line):
            return LineRow(self.shell, item)
        if isinstance(item, Gap):
            colour = theme.MUTED if item.end else theme.ACCENT
            return Row(Text(wording.gap(item), theme.CAPTION, colour, centred=True), pad=(16, 10))
        return Empty("microphone", *_EMPTY[item])

    def _key_notice(self, detail: str) -> Notice:
        return Notice(detail, theme.BAD, Pill("Pair again", lambda: ask_for_link(self.shell)))

    def _failure_notice(self, state: tuple[list[Failure], bool]) -> Notice:
        shell, (failures, stopped) = self.shell, state
        lost, latest = wording.length(sum(failure.seconds for failure in failures)), failures[-1]

        def retry() -> None:
            told = "It will be tried again when you next listen." if stopped else "Trying again."
            shell.run(lambda: self.core.account.profile.retry(), lambda _: shell.toast(told))

        def discard() -> None:
            ids = [failure.id for failure in failures]
            shell.confirm(
                "Discard this speech?",
                f"{lost} of audio is erased without being written down.",
                "Erase",
                lambda: shell.run(lambda: self.core.account.profile.discard(ids)),
            )

        message = f"{lost} of speech could not be recognised, last at {wording.clock(latest.time)}: {latest.message}"
        return Notice(wording.sentence(message), theme.BAD, Pill("Retry", retry), Pill("Discard", discard))


def _caption(overview: Overview) -> str:
    listener = overview.listener
    if listener.phase is Phase.STARTING and listener.note:
        return listener.note
    deaf = any(isinstance(item, Gap) and not item.end for item in overview.transcript)
    return "Waiting for the microphone" if deaf and listener.phase is Phase.LISTENING else listener.phase.caption


def _error_notice(message: str) -> Notice:
    return Notice(wording.sentence(message), theme.BAD)


def _behind_notice(length: str) -> Notice:
    return Notice(f"Recognition is {length} behind. That speech waits on this device, and is not lost.", theme.ACCENT)
