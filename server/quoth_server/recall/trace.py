"""Time the stages of a recall."""

import time


class Trace:
    """A stopwatch that adds up the milliseconds of each stage of a recall."""

    def __init__(self) -> None:
        self.milliseconds: dict[str, float] = {}
        self._last_lap = time.perf_counter()

    def lap(self, stage: str) -> None:
        """Charge the time since the last lap to a stage."""
        now = time.perf_counter()
        self.milliseconds[stage] = self.milliseconds.get(stage, 0) + (now - self._last_lap) * 1000
        self._last_lap = now
