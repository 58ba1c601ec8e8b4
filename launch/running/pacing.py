"""Measures a group as it plays, and gives it up for smaller ones if a crash would lose much more than a minute."""

import math
import time
from collections import deque

from unspoken.environment.match import Match
from unspoken.environment.server import Watcher
from unspoken.launch.running.task import Attempt, Task
from unspoken.protocol.messages import Reply, Wake

MINUTE = 60.0
_EXCHANGE = 2e-4  # seconds for each process. Where an exchange takes no longer, a smaller group finishes no sooner.


class TooSlowError(Exception):
    """Its argument is the `Attempt`."""


class Pacer(Watcher):
    """Passes everything on to another watcher."""

    def __init__(self, task: Task, watcher: Watcher) -> None:
        self._task, self._watcher = task, watcher
        self._marks: deque[tuple[float, int, int]] = deque()  # seconds, rounds and pauses, over the latter half
        self._began, self._due, self._pauses = math.nan, 0.0, 0
        self._faster: bool | None = None if task.attempt else True

    @property
    def no_faster(self) -> bool:
        return self._faster is False

    def replied(self, player: int, wake: Wake, reply: Reply) -> None:
        self._watcher.replied(player, wake, reply)

    def paused(self, match: Match) -> None:
        self._watcher.paused(match)
        self._pauses += 1
        if match.round and (now := time.monotonic()) > self._due:  # round 0 holds the agents' imports
            self._due, self._began = now + MINUTE / 300, self._began if self._marks else now
            self.measure(now - self._began, match.round, self._pauses)

    def measure(self, seconds: float, round: int, pauses: int) -> None:
        """Raises `TooSlowError` if the group should be given up."""
        task, marks = self._task, self._marks
        marks.append((seconds, round, pauses))
        while len(marks) > 2 and marks[1][0] <= seconds / 2:
            marks.popleft()
        if self._faster is None and task.attempt and (round >= task.attempt.round or seconds > task.attempt.seconds):
            self._faster = seconds < 0.75 * task.attempt.seconds
        # Standing orders lengthen as a team learns, so their first seconds say little about the rest.
        steady = task.goes_round_by_round
        if not (task.divisible and self._faster) or seconds < (MINUTE / 15 if steady else MINUTE) or len(marks) < 2:
            return
        left = _seconds_left(marks[0][:2], (seconds, round), task.game.rounds)
        exchange = (seconds - marks[0][0]) / (pauses - marks[0][2])
        share = max(
            0.7 * MINUTE / (seconds + left), _EXCHANGE * (task.game.players + 1) / exchange, 0 if steady else 0.25
        )
        if share < 0.6 and left > max(MINUTE / 2, seconds) and len(task.trials) > 1:
            raise TooSlowError(Attempt(len(task.trials), round, seconds, max(1, int(share * len(task.trials)))))


def _seconds_left(earlier: tuple[float, int], now: tuple[float, int], rounds: int) -> float:
    """At the recent rate, or by the power law through both (seconds, round) if play is speeding up."""
    if now[1] == earlier[1]:
        return math.inf
    left = (rounds - now[1]) * (now[0] - earlier[0]) / (now[1] - earlier[1])
    exponent = math.log(now[0] / earlier[0]) / math.log(now[1] / earlier[1]) if earlier[0] else 1
    return min(left, now[0] * (math.pow(rounds / now[1], exponent) - 1)) if exponent < 1 else left
