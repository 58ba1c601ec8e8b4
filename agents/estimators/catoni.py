"""Catoni's estimator, solved on a histogram around each arm's first sample."""

import functools

import numpy as np

from unspoken.agents.estimators.checkpointed import Checkpointed
from unspoken.agents.estimators.estimator import Interval
from unspoken.agents.estimators.histogram import Bins, Histograms
from unspoken.agents.estimators.influence import catoni_constant, catoni_roots
from unspoken.protocol.arrays import Floats, Ints

_TOLERANCE = 0.02  # of the radius, on Newton's last step; the error that remains is far smaller


class Catoni(Checkpointed):
    """Needs only E|X − μ|^(1 + epsilon) ≤ v. The interval runs from the root on the bins' lower edges, less the
    radius, to the root on their upper edges, plus the radius."""

    bytes_per_key = 2400

    def __init__(self, keys: int, level: float, epsilon: float, v: float) -> None:
        self._constant = catoni_constant(epsilon)
        super().__init__(keys, level, epsilon, v)
        self._histograms = Histograms(keys)
        # Most refreshes are of a single key, at one of a few dozen counts.
        self._remembered_terms = functools.lru_cache(256)(
            lambda counts, level: self._terms(np.frombuffer(counts, np.int64), level)
        )

    def radius(self, count: Ints, level: Floats | float) -> Floats:
        rho = self._rho(count, level)
        finite = rho < 1
        return np.where(finite, self.sigma * rho * self._widening(np.where(finite, rho, 0)), np.inf)

    def _rho(self, count: Ints, level: Floats | float) -> Floats:
        """ρ = p · C^(1/p) · (L/(εn))^(ε/p)."""
        factor = self.power * self._constant ** (1 / self.power)
        rho: Floats = factor * (level / self.epsilon / count) ** (self.epsilon / self.power)
        return rho

    def _widening(self, rho: Floats) -> Floats:
        """w/σ."""
        return 1 / np.sqrt(1 - rho * rho) if self.epsilon == 1 else 1 / (1 - rho)

    def _store(self, keys: Ints, rewards: Floats) -> None:
        offsets = rewards - self.anchor.take(keys)
        offsets *= 1 / self.sigma
        self._histograms.add(keys, offsets)

    def _solve(self, keys: Ints, count: Ints, level: Floats | float, extra: Floats | None = None) -> Interval:
        # All in units of σ, measured from the anchor.
        anchor, bins = self.anchor[keys], self._histograms.occupied(keys)
        if extra is not None:
            bins = _with_sample(bins, (extra - anchor) / self.sigma)
        if isinstance(level, float):
            margin, rate = self._remembered_terms(count.tobytes(), level)
        else:
            margin, rate = self._terms(count, level)
        roots = catoni_roots(bins, rate, self.epsilon, _TOLERANCE * margin[1])
        return Interval(*anchor + self.sigma * (roots + margin))

    def _terms(self, count: Ints, level: Floats | float) -> tuple[Floats, Floats]:
        """Minus and plus the radius (2, keys), and λ (keys,)."""
        rho = self._rho(count, level)
        widening = self._widening(rho)
        rate = (level / (self.epsilon * self._constant) / count) ** (1 / self.power) / widening
        return rho * widening * [[-1], [1]], rate


def _with_sample(bins: Bins, edges: Floats) -> Bins:
    """The bins with one more sample for each key."""
    places = bins.starts + np.arange(len(bins.sizes))
    merged = np.ones((3, len(bins.weights) + len(places)))
    kept = np.ones(merged.shape[1], bool)
    kept[places], merged[:2, places] = False, edges
    for row, old in zip(merged, (*bins.edges, bins.weights), strict=True):  # far quicker than np.insert
        row[kept] = old
    return Bins(merged[:2], merged[2], bins.sizes + 1)
