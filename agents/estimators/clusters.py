"""The clusters' means, as a trial's states all use them."""

import bisect
import functools
import itertools
import operator

import numpy as np

from unspoken.agents.errors import RefusalError
from unspoken.protocol.arrays import Floats
from unspoken.protocol.briefing import Briefing


class Clusters:
    """What the briefing tells. With `by_promise` they are renumbered by falling best mean.

    `means` is (clusters, joint arms), and `best_arms` and `best_means` have an entry for each cluster.
    """

    def __init__(self, briefing: Briefing, by_promise: bool = False) -> None:
        if (means := briefing.cluster_means) is None:
            raise RefusalError(
                "it needs the clusters' means, which a team gets only in a game with a [latent] table, "
                'and with knows = "means" or knows = { error = ... }'
            )
        self.means: Floats = means[np.argsort(-means.max(axis=1), kind="stable")] if by_promise else means
        self.best_arms: list[int] = self.means.argmax(axis=1).tolist()
        self.best_means: list[float] = self.means.max(axis=1).tolist()
        self.size, self.spread = float(abs(means).max()), float(np.ptp(means))
        self._columns: dict[int, list[float]] = {}
        self._ranked: dict[int, tuple[list[float], list[int]]] = {}
        self._rivals: dict[int, list[int]] = {}
        self.extremes = functools.lru_cache(128)(self._extremes)  # states mostly ask the same

    def __len__(self) -> int:
        return len(self.best_arms)

    def on(self, joint_arm: int) -> list[float]:
        """Each cluster's mean on a joint arm."""
        return self._columns.get(joint_arm) or self._columns.setdefault(joint_arm, self.means[:, joint_arm].tolist())

    def rivals(self, cluster: int) -> list[int]:
        """The clusters in which this one's best arm is not a best one."""
        if cluster not in self._rivals:
            worse = map(operator.lt, self.on(self.best_arms[cluster]), self.best_means)
            self._rivals[cluster] = list(itertools.compress(itertools.count(), worse))
        return self._rivals[cluster]

    def _extremes(self, joint_arms: tuple[int, ...], among: frozenset[int]) -> tuple[list[float], list[float]]:
        """The greatest and the least mean among these clusters, on each joint arm."""
        columns = [[*map(self.on(arm).__getitem__, among)] for arm in joint_arms]
        return [max(means, default=-np.inf) for means in columns], [min(means, default=np.inf) for means in columns]

    def outside(self, joint_arm: int, lower: float, upper: float) -> int:
        """The clusters whose mean on a joint arm lies outside an interval, as a bit each."""
        if joint_arm not in self._ranked:
            means, order = zip(*sorted(zip(self.on(joint_arm), itertools.count())), strict=True)
            self._ranked[joint_arm] = list(means), [0, *itertools.accumulate(1 << cluster for cluster in order)]
        ranked, lowest = self._ranked[joint_arm]
        return lowest[bisect.bisect_left(ranked, lower)] | lowest[-1] - lowest[bisect.bisect_right(ranked, upper)]
