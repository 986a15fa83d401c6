"""A clock that tests can move forward."""

import pytest

from quoth_server.domain import times


class Clock:
    """A stand-in for `times.now` that runs ahead of the real time."""

    def __init__(self):
        self.real_now = times.now
        self.offset = 0

    def __call__(self):
        return self.real_now() + self.offset

    def advance(self, *, days=0, minutes=0):
        self.offset += int((days + minutes / 1440) * times.DAY)


@pytest.fixture
def clock(monkeypatch):
    """The clock of any server that runs in this process."""
    clock = Clock()
    monkeypatch.setattr(times, "now", clock)
    return clock
