"""The app without its screens. Its methods read files or the network, so the UI calls them from other threads."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from quoth import ConflictError, OutboxStatus, Pairing, QuothError
from quoth_edge.enrolment import enrol
from quoth_edge.events import Failure, Gap, Level
from quoth_edge.microphone import LiveSource
from quoth_edge.profile import Profile
from quoth_edge.voices import Voice
from quoth_mobile import speech_models
from quoth_mobile.account import Account, identify
from quoth_mobile.board import Board, ListenerState, Phase, Wish
from quoth_mobile.host import Host, Progress
from quoth_mobile.journal import Line
from quoth_mobile.preferences import Destination, Preferences
from quoth_mobile.upkeep import Upkeep
from quoth_mobile.wording import speaker_label

ENROLMENT_SECONDS = 10

_TRANSCRIPT_AGE = timedelta(hours=12)
_TRANSCRIPT_LINES = 50


@dataclass(frozen=True, slots=True)
class Overview:
    """All that changes by itself while a screen shows it."""

    destination: Destination
    listener: ListenerState
    outbox: OutboxStatus
    """Its error is also set when nothing is pending but the server does not answer."""
    failures: list[Failure]
    speakers: list[tuple[Voice, str]]
    """Each with its label."""
    transcript: list[Line | Gap]
    history_changes: int


@dataclass(frozen=True, slots=True)
class Offer:
    """A link that the user has accepted, and that works."""

    pairing: Pairing
    server: str
    movable: Destination | None
    """The destination in use, if this may be the same one under another address or certificate."""


class Core:
    def __init__(self, host: Host) -> None:
        self.host, self.preferences, self.board = host, Preferences(host.folder), Board(host.folder)
        self.visible = threading.Event()
        self.visible.set()
        self.problem: str | None = None
        """Why the saved pairing could not be opened."""
        self._account: Account | None = None
        self._upkeep: Upkeep | None = None
        self._switching = threading.RLock()

    @property
    def account(self) -> Account:
        if account := self._account:
            return account
        raise QuothError("pair with a server first")

    def open(self) -> None:
        """Take up the saved pairing, if there is one."""
        with self._switching:
            self.problem = None
            if destination := self.preferences.current():
                try:
                    self._account = Account(self.host, destination)
                except QuothError as error:
                    self.problem = f"{error}; pair again"
                else:
                    self._upkeep = Upkeep(self._account, self.visible)

    def close(self) -> None:
        with self._switching:
            upkeep, self._upkeep, self._account = self._upkeep, None, None
            if upkeep:
                upkeep.stop()

    def look_now(self) -> None:
        """Try the server without waiting for the next time. This alone does not block."""
        if upkeep := self._upkeep:
            upkeep.poke()

    def overview(self) -> Overview | None:
        """None while it is not paired."""
        with self._switching:
            if not (self._account and self._upkeep):
                return None
            profile, journal = self._account.profile, self._account.journal
            outbox = profile.outbox.status()
            if trouble := self._upkeep.trouble:
                outbox = OutboxStatus(outbox.pending, outbox.rejected, str(trouble), trouble.reason)
            listener = self._listener()
            items = journal.transcript(datetime.now(UTC) - _TRANSCRIPT_AGE, _TRANSCRIPT_LINES)
            lines = iter(self._account.labelled(item for item in items if isinstance(item, Line)))
            return Overview(
                self._account.destination,
                listener,
                outbox,
                profile.failures(),
                [(voice, speaker_label(voice.id, voice.name)) for voice in profile.voices()],
                [next(lines) if isinstance(item, Line) else item for item in items],
                journal.changes(),
            )

    def consider(self, pairing: Pairing) -> Offer:
        server, current = identify(pairing), self.preferences.current()
        known = any((old.server, old.scope) == (server, pairing.scope) for old in self.preferences.destinations())
        return Offer(pairing, server, current if current and not known and current.scope == pairing.scope else None)

    def pair(self, offer: Offer, *, move: bool = False) -> None:
        """Only with `move` does what was queued for another destination go to this one."""
        pairing = offer.pairing
        sealed = self.host.seal(pairing.link.encode())
        self._end_listening()
        with self._switching:
            self.close()
            try:
                moved = offer.movable if move else None
                self.preferences.use(offer.server, pairing.scope, pairing.address, sealed, moved)
            finally:
                self.open()

    def unpair(self) -> None:
        """Erase the key and all that the device holds for this destination."""
        self._end_listening()
        with self._switching:
            destination = self.account.destination
            self.close()
            self.preferences.erase(destination)

    def earlier_destinations(self) -> list[tuple[Destination, int]]:
        """Each with how many entries were never sent to it."""
        return [(old, unsent(old)) for old in self.preferences.destinations() if not old.sealed_link]

    def start_listening(self) -> None:
        self.host.ask_for_microphone()
        self._listener()
        if self.board.call():
            try:
                self.host.start_listener()
            except QuothError as error:
                self.board.report(Phase.STOPPED, str(error))

    def check_idle(self) -> None:
        """There is one microphone, and a phone has no room for the models twice."""
        if self._listener().phase is not Phase.STOPPED:
            raise ConflictError("stop listening first")

    def enrol(self, name: str, progress: Progress, on_level: Callable[[Level], None]) -> Voice:
        """What `on_level` raises ends it, with nothing learned."""
        self.check_idle()
        self.host.ask_for_microphone()
        with speech_models.load(self.host, progress) as models:
            source = LiveSource(self.host.microphone())
            return enrol(models, self.account.profile, source, name or None, ENROLMENT_SECONDS, on_level)

    def _listener(self) -> ListenerState:
        last_phase = self.board.clear_if_dead()
        if last_phase in (Phase.LISTENING, Phase.FINISHING, Phase.PAUSED) and (account := self._account):
            now = datetime.now(UTC)
            account.journal.end_gaps(now)
            if last_phase is Phase.LISTENING:
                account.journal.note_gap(Gap(min(self.board.last_heard(), now), now, "the system ended listening"))
        return self.board.state()

    def _end_listening(self) -> None:
        """The listener holds the last key and profile."""
        self.board.wish(Wish.STOP)
        while self._listener().phase is not Phase.STOPPED:
            time.sleep(0.1)


def unsent(destination: Destination) -> int:
    status = Profile(destination.folder, destination.scope).outbox.status()
    return status.pending + status.rejected
