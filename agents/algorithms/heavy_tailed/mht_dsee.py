"""Algorithm 3 of the heavy-tailed paper, and the same with the plain mean. Each state keeps its own clock."""

import bisect
import itertools
import math

import numpy as np

from unspoken.agents import Briefing, Play, Script, pull
from unspoken.agents.estimators import Intervals
from unspoken.agents.parameters import log_horizon, number, one_of


class MHTDSEE(Script):
    """Explores on a fixed schedule, and in between commits to its own largest robust upper bound."""

    problem = "C"
    settles = True

    def __init__(
        self,
        briefing: Briefing,
        estimator: str | type = "catoni",
        gamma: float = 2,
        growth: float = 2,
        schedule: str = "doubling",
        mean_bound: float | None = None,
        c: float | None = None,
    ) -> None:
        self.estimator, self.growth = (estimator, gamma, mean_bound, c), number("growth", growth, 0, 10)
        self.anytime = one_of("schedule", schedule, ("doubling", "anytime")) == "anytime"

    def play(self, state: int) -> Play:
        intervals = Intervals(self, *self.estimator, standing=False)
        yield from self.play_anytime(intervals) if self.anytime else self.play_doubling(intervals)

    def play_doubling(self, intervals: Intervals) -> Play:
        """Phase λ pulls each joint arm λ^growth times, and commits until the next round that is a power of two."""
        count, t = self.joint_arms.count, 0
        for phase in itertools.count(1):
            seen = yield pull(
                range(count), repeats=min(math.ceil(phase**self.growth), self.briefing.rounds), into=intervals
            )
            explored = t + seen.visits
            t = 2 ** explored.bit_length() - 1
            yield pull(intervals.upper.argmax(), t - explored, quiet=True)

    def play_anytime(self, intervals: Intervals) -> Play:
        """Round t explores while fewer than N·⌈⌈ln t⌉·ln t⌉ rounds have, and its level is gamma · ln t."""
        count, rounds, t = self.joint_arms.count, self.briefing.rounds, 0
        gamma = intervals.level / log_horizon(rounds)
        for passes in itertools.count(1):
            intervals.level = gamma * np.log(np.maximum(t + 1 + np.arange(count), 2))
            yield pull(range(count), into=intervals)
            explored = t + count
            t = bisect.bisect_right(range(rounds), passes, explored, key=passes_due)
            if t > explored:
                intervals.level = gamma * np.log(explored + 1)
                yield pull(intervals.upper.argmax(), t - explored, quiet=True)


def passes_due(round: int) -> int:
    return math.ceil(math.ceil(log_horizon(round + 1)) * log_horizon(round + 1))


class MDSEE(MHTDSEE):
    """`mht-dsee` with the plain mean."""

    def __init__(self, briefing: Briefing, growth: float = 2, schedule: str = "doubling") -> None:
        super().__init__(briefing, "mean", growth=growth, schedule=schedule)
