"""The Listen tab: the sound level, the live transcript, and whatever keeps speech from reaching the server."""

from kivy.clock import Clock
from kivy.uix.widget import Widget

from quoth_edge.events import Failure, Gap
from quoth_mobile.controller import AppState
from quoth_mobile.formatting import (
    OutboxDescription,
    as_sentence,
    describe_gap,
    describe_outbox,
    format_duration,
    format_time,
)
from quoth_mobile.history import HistoryLine
from quoth_mobile.listener_channel import Command, Phase
from quoth_mobile.ui import theme
from quoth_mobile.ui.controls import Action, EmptyState, LevelMeter, Notice, PillButton, StatusChip, button_row
from quoth_mobile.ui.layout import Column, ItemList, Row, Scroller, Text
from quoth_mobile.ui.line_row import LineRow
from quoth_mobile.ui.main_view import MainView, Screen, title_bar
from quoth_mobile.ui.outbox_sheet import open_outbox_sheet
from quoth_mobile.ui.pair_screen import ask_for_link

_METER_INTERVAL_SECONDS = 0.1


class ListenScreen(Screen):
    """The outbox's status and any notices, above the transcript and the controls for listening.

    Each part that changes is an `ItemList`, even if it has at most one item, so that it is rebuilt only when its
    item changes.
    """

    def __init__(self, view: MainView) -> None:
        super().__init__(view)
        self._phase = Phase.STOPPED

        self._outbox_chip = ItemList()
        self._outbox_chip.shrink_to_fit()
        self.add_widget(title_bar("Listen", self._outbox_chip))

        self._error_notice = ItemList()
        self._key_notice = ItemList()
        self._behind_notice = ItemList()
        self._failure_notice = ItemList()
        self._notices = Column(gap=8, pad=(theme.MARGIN, 0))
        self.add_widget(self._notices)

        self._transcript = ItemList()
        self.add_widget(Scroller(Column(self._transcript, pad=(theme.MARGIN, 4)), stick_to_end=True))

        self._meter = LevelMeter()
        self._caption = Text("", theme.NOTE, theme.MUTED, centred=True)
        self._buttons = ItemList()
        controls = Column(self._meter, self._caption, self._buttons, fill=theme.SURFACE, radius=24, pad=(16,), gap=10)
        self.add_widget(Row(controls, pad=(theme.MARGIN, 8, theme.MARGIN, 2)))

        Clock.schedule_interval(self._update_meter, _METER_INTERVAL_SECONDS)

    def update(self, app_state: AppState) -> None:
        """Show the latest state of the listener, the outbox and the transcript."""
        self._phase = app_state.listener.phase
        outbox = describe_outbox(app_state.outbox)

        self._outbox_chip.show([outbox], self._build_outbox_chip)
        self._caption.text = _describe_listener(app_state)
        self._buttons.show([self._phase], self._build_buttons)
        if app_state.transcript:
            self._transcript.show(app_state.transcript, self._build_transcript_row)
        else:
            is_listening = self._phase is Phase.LISTENING
            self._transcript.show([is_listening], _build_empty_transcript)
        self._update_notices(app_state, outbox)

    def _update_notices(self, app_state: AppState, outbox: OutboxDescription) -> None:
        listener = app_state.listener
        is_stopped = listener.phase is Phase.STOPPED

        has_error = is_stopped and listener.note
        self._error_notice.show([listener.note] if has_error else [], _build_error_notice)

        self._key_notice.show([outbox.detail] if outbox.needs_pairing else [], self._build_key_notice)

        is_behind = listener.behind_seconds and not is_stopped
        self._behind_notice.show([format_duration(listener.behind_seconds)] if is_behind else [], _build_behind_notice)

        failures = app_state.failures
        self._failure_notice.show([(failures, is_stopped)] if failures else [], self._build_failure_notice)

        # An empty list is left out, since it would still add a gap. Kivy keeps `children` in reverse order.
        notices = [self._error_notice, self._key_notice, self._behind_notice, self._failure_notice]
        visible_notices = [notice for notice in notices if notice.children]
        if visible_notices != self._notices.children[::-1]:
            self._notices.set_children(*visible_notices)

    def _update_meter(self, _: float) -> None:
        if not self.parent:  # Another tab is showing.
            return
        if self._phase is Phase.LISTENING:
            loudness, speaking = self.controller.listener_channel.read_level()
            self._meter.add_level(loudness, speaking)
        else:
            self._meter.add_level(loudness=0, speaking=False)

    def _build_outbox_chip(self, outbox: OutboxDescription) -> StatusChip:
        return StatusChip(outbox.summary, theme.TONE_COLOURS[outbox.tone], lambda: open_outbox_sheet(self.view))

    def _build_buttons(self, phase: Phase) -> Widget:
        stop_button = PillButton("Stop", self._command_action(Command.STOP), icon="stop")
        match phase:
            case Phase.STOPPED:
                return PillButton("Start listening", self._start_listening, kind="primary", icon="microphone")
            case Phase.STARTING:
                return stop_button
            case Phase.LISTENING:
                return button_row(PillButton("Pause", self._command_action(Command.PAUSE), icon="pause"), stop_button)
            case Phase.PAUSED:
                resume = self._command_action(Command.LISTEN)
                return button_row(PillButton("Resume", resume, kind="primary", icon="microphone"), stop_button)
            case Phase.FINISHING:
                return Row(Text("Writing down the last words", theme.NOTE, centred=True), pad=(0, 14))

    def _start_listening(self) -> None:
        self.view.run_in_background(self.controller.start_listening)

    def _command_action(self, command: Command) -> Action:
        """Return an action that sends this command to the listener."""

        def send() -> None:
            self.view.run_in_background(lambda: self.controller.listener_channel.send_command(command))

        return send

    def _build_transcript_row(self, item: HistoryLine | Gap) -> Widget:
        if isinstance(item, HistoryLine):
            return LineRow(self.view, item)
        colour = theme.MUTED if item.end else theme.ACCENT
        return Row(Text(describe_gap(item), theme.CAPTION, colour, centred=True), pad=(16, 10))

    def _build_key_notice(self, message: str) -> Notice:
        return Notice(message, theme.BAD, PillButton("Pair again", lambda: ask_for_link(self.view)))

    def _build_failure_notice(self, item: tuple[list[Failure], bool]) -> Notice:
        """Return the notice for speech that could not be recognised, with buttons to retry or discard it."""
        failures, is_stopped = item
        view = self.view
        length = format_duration(sum(failure.seconds for failure in failures))

        def retry() -> None:
            confirmation = "It will be tried again when you next listen." if is_stopped else "Trying again."
            view.run_in_background(
                lambda: self.controller.account.profile.retry(),
                on_success=lambda _: view.toast(confirmation),
            )

        def discard() -> None:
            failure_ids = [failure.id for failure in failures]
            view.run_in_background(lambda: self.controller.account.profile.discard(failure_ids))

        def confirm_discard() -> None:
            consequence = f"{length} of audio is erased without being written down."
            view.confirm("Discard this speech?", consequence, button_label="Erase", action=discard)

        latest = failures[-1]
        message = f"{length} of speech could not be recognised, last at {format_time(latest.time)}: {latest.message}"
        buttons = [PillButton("Retry", retry), PillButton("Discard", confirm_discard)]
        return Notice(as_sentence(message), theme.BAD, *buttons)


def _describe_listener(app_state: AppState) -> str:
    """Return the caption under the level meter."""
    listener = app_state.listener
    if listener.phase is Phase.STARTING and listener.note:
        return listener.note

    has_open_gap = any(isinstance(item, Gap) and not item.end for item in app_state.transcript)
    if listener.phase is Phase.LISTENING and has_open_gap:
        return "Waiting for the microphone"
    return listener.phase.caption


def _build_empty_transcript(is_listening: bool) -> EmptyState:
    if is_listening:
        return EmptyState("microphone", "Go ahead and talk", "Each turn appears here a moment after it ends.")
    advice = "Speech becomes text on this device. Let people know before you start listening."
    return EmptyState("microphone", "Nothing heard yet", advice)


def _build_error_notice(message: str) -> Notice:
    return Notice(as_sentence(message), theme.BAD)


def _build_behind_notice(length: str) -> Notice:
    return Notice(f"Recognition is {length} behind. That speech waits on this device, and is not lost.", theme.ACCENT)
