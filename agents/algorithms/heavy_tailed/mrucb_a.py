"""Algorithm 1 of the heavy-tailed paper."""

from unspoken.agents import Briefing, Play, Script, pull
from unspoken.agents.estimators import Intervals


class MRUCBA(Script):
    """Robust upper confidence bounds on a common reward."""

    problem = "A"
    in_step = True

    def __init__(
        self,
        briefing: Briefing,
        estimator: str | type = "catoni",
        gamma: float = 2,
        mean_bound: float | None = None,
        c: float | None = None,
    ) -> None:
        self.estimator = estimator, gamma, mean_bound, c

    def play(self, state: int) -> Play:
        intervals = Intervals(self, *self.estimator)
        while True:
            leader = int(intervals.upper.argmax())  # the lowest on a tie, so all players agree
            yield pull(leader, into=intervals, until=intervals.overtaken(leader))
