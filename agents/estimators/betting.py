"""The betting bound: an upper confidence bound on a mean, given only E|X − μ|^p ≤ v with p = 1 + ε.

At level l it is the root m of Σ ln(1 + y + C|y|^p) = l + n·ln(1 + Cvλ^p), where λ = 2·(l/(nεCv))^(1/p) and
y = max(λ(m − X), −(pC)^(−1/ε)). By Markov's inequality it lies below the mean with probability at most e^(−l).
"""

from typing import NamedTuple

import numpy as np

from unspoken.agents.estimators.histogram import Bins, Histograms
from unspoken.agents.estimators.influence import catoni_constant, catoni_roots
from unspoken.protocol.arrays import Floats, Ints

_TOLERANCE = 0.02  # of the radius, on the last step; the error that remains is far smaller
_RADIUS_STEPS = 4
_MAX_STEPS = 100


def betting_level(rounds: int, joint_arms: int, count: Ints) -> Floats:
    """l = max(1, ln(T/(Nn)))."""
    return np.maximum(1, np.log(rounds / joint_arms / count))


class _Bet(NamedTuple):
    """λσ; the right-hand side of the equation, over n; and the y at which one term of the left equals that."""

    rate: Floats
    target: Floats
    reach: Floats


class BettingBounds:
    """Keeps each key's samples in a histogram around its first, and solves on the middles of the bins."""

    def __init__(self, keys: int, epsilon: float, v: float) -> None:
        self._epsilon, self._power, self._constant = epsilon, 1 + epsilon, catoni_constant(epsilon)
        self._sigma: float = v ** (1 / self._power)
        self._floor = -((self._power * self._constant) ** (-1 / epsilon))
        self._anchor = np.full(keys, np.nan)
        self._histograms = Histograms(keys)

    def add(self, keys: Ints, rewards: Floats) -> None:
        anchors = self._anchor.take(keys)
        if len(new := np.isnan(anchors).nonzero()[0]):
            fresh, first = np.unique(keys[new], return_index=True)
            self._anchor[fresh] = rewards[new[first]]
            anchors = self._anchor.take(keys)
        offsets = np.subtract(rewards, anchors, out=anchors)
        offsets *= 1 / self._sigma
        self._histograms.add(keys, offsets)

    def radius(self, count: Ints, level: Floats) -> Floats:
        """How far the bound lies above `count` equal samples."""
        bet = self._bet(count, level)
        return self._sigma * bet.reach / bet.rate

    def upper(self, keys: Ints, count: Ints, level: Floats) -> Floats:
        """The bound of each key, which has `count` samples."""
        return self._upper(keys, count, self._bins(keys), self._bet(count, level))

    def estimate_and_upper(self, keys: Ints, count: Ints, level: Floats) -> tuple[Floats, Floats]:
        """Catoni's estimate at the bound's λ, and the bound."""
        bins, bet = self._bins(keys), self._bet(count, level)
        roots = catoni_roots(bins, bet.rate, self._epsilon, _TOLERANCE * bet.reach / bet.rate)
        return self._anchor[keys] + self._sigma * roots[0], self._upper(keys, count, bins, bet)

    def _upper(self, keys: Ints, count: Ints, bins: Bins, bet: _Bet) -> Floats:
        bounds: Floats = self._anchor[keys] + self._sigma * self._roots(bins, count, bet) / bet.rate
        return bounds

    def _bins(self, keys: Ints) -> Bins:
        edges, weights, sizes = self._histograms.occupied(keys)
        return Bins((edges[:1] + edges[1:]) / 2, weights, sizes)

    def _bet(self, count: Ints, level: Floats) -> _Bet:
        share = level / count
        moment = 2**self._power / self._epsilon * share  # Cvλ^p
        target = share + np.log1p(moment)
        # y + Cy^p is convex, so Newton's method falls straight to its root from above.
        gain = np.expm1(target)
        reach = np.minimum(gain, (gain / self._constant) ** (1 / self._power))
        for _ in range(_RADIUS_STEPS):
            excess = self._constant * reach**self._epsilon
            reach = (gain + self._epsilon * excess * reach) / (1 + self._power * excess)
        return _Bet((moment / self._constant) ** (1 / self._power), target, reach)

    def _roots(self, bins: Bins, count: Ints, bet: _Bet) -> Floats:
        """λm for each key, by Newton's method within a bracket.

        A root leaves the loop once it has settled, so that it does not depend on the keys that are solved with it.
        """
        values, weights, sizes = bins.edges[0] * bet.rate.repeat(bins.sizes), bins.weights, bins.sizes
        keys, starts = np.arange(len(count)), bins.starts
        low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts) + 2 * bet.reach
        roots = np.add.reduceat(values * weights, starts) / count + bet.reach
        for _ in range(_MAX_STEPS):
            root = roots[keys]
            terms, slopes = self._terms(root.repeat(sizes) - values)
            shortfall = bet.target[keys] * count[keys] - np.add.reduceat(terms * weights, starts)
            low, high = np.where(shortfall > 0, root, low), np.where(shortfall > 0, high, root)
            newton = root + shortfall / np.maximum(np.add.reduceat(slopes * weights, starts), 1e-100)
            roots[keys] = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
            moving = abs(roots[keys] - root) > _TOLERANCE * bet.reach[keys]
            if not moving.any():
                break
            kept = moving.repeat(sizes)
            values, weights = values[kept], weights[kept]
            keys, sizes, low, high = keys[moving], sizes[moving], low[moving], high[moving]
            starts = sizes.cumsum() - sizes
        return roots

    def _terms(self, y: Floats) -> tuple[Floats, Floats]:
        """ln(1 + y + C|y|^p) and its derivative, with y held above the point where that is least."""
        y = np.maximum(y, self._floor)
        excess = self._constant * (y if self._epsilon == 1 else np.copysign(abs(y) ** self._epsilon, y))
        gain = y + y * excess
        return np.log1p(gain), (1 + self._power * excess) / (1 + gain)
