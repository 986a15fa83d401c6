"""A background thread that checks whether the server answers, and keeps the device's copy of the scope current."""

import threading
import time

from quoth import QuothError
from quoth_mobile.account import Account
from quoth_mobile.errors import describe_error

_CHECK_INTERVAL_SECONDS = 10
_OFFLINE_CHECK_INTERVAL_SECONDS = 3
# Listening changes the scope all the time, and each refresh fetches every record that the device keeps.
_MIN_REFRESH_INTERVAL_SECONDS = 60


class ServerSync:
    """Polls the scope's revision, and refreshes the account when that has changed."""

    def __init__(self, account: Account, visible: threading.Event) -> None:
        """Start the thread. It makes no calls while `visible` is clear."""
        self._account = account
        self._visible = visible
        self._woken = threading.Event()
        self._stopped = threading.Event()
        self._synced_revision: int | None = None
        self._next_refresh_at = 0.0
        self.last_error: QuothError | None = None
        """Why the latest check failed, or None if the server answered."""
        self._thread = threading.Thread(target=self._run, name="quoth-server-sync", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        """Check the server now, and allow a refresh however recent the last one was."""
        self._next_refresh_at = 0.0
        self._woken.set()

    def stop(self) -> None:
        """End the thread and close the account. Closing it also cuts short a call that is under way."""
        self._stopped.set()
        self._woken.set()
        self._account.close()
        self._thread.join()

    def _run(self) -> None:
        while True:
            self._woken.clear()
            if self._stopped.is_set():
                return

            if self._visible.is_set():
                try:
                    self._sync_once()
                except Exception as error:
                    if not self._stopped.is_set():
                        self.last_error = error if isinstance(error, QuothError) else QuothError(describe_error(error))

            self._woken.wait(_OFFLINE_CHECK_INTERVAL_SECONDS if self.last_error else _CHECK_INTERVAL_SECONDS)

    def _sync_once(self) -> None:
        revision = self._account.fetch_revision()

        # The server answers, so an outbox that is backing off after a failure can try again at once.
        outbox = self._account.profile.outbox
        if self.last_error or outbox.status().error:
            outbox.hurry()
        self.last_error = None

        if revision == self._synced_revision or time.monotonic() < self._next_refresh_at:
            return
        if self._account.refresh():
            self._synced_revision = revision
            self._next_refresh_at = time.monotonic() + _MIN_REFRESH_INTERVAL_SECONDS
