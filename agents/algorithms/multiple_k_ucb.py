"""The latent paper's baseline, after Maillard and Mannor."""

from collections.abc import Sequence

import numpy as np

from unspoken.agents.algorithms.admissibility import Admissibility
from unspoken.agents.grouped import GroupAgent, Observations, Request
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import HIGH, HIGH_SLOPE, LOW, LOW_SLOPE, Orders


class MultipleKUCB(GroupAgent):
    """Plays the best arm of the most promising cluster that does not fail now."""

    problem = "A"

    def __init__(self, briefings: Sequence[Briefing]) -> None:
        super().__init__(briefings)
        self.test = Admissibility(briefings)
        self._ranks = np.argsort(-self.test.best_means, axis=1, kind="stable").argsort(axis=1)

    def observe(self, seen: Observations) -> None:
        self.test.estimator.add(seen.keys, seen.rewards)

    def decide(self, request: Request) -> Orders:
        cells, trials, rows = request.cells, self.trials_of(request.cells), np.arange(len(request.cells))
        objections, ranks = self.test.objections(cells), self._ranks[trials]
        clusters = ranks.shape[1]
        none_passes = objections.min(axis=1) > 0
        cluster = np.where(none_passes, request.visits % clusters, np.where(objections, clusters, ranks).argmin(axis=1))
        joint_arm = self.test.best_arms[trials, cluster]

        # The choice stands while its cluster passes, and no more promising one that fails only on this arm recovers.
        keys, means = self.keys_of(cells, joint_arm), self.test.by_arm[trials, joint_arm]
        mean = means[rows, cluster]
        samples, corridors = self.test.estimator.hold(keys, mean, mean)
        assert corridors is not None
        rivals = (ranks < ranks[rows, cluster, None]) & (objections == 1) & self.test.outside(cells, joint_arm)
        rivals &= ~none_passes[:, None]
        if rivals.any():
            below = np.where(rivals & (means < mean[:, None]), means, -np.inf).max(axis=1)
            above = np.where(rivals & (means > mean[:, None]), means, np.inf).min(axis=1)
            self._exclude(keys, samples, below, corridors[:, LOW : LOW_SLOPE + 1], 1)
            self._exclude(keys, samples, above, corridors[:, HIGH : HIGH_SLOPE + 1], -1)
        return Orders(cells, joint_arm, visits=np.where(none_passes, 1, samples), corridors=corridors)

    def _exclude(self, keys: Ints, samples: Ints, mean: Floats, line: Floats, side: int) -> None:
        """Tighten one line (cells, 2) of the corridors, to keep `mean` below (side 1) or above (−1) the interval."""
        estimator = self.test.estimator
        first = estimator.count[keys] + 1
        radius = estimator.radius(first, estimator.level) * (1 + 1e-6)
        ends = np.array([np.zeros(len(keys)), samples - 1])
        # n·radius(n) grows as √n, so its tangent lies beyond it.
        needed = side * ((first + ends) * mean - estimator.total[keys]) + radius * (first + ends / 2)
        start, end = side * np.maximum(needed, side * (line[:, 0] + line[:, 1] * ends))
        line[:, 0], line[:, 1] = start, (end - start) / (samples - 1)
