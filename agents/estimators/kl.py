"""The Kullback-Leibler interval, for rewards in [0, 1]."""

import numpy as np

from unspoken.agents.errors import RefusalError
from unspoken.agents.estimators.checkpointed import Checkpointed
from unspoken.agents.estimators.estimator import Interval
from unspoken.protocol.arrays import Floats, Ints

_BISECTIONS = 24


def bernoulli_kl(p: Floats, q: Floats) -> Floats:
    """kl(p, q) = p·ln(p/q) + (1 − p)·ln((1 − p)/(1 − q)), with both kept just inside (0, 1)."""
    p, q = (np.minimum(np.maximum(chance, 1e-15), 1 - 1e-15) for chance in (p, q))
    divergence: Floats = p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))
    return divergence


class KL(Checkpointed):
    """The means q with n·kl(mean, q) ≤ level. Each end is rounded outwards."""

    def __init__(self, keys: int, level: float) -> None:
        super().__init__(keys, level, 1, 0.25)
        self.total = np.zeros(keys)

    def radius(self, count: Ints, level: Floats | float) -> Floats:
        """A bound on it, by Pinsker's inequality."""
        return np.sqrt(level / (2 * count))

    def _store(self, keys: Ints, rewards: Floats) -> None:
        if len(outside := rewards[(rewards < 0) | (rewards > 1)]):
            raise RefusalError(f'estimator = "kl" needs rewards in [0, 1], and it got {outside[0]:.4g}')
        np.add.at(self.total, keys, rewards)

    def _solve(self, keys: Ints, count: Ints, level: Floats | float, extra: Floats | None = None) -> Interval:
        mean = (self.total[keys] + (np.zeros((2, 1)) if extra is None else extra.clip(0, 1))) / count
        inside, outside = mean, (mean + self.radius(count, level) * [[-1], [1]]).clip(0, 1)
        for _ in range(_BISECTIONS):
            middle = (inside + outside) / 2
            near = bernoulli_kl(mean, middle) <= level / count
            inside, outside = np.where(near, middle, inside), np.where(near, outside, middle)
        return Interval(*outside)
