"""The listener, which runs the voice pipeline on the microphone and follows the app's commands.

It runs in a foreground service on Android, and in a thread on a desktop.
"""

import contextlib
import threading
import time
from datetime import UTC, datetime
from typing import Protocol

from quoth import QuothError
from quoth_edge.events import Behind, Event, Gap, Level, Utterance
from quoth_edge.microphone import LiveSource
from quoth_edge.pipeline import Pipeline
from quoth_mobile import speech_models
from quoth_mobile.account import Account
from quoth_mobile.errors import describe_error
from quoth_mobile.listener_channel import Command, ListenerChannel, Phase
from quoth_mobile.platform_interface import Platform
from quoth_mobile.preferences import Preferences

_POLL_SECONDS = 0.2
_FINAL_SEND_SECONDS = 5


class Notification(Protocol):
    """A system notification that shows the listener's phase, and has buttons to control it."""

    def show(self, phase: Phase) -> None:
        """Update the notification for this phase."""

    def take_command(self) -> Command | None:
        """Return the command of the button that was last tapped, or None. Each tap is returned only once."""


def run_listener(platform: Platform, notification: Notification | None = None) -> None:
    """Listen until told to stop. If an error ends it sooner, that is left in the channel for the app to show."""
    channel = ListenerChannel(platform.folder)
    with channel.lock_listener():
        error_message = ""
        try:
            channel.report_phase(Phase.STARTING)
            preferences = Preferences(platform.folder)
            destination = preferences.current_destination()
            if destination is None:
                raise QuothError("pair with a server first")
            with Account(platform, destination) as account, contextlib.suppress(_StartCancelled):
                _Listener(platform, channel, account, notification).run(preferences.language())
        except Exception as error:
            error_message = describe_error(error)
        channel.report_phase(Phase.STOPPED, error_message)


class _StartCancelled(Exception):
    """The command to stop came before listening had begun."""


class _Listener:
    """One spell of listening. The pipeline runs in a thread of its own, while the caller's polls for commands."""

    def __init__(
        self, platform: Platform, channel: ListenerChannel, account: Account, notification: Notification | None
    ) -> None:
        self._platform = platform
        self._channel = channel
        self._account = account
        self._notification = notification
        self._pipeline_ended = threading.Event()
        self._pipeline_error: Exception | None = None

    def run(self, language: str | None) -> None:
        """Load the models, and listen until told to stop. An error that ends the pipeline is raised here."""
        with speech_models.load(self._platform, self._report_start_up_step) as models:
            self._report_start_up_step("Opening the microphone")
            source = LiveSource(self._platform.create_microphone())
            pipeline = Pipeline(models, self._account.profile, self._on_event, language=language)
            pipeline_thread = threading.Thread(
                target=self._run_pipeline, args=(pipeline, source), name="quoth-pipeline", daemon=True
            )
            pipeline_thread.start()
            try:
                self._follow_commands(source)
            finally:
                pipeline.stop()
                pipeline_thread.join()
                self._account.history.end_open_gaps(datetime.now(UTC))

        if self._pipeline_error:
            raise self._pipeline_error
        self._wait_for_outbox()

    def _report_start_up_step(self, step: str) -> None:
        """Show what is being done, or cancel the start if the user has asked to stop."""
        if self._read_command() is Command.STOP:
            raise _StartCancelled
        self._channel.report_phase(Phase.STARTING, step)

    def _run_pipeline(self, pipeline: Pipeline, source: LiveSource) -> None:
        try:
            pipeline.run(source)
        except Exception as error:
            self._pipeline_error = error
        self._pipeline_ended.set()

    def _follow_commands(self, source: LiveSource) -> None:
        """Pause and resume as told, until the command is to stop or the pipeline ends by itself."""
        previous_command = None
        while (command := self._read_command()) is not Command.STOP:
            if command is not previous_command:
                if command is Command.PAUSE:
                    source.pause()
                    self._enter_phase(Phase.PAUSED)
                else:
                    source.resume()
                    self._enter_phase(Phase.LISTENING)
                previous_command = command
            if self._pipeline_ended.wait(_POLL_SECONDS):
                return
        self._enter_phase(Phase.FINISHING)

    def _read_command(self) -> Command:
        """Return the current command, after passing any tap on the notification into the channel."""
        tapped_command = self._notification.take_command() if self._notification else None
        if tapped_command:
            self._channel.send_command(tapped_command)
        return self._channel.read_command()

    def _enter_phase(self, phase: Phase) -> None:
        self._channel.report_phase(phase)
        if self._notification:
            self._notification.show(phase)

    def _on_event(self, event: Event) -> None:
        """Write a pipeline's event where the app will read it. Failures are already in the profile."""
        match event:
            case Level():
                self._channel.report_level(event.loudness, event.speaking)
            case Utterance():
                self._account.history.add_utterance(event)
            case Gap():
                self._channel.report_level(loudness=0, speaking=False)
                self._account.history.save_gap(event)
            case Behind():
                self._channel.report_behind(event.seconds)

    def _wait_for_outbox(self) -> None:
        """Give the outbox a few seconds to send the last words. If the app is closed, nothing else would send them."""
        for _ in range(round(_FINAL_SEND_SECONDS / _POLL_SECONDS)):
            status = self._account.profile.outbox.status()
            if status.error or not status.pending:
                return
            time.sleep(_POLL_SECONDS)
