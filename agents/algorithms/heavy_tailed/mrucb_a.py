"""Algorithm 1 of the heavy-tailed paper, and the latent paper's naive UCB, which differs only in its estimator."""

from unspoken.agents import Briefing, Play, Script, pull
from unspoken.agents.estimators import Intervals


class MRUCBA(Script):
    """Robust upper confidence bounds on a common reward."""

    problem = "A"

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


class MUCB(MRUCBA):
    """Upper confidence bounds on the plain mean, in each state separately."""

    def __init__(
        self,
        briefing: Briefing,
        estimator: str | type = "mean",
        gamma: float = 2,
        mean_bound: float | None = None,
        c: float | None = None,
    ) -> None:
        super().__init__(briefing, estimator, gamma, mean_bound, c)
