"""A thread that learns whether the server answers, and keeps the device's copy of the scope current."""

import threading
import time

from quoth import QuothError
from quoth_mobile.account import Account
from quoth_mobile.faults import explain

_PROBE_SECONDS = 10
_OFFLINE_PROBE_SECONDS = 3
_REFRESH_SECONDS = 60  # Listening changes the scope all the time, and each refresh fetches all that is kept.


class Upkeep:
    def __init__(self, account: Account, visible: threading.Event) -> None:
        """It rests while `visible` is clear."""
        self._account, self._visible = account, visible
        self._poked, self._stopped = threading.Event(), threading.Event()
        self._revision: int | None = None
        self._refresh_at = 0.0
        self.trouble: QuothError | None = None
        """Why the server did not answer last time."""
        self._thread = threading.Thread(target=self._run, name="quoth-upkeep", daemon=True)
        self._thread.start()

    def poke(self) -> None:
        """Look now."""
        self._refresh_at = 0.0
        self._poked.set()

    def stop(self) -> None:
        """Close the account, which also cuts short a call that is under way."""
        self._stopped.set()
        self._poked.set()
        self._account.close()
        self._thread.join()

    def _run(self) -> None:
        while True:
            self._poked.clear()
            if self._stopped.is_set():
                return
            if self._visible.is_set():
                try:
                    self._look()
                except Exception as error:
                    if not self._stopped.is_set():
                        self.trouble = error if isinstance(error, QuothError) else QuothError(explain(error))
            self._poked.wait(_OFFLINE_PROBE_SECONDS if self.trouble else _PROBE_SECONDS)

    def _look(self) -> None:
        revision = self._account.revision()
        if self.trouble or self._account.profile.outbox.status().error:
            self._account.profile.outbox.hurry()
        self.trouble = None
        if revision != self._revision and time.monotonic() >= self._refresh_at and self._account.refresh():
            self._revision, self._refresh_at = revision, time.monotonic() + _REFRESH_SECONDS
