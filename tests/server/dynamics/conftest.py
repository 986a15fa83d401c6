import pytest

from quoth_server.domain import times


class Clock:
    def __init__(self):
        self.real, self.ahead = times.now, 0

    def __call__(self):
        return self.real() + self.ahead

    def wait(self, *, days=0, minutes=0):
        self.ahead += int((days + minutes / 1440) * times.DAY)


@pytest.fixture
def clock(monkeypatch):
    """That of a server in this process."""
    monkeypatch.setattr(times, "now", own := Clock())
    return own
