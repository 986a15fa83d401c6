"""The app's logic, without its screens: pairing, starting to listen, enrolment, and the state that the screens show."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from quoth import ConflictError, OutboxStatus, Pairing, QuothError
from quoth_edge.enrolment import enrol
from quoth_edge.events import Failure, Gap, Level
from quoth_edge.microphone import LiveSource
from quoth_edge.profile import Profile
from quoth_edge.voice_store import Voice
from quoth_mobile import speech_models
from quoth_mobile.account import Account, identify_server
from quoth_mobile.formatting import speaker_label
from quoth_mobile.history import HistoryLine
from quoth_mobile.listener_channel import Command, ListenerChannel, ListenerState, Phase
from quoth_mobile.platform_interface import Platform, Progress
from quoth_mobile.preferences import Destination, Preferences
from quoth_mobile.server_sync import ServerSync

ENROLMENT_SECONDS = 10

_MAX_TRANSCRIPT_AGE = timedelta(hours=12)
_MAX_TRANSCRIPT_LINES = 50
_STOP_POLL_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class AppState:
    """A snapshot of everything that can change by itself while a screen shows it."""

    destination: Destination
    listener: ListenerState
    outbox: OutboxStatus
    """Its error is also set when nothing is pending but the server does not answer."""
    failures: list[Failure]
    """The speech that could not be recognised."""
    speakers: list[tuple[Voice, str]]
    """The known voices, each with its label."""
    transcript: list[HistoryLine | Gap]
    """The latest of what this device heard and missed, oldest first."""
    history_change_count: int
    """Grows whenever the local history changes."""

    @property
    def speaker_labels(self) -> list[tuple[str, str]]:
        """The id and the label of each known voice. Unlike `speakers`, this does not change with every utterance."""
        return [(voice.id, label) for voice, label in self.speakers]


@dataclass(frozen=True, slots=True)
class CheckedPairing:
    """A pairing link that the user has accepted, and that has been found to work."""

    pairing: Pairing
    server_id: str
    possibly_moved: Destination | None
    """The destination in use, if this link may be for the same server under another address or certificate."""


class AppController:
    """What the screens call. Its methods read files or the network, so the UI calls them from other threads."""

    def __init__(self, platform: Platform) -> None:
        self.platform = platform
        self.preferences = Preferences(platform.folder)
        self.listener_channel = ListenerChannel(platform.folder)
        self.visible = threading.Event()
        """Set while the app is on the screen. Polling rests while it is clear."""
        self.visible.set()
        self.open_error: str | None = None
        """Why the saved pairing could not be opened."""
        self._account: Account | None = None
        self._server_sync: ServerSync | None = None
        self._account_lock = threading.RLock()  # Held while the account is opened, closed or read for `read_state`.

    @property
    def account(self) -> Account:
        """The account in use. Raises if the app is not paired, or is between two pairings."""
        if account := self._account:
            return account
        raise QuothError("pair with a server first")

    def open(self) -> None:
        """Open the saved pairing, if there is one. If that fails, `open_error` says why."""
        with self._account_lock:
            self.open_error = None
            destination = self.preferences.current_destination()
            if not destination:
                return
            try:
                self._account = Account(self.platform, destination)
            except QuothError as error:
                self.open_error = f"{error}; pair again"
            else:
                self._server_sync = ServerSync(self._account, self.visible)

    def close(self) -> None:
        """Close the account in use, if there is one."""
        with self._account_lock:
            server_sync = self._server_sync
            self._server_sync = None
            self._account = None
            if server_sync:
                server_sync.stop()  # This also closes the account.

    def sync_now(self) -> None:
        """Have the server checked now, in the background. This does not block, so the UI thread may call it."""
        if server_sync := self._server_sync:
            server_sync.wake()

    def read_state(self) -> AppState | None:
        """Return the current state from the device's files, or None if the app is not paired."""
        with self._account_lock:
            account = self._account
            if not account or not self._server_sync:
                return None

            outbox = account.profile.outbox.status()
            if sync_error := self._server_sync.last_error:
                outbox = replace(outbox, error=str(sync_error), reason=sync_error.reason)
            listener = self._read_listener_state()  # Before the transcript, to which this may add a gap.
            transcript = _read_transcript(account)

            return AppState(
                destination=account.destination,
                listener=listener,
                outbox=outbox,
                failures=account.profile.failures(),
                speakers=[(voice, speaker_label(voice.id, voice.name)) for voice in account.profile.voices()],
                transcript=transcript,
                history_change_count=account.history.change_count(),
            )

    def check_pairing(self, pairing: Pairing) -> CheckedPairing:
        """Try a pairing link against its server, and raise if it does not work. Nothing is saved."""
        server_id = identify_server(pairing)
        current = self.preferences.current_destination()
        is_known = any(
            destination.server_id == server_id and destination.scope == pairing.scope
            for destination in self.preferences.destinations()
        )
        if current and not is_known and current.scope == pairing.scope:
            return CheckedPairing(pairing, server_id, possibly_moved=current)
        return CheckedPairing(pairing, server_id, possibly_moved=None)

    def pair(self, checked: CheckedPairing, *, move: bool = False) -> None:
        """Stop listening, then save a pairing and switch to it.

        With `move`, the new pairing takes over the outbox and voices of `checked.possibly_moved`. That is the only way
        for what was queued for one server to go to another.
        """
        pairing = checked.pairing
        sealed_link = self.platform.seal(pairing.link.encode())
        self._stop_listener_and_wait()
        with self._account_lock:
            self.close()
            try:
                self.preferences.switch_destination(
                    server_id=checked.server_id,
                    scope=pairing.scope,
                    address=pairing.address,
                    sealed_link=sealed_link,
                    moved_from=checked.possibly_moved if move else None,
                )
            finally:
                self.open()

    def unpair(self) -> None:
        """Stop listening, then erase the key and all that the device holds for this destination."""
        self._stop_listener_and_wait()
        with self._account_lock:
            destination = self.account.destination
            self.close()
            self.preferences.erase_destination(destination)

    def earlier_destinations(self) -> list[tuple[Destination, int]]:
        """Return the destinations that are no longer in use, each with how many entries were never sent to it."""
        earlier = [destination for destination in self.preferences.destinations() if not destination.sealed_link]
        return [(destination, _count_unsent(destination)) for destination in earlier]

    def start_listening(self) -> None:
        """Get permission to record, and start the listener unless it is running."""
        self.platform.ask_for_microphone()
        self._recover_from_dead_listener()
        if self.listener_channel.request_listening():
            try:
                self.platform.start_listener()
            except QuothError as error:
                self.listener_channel.report_phase(Phase.STOPPED, str(error))

    def check_not_listening(self) -> None:
        """Raise if the listener is running. There is one microphone, and a phone has no room for the models twice."""
        if self._read_listener_state().phase is not Phase.STOPPED:
            raise ConflictError("stop listening first")

    def enrol(self, name: str, progress: Progress, on_level: Callable[[Level], None]) -> Voice:
        """Learn the owner's voice from the microphone. To cancel, with nothing learned, `on_level` may raise."""
        self.check_not_listening()
        self.platform.ask_for_microphone()
        with speech_models.load(self.platform, progress) as models:
            source = LiveSource(self.platform.create_microphone())
            profile = self.account.profile
            return enrol(models, profile, source, name=name or None, seconds=ENROLMENT_SECONDS, on_level=on_level)

    def _read_listener_state(self) -> ListenerState:
        self._recover_from_dead_listener()
        return self.listener_channel.read_state()

    def _recover_from_dead_listener(self) -> None:
        """If the listener was killed, mark it as stopped, and show in the transcript what it missed."""
        last_phase = self.listener_channel.clear_if_dead()
        account = self._account
        if not account or last_phase not in (Phase.LISTENING, Phase.FINISHING, Phase.PAUSED):
            return

        now = datetime.now(UTC)
        account.history.end_open_gaps(now)
        if last_phase is Phase.LISTENING:
            killed_at = min(self.listener_channel.last_level_time(), now)
            account.history.save_gap(Gap(killed_at, now, "the system ended listening"))

    def _stop_listener_and_wait(self) -> None:
        """Stop the listener. It must be gone before the pairing changes, since it uses the old key and profile."""
        self.listener_channel.send_command(Command.STOP)
        while self._read_listener_state().phase is not Phase.STOPPED:
            time.sleep(_STOP_POLL_SECONDS)


def _read_transcript(account: Account) -> list[HistoryLine | Gap]:
    """Return the latest lines and gaps, with the speakers' current names."""
    items = account.history.transcript(datetime.now(UTC) - _MAX_TRANSCRIPT_AGE, _MAX_TRANSCRIPT_LINES)
    lines = [item for item in items if isinstance(item, HistoryLine)]
    named_lines = {line.id: line for line in account.with_current_names(lines)}
    return [named_lines[item.id] if isinstance(item, HistoryLine) else item for item in items]


def _count_unsent(destination: Destination) -> int:
    status = Profile(destination.folder, destination.scope).outbox.status()
    return status.pending + status.rejected
