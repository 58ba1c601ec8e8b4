"""The latent paper's baseline, after Maillard and Mannor."""

from unspoken.agents import Briefing, Play, Script, pull
from unspoken.agents.estimators import Admissibility, Clusters, Intervals


class MultipleKUCB(Script):
    """Plays the best arm of the most promising cluster that does not fail now."""

    problem = "A"
    in_step = True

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
        self.by_promise = sorted(range(len(self.clusters)), key=lambda cluster: -self.clusters.best_means[cluster])

    def play(self, state: int) -> Play:
        best_arms, intervals = self.clusters.best_arms, Intervals(self, *self.estimator)
        test, visits = Admissibility(intervals, self.clusters), 0
        while True:
            for place, cluster in enumerate(self.by_promise):
                if not test.fails(cluster):
                    change = test.changes(self.by_promise[: place + 1])
                    seen = yield pull(best_arms[cluster], into=intervals, until=change)
                    break
            else:  # all fail, so they take turns
                turn = visits % len(best_arms)
                seen = yield pull(
                    best_arms[turn:] + best_arms[:turn], into=intervals, until=test.changes(self.by_promise)
                )
            visits += seen.visits
