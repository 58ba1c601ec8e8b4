"""Algorithm 1 of the latent paper."""

from collections import deque

from unspoken.agents import Briefing, Play, Script, pull
from unspoken.agents.estimators import Admissibility, Clusters, Intervals


class MultipleKIntervalsA(Script):
    """Tests clusters in turn. A common reward lets every player remove a failing one at the same moment."""

    problem = "A"
    in_step = True
    settles = True

    def __init__(
        self,
        briefing: Briefing,
        estimator: str | type = "mean",
        gamma: float = 2,
        mean_bound: float | None = None,
        c: float | None = None,
    ) -> None:
        self.estimator = estimator, gamma, mean_bound, c
        self.clusters = Clusters(briefing)

    def play(self, state: int) -> Play:
        best_arms, intervals = self.clusters.best_arms, Intervals(self, *self.estimator)
        test = Admissibility(intervals, self.clusters)
        admissible = deque(range(len(self.clusters)))  # the first has the next turn
        while len(admissible) > 1:
            if test.fails(admissible[0]):
                admissible.popleft()
            else:
                in_turn = [best_arms[cluster] for cluster in admissible]
                seen = yield pull(in_turn, into=intervals, until=test.next_fails(admissible))
                admissible.rotate(-seen.visits)
        return best_arms[admissible[0]]
