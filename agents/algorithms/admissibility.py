"""The latent paper's test of a cluster against a state's rewards."""

from collections.abc import Sequence

import numpy as np

from unspoken.agents.estimators.choice import plain_mean
from unspoken.agents.parameters import cluster_means
from unspoken.protocol.arrays import Bools, Floats, Ints
from unspoken.protocol.briefing import Briefing


class Admissibility:
    """A cluster *fails* in a state while its mean lies outside the interval of some joint arm pulled there."""

    def __init__(self, briefings: Sequence[Briefing]) -> None:
        means = cluster_means(briefings)
        self.best_arms: Ints = means.argmax(axis=2)
        self.best_means: Floats = means.max(axis=2)
        self.by_arm: Floats = np.ascontiguousarray(means.transpose(0, 2, 1))
        """(trials, joint arms, clusters)."""
        self.estimator = plain_mean(briefings)
        self._states = briefings[0].states
        self._counts = self.estimator.count.reshape(-1, means.shape[2])

    def objections(self, cells: Ints) -> Ints:
        """(cells, clusters): on how many joint arms each cluster fails."""
        rows, joint_arms = self._counts[cells].nonzero()
        pulled, failing = self.outside(cells[rows], joint_arms).nonzero()
        clusters = self.by_arm.shape[2]
        return np.bincount(rows[pulled] * clusters + failing, minlength=len(cells) * clusters).reshape(-1, clusters)

    def outside(self, cells: Ints, joint_arms: Ints) -> Bools:
        """(cells, clusters): whether each cluster fails on the given joint arm."""
        lower, upper = self.estimator.standing(cells * self._counts.shape[1] + joint_arms)
        means = self.by_arm[cells // self._states, joint_arms]
        outside: Bools = (means < lower[:, None]) | (means > upper[:, None])
        return outside
