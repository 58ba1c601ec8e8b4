"""Holds a served game to a pace, which a presenter can change from another thread."""

import threading
import time

SLOWEST, FASTEST = 0.01, 1e6
_BREAK = 2.0  # seconds between two games on the page


class Pace:
    """`rate` is in rounds a second. With `stops`, it pauses by itself before each game."""

    def __init__(self, rate: float) -> None:
        self.rate, self.paused, self.stops = rate, False, False
        self._changed, self._steps, self._last = threading.Condition(), 0, 0.0

    def change(self, *, rate: float | None = None, paused: bool | None = None, stops: bool | None = None) -> None:
        with self._changed:
            self.rate = self.rate if rate is None else min(max(rate, SLOWEST), FASTEST)
            self.stops = self.stops if stops is None else stops
            if paused is not None:
                self.paused, self._steps = paused, 0
            self._changed.notify_all()

    def step(self) -> None:
        """Pause, after one more round."""
        with self._changed:
            self.paused, self._steps = True, self._steps + 1
            self._changed.notify_all()

    def take_break(self) -> None:
        """A game has ended, and its last round stays in view for a while."""
        with self._changed:
            self.paused |= self.stops
            self._changed.wait_for(lambda: self.paused, min(_BREAK, 40 / self.rate))
            while self.paused and not self._steps:
                self._changed.wait(1)

    def wait(self) -> None:
        """Until the next round may be shown."""
        with self._changed:
            while True:
                now, due = time.monotonic(), self._last + 1 / self.rate
                if self._steps or (now >= due and not self.paused):
                    self._last, self._steps = now if self._steps else max(due, now - 0.1), max(0, self._steps - 1)
                    return
                self._changed.wait(1 if self.paused else due - now)
