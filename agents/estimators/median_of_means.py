"""The median of the means of buckets that take the samples in turn."""

import math

import numpy as np

from unspoken.agents.estimators.checkpointed import Checkpointed
from unspoken.agents.estimators.estimator import Interval
from unspoken.agents.keys import ranks
from unspoken.protocol.arrays import Floats, Ints


class MedianOfMeans(Checkpointed):
    """Needs only E|X − μ|^(1 + epsilon) ≤ v. The ⌈8·level⌉ buckets, made odd, also serve any lower level."""

    def __init__(self, keys: int, level: float, epsilon: float, v: float) -> None:
        self.buckets = math.ceil(8 * level) | 1
        super().__init__(keys, level, epsilon, v)
        self._totals = np.zeros((keys, self.buckets))
        self.bytes_per_key += 8 * self.buckets

    def radius(self, count: Ints, level: Floats | float) -> Floats:
        """σ · (8/⌊n/k⌋^ε)^(1/p), with 4 for 8 at ε = 1."""
        each, constant = count // self.buckets, 4 if self.epsilon == 1 else 8
        return np.where(each, self.sigma * (constant / np.maximum(each, 1) ** self.epsilon) ** (1 / self.power), np.inf)

    def _store(self, keys: Ints, rewards: Floats) -> None:
        buckets = (self.count[keys] + ranks(keys)) % self.buckets
        np.add.at(self._totals.ravel(), keys * self.buckets + buckets, rewards)

    def _solve(self, keys: Ints, count: Ints, level: Floats | float, extra: Floats | None = None) -> Interval:
        totals = self._totals[keys][None]
        if extra is not None:
            totals = totals.repeat(2, axis=0)
            totals[:, np.arange(len(keys)), (count - 1) % self.buckets] += extra
        sizes = (count[:, None] + np.arange(self.buckets - 1, -1, -1)) // self.buckets
        medians = np.partition(totals / sizes, self.buckets // 2, axis=2)[:, :, self.buckets // 2]
        radius = self.radius(count, level)
        return Interval(medians[0] - radius, medians[-1] + radius)
