"""The kl-UCB index of each arm in each trial, for a `VectorAgent`."""

import math

import numpy as np

from unspoken.agents.grouped import Observations
from unspoken.agents.vector import VectorAgent
from unspoken.protocol.arrays import Bools, Floats, Ints

_UNPULLED = 1e100
_INSIDE = 1e-12
_NEWTON_STEPS = 2


def _entropy(p: Floats) -> Floats:
    entropy: Floats = -p * np.log(p) - (1 - p) * np.log1p(-p)
    return entropy


def _solve(p: Floats, entropy: Floats, level: Floats) -> Floats:
    """Newton's method on y = −ln(1 − q), in which kl is convex and soon straight.

    It starts from (q − p)² = 2·level·m(1 − m), with m a third of the way from p to q, which is right to second order.
    """
    failure, offset = 1 - p, entropy + level
    lean, scale = level * (failure - p) / 3, 1 + level * (2 / 9)
    guess = p + (lean + np.sqrt(lean * lean + 2 * scale * level * p * failure)) / scale
    y = np.minimum(-np.log(np.maximum(1 - guess, 1e-300)), offset / failure)
    for _ in range(_NEWTON_STEPS):
        q = -np.expm1(-y)
        y -= (failure * y - p * np.log(q) - offset) * q / np.maximum(q - p, 1e-300)
    upper: Floats = -np.expm1(-y)
    return upper


def kl_upper(means: Floats, level: Floats | float) -> Floats:
    """The largest q with kl(mean, q) ≤ level, to within 10⁻⁵. Means are in [0, 1]."""
    p = np.clip(means, _INSIDE, 1 - _INSIDE)
    return _solve(p, _entropy(p), np.maximum(level, _INSIDE))


class KLUCBIndices:
    """An arm's index is the largest q with count·kl(mean, q) ≤ ln t. An arm with no sample has a huge one.

    kl is Bernoulli's for as long as a trial's samples lie in [0, 1], and then the normal law's, (mean − q)²/2σ².
    """

    def __init__(self, agent: VectorAgent) -> None:
        self._agent, shape = agent, (len(agent.trials), agent.joint_arms.count)
        self.counts, self.totals, self._weights = np.zeros((3, *shape))
        self._chances, self._entropies = np.full(shape, 0.5), np.full(shape, math.log(2))
        self._bounded, self._unpulled = np.ones(shape[0], bool), True

    def add(self, arms: Ints, samples: Floats, where: Bools | bool = True) -> None:
        """Take one sample in each trial, or in some."""
        places = self._agent.trials * self.counts.shape[1] + arms
        counts, totals = self.counts.take(places) + where, self.totals.take(places) + samples * where
        weights = 1 / np.maximum(counts, 1)
        chances = np.minimum(np.maximum(totals * weights, _INSIDE), 1 - _INSIDE)
        tables = self.counts, self.totals, self._weights, self._chances, self._entropies
        for table, values in zip(tables, (counts, totals, weights, chances, _entropy(chances)), strict=True):
            table.put(places, values)
        self._bounded &= abs(samples * where - 0.5) <= 0.5

    def add_draws(self, seen: Observations) -> None:
        """Take each arm's draw, unless it was lost in a collision."""
        if (draws := seen.draws) is not None:
            self.add(seen.intended, draws)
        else:
            self.add(seen.intended, seen.rewards, where=~np.asarray(seen.collided))

    def indices(self) -> Floats:
        """(trials, arms), for the coming round."""
        levels = self._weights * math.log(max(self._agent.round, 1)) + _INSIDE
        indices = _solve(self._chances, self._entropies, levels)
        if not self._bounded.all():
            normal = self.totals * self._weights + self._agent.briefing.sigma * np.sqrt(2 * levels)
            indices = np.where(self._bounded[:, None], indices, normal)
        if self._unpulled:
            indices[self.counts == 0], self._unpulled = _UNPULLED, not self.counts.all()
        return indices

    def untied(self, indices: Floats) -> Floats:
        """The same, changed in their last digits so that ties break at random."""
        untied: Floats = indices * (1 + _INSIDE * self._agent.random.uniform(indices.shape[1]))
        return untied
