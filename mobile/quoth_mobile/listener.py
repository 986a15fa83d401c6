"""Listening, from the microphone to the outbox. It runs in Android's service, or in a thread on a desktop."""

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
from quoth_mobile.board import Board, Phase, Wish
from quoth_mobile.faults import explain
from quoth_mobile.host import Host
from quoth_mobile.preferences import Preferences

_POLL_SECONDS = 0.2
_LAST_SEND_SECONDS = 5


class Notification(Protocol):
    def show(self, phase: Phase) -> None: ...

    def take_wish(self) -> Wish | None:
        """The button that was last tapped, once."""


def listen(host: Host, notification: Notification | None = None) -> None:
    """Do as the board wishes until it wishes a stop. An error that ends it is left on the board."""
    board = Board(host.folder)
    with board.held():
        note = ""
        try:
            board.report(Phase.STARTING)
            preferences = Preferences(host.folder)
            destination = preferences.current()
            if destination is None:
                raise QuothError("pair with a server first")
            with Account(host, destination) as account, contextlib.suppress(_CalledOff):
                _Listener(host, board, account, notification).run(preferences.language())
        except Exception as error:
            note = explain(error)
        board.report(Phase.STOPPED, note)


class _CalledOff(Exception):
    """A stop was wished before listening began."""


class _Listener:
    def __init__(self, host: Host, board: Board, account: Account, notification: Notification | None) -> None:
        self._host, self._board, self._account, self._notification = host, board, account, notification
        self._ended = threading.Event()
        self._error: Exception | None = None

    def run(self, language: str | None) -> None:
        with speech_models.load(self._host, self._on_progress) as models:
            self._on_progress("Opening the microphone")
            source = LiveSource(self._host.microphone())
            pipeline = Pipeline(models, self._account.profile, self._on_event, language=language)
            hearing = threading.Thread(target=self._hear, args=(pipeline, source), name="quoth-pipeline", daemon=True)
            hearing.start()
            try:
                self._obey(source)
            finally:
                pipeline.stop()
                hearing.join()
                self._account.journal.end_gaps(datetime.now(UTC))
        if self._error:
            raise self._error
        self._send_the_last()

    def _on_progress(self, doing: str) -> None:
        if self._wish() is Wish.STOP:
            raise _CalledOff
        self._board.report(Phase.STARTING, doing)

    def _hear(self, pipeline: Pipeline, source: LiveSource) -> None:
        try:
            pipeline.run(source)
        except Exception as error:
            self._error = error
        self._ended.set()

    def _obey(self, source: LiveSource) -> None:
        obeyed = None
        while (wish := self._wish()) is not Wish.STOP:
            if wish is not obeyed:
                (source.pause if wish is Wish.PAUSE else source.resume)()
                self._enter(Phase.PAUSED if wish is Wish.PAUSE else Phase.LISTENING)
                obeyed = wish
            if self._ended.wait(_POLL_SECONDS):
                return
        self._enter(Phase.FINISHING)

    def _wish(self) -> Wish:
        if self._notification and (tapped := self._notification.take_wish()):
            self._board.wish(tapped)
        return self._board.wished()

    def _enter(self, phase: Phase) -> None:
        self._board.report(phase)
        if self._notification:
            self._notification.show(phase)

    def _on_event(self, event: Event) -> None:
        match event:
            case Level():
                self._board.show_level(event.loudness, event.speaking)
            case Utterance():
                self._account.journal.add(event)
            case Gap():
                self._board.show_level(0, speaking=False)
                self._account.journal.note_gap(event)
            case Behind():
                self._board.report_behind(event.seconds)

    def _send_the_last(self) -> None:
        """With the app closed, nothing else would send the last words until it is opened again."""
        for _ in range(round(_LAST_SEND_SECONDS / _POLL_SECONDS)):
            status = self._account.profile.outbox.status()
            if status.error or not status.pending:
                return
            time.sleep(_POLL_SECONDS)
