"""The betting bound: an upper confidence bound on a mean, given only E|X − μ|^p ≤ v with p = 1 + ε.

At level l it is the root m of Σ ln(1 + y + C|y|^p) = l + n·ln(1 + Cvλ^p), where λ = 2·(l/(nεCv))^(1/p) and
y = max(λ(m − X), −(pC)^(−1/ε)). By Markov's inequality it lies below the mean with probability at most e^(−l).
"""

from typing import NamedTuple

import numpy as np

from unspoken.agents.estimators.checkpointed import MAX_KEYS
from unspoken.agents.estimators.histogram import Bins, Histograms
from unspoken.agents.estimators.influence import catoni_constant, catoni_roots
from unspoken.agents.parameters import RefusalError
from unspoken.protocol.arrays import Floats, Ints

_TOLERANCE = 0.02  # of the radius, on the last step; the error that remains is far smaller
_RADIUS_STEPS = 4
_MAX_STEPS = 100


def betting_level(rounds: int, joint_arms: int, count: Ints) -> Floats:
    """l = max(1, ln(T/(Nn)))."""
    return np.maximum(1, np.log(rounds / joint_arms / count))


def require_room(keys: int) -> None:
    if keys > MAX_KEYS:
        raise RefusalError(f"it takes at most {MAX_KEYS:,} states × joint arms, not {keys:,}")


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
            distinct, first = np.unique(keys[new], return_index=True)
            self._anchor[distinct] = rewards[new[first]]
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
        bet = self._bet(count, level)
        bounds: Floats = self._anchor[keys] + self._sigma * self._roots(self._bins(keys), count, bet) / bet.rate
        return bounds

    def estimate(self, keys: Ints, count: Ints, level: Floats) -> Floats:
        """Catoni's estimate, at the bound's λ."""
        bet = self._bet(count, level)
        roots = catoni_roots(self._bins(keys), bet.rate, self._epsilon, _TOLERANCE * bet.reach / bet.rate)
        estimates: Floats = self._anchor[keys] + self._sigma * roots[0]
        return estimates

    def _bins(self, keys: Ints) -> Bins:
        edges, weights, owners = self._histograms.occupied(keys)
        return Bins((edges[:1] + edges[1:]) / 2, weights, owners)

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
        values, weights, owners = bins.edges[0] * bet.rate[bins.owners], bins.weights, bins.owners
        keys = np.arange(len(count))
        starts = owners.searchsorted(keys)
        low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts) + 2 * bet.reach
        roots = np.add.reduceat(values * weights, starts) / count + bet.reach
        for _ in range(_MAX_STEPS):
            root = roots[keys]
            terms, slopes = self._terms(root[owners] - values)
            shortfall = bet.target[keys] * count[keys] - np.add.reduceat(terms * weights, starts)
            low, high = np.where(shortfall > 0, root, low), np.where(shortfall > 0, high, root)
            newton = root + shortfall / np.maximum(np.add.reduceat(slopes * weights, starts), 1e-100)
            roots[keys] = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
            moving = abs(roots[keys] - root) > _TOLERANCE * bet.reach[keys]
            if not moving.any():
                break
            kept = moving[owners].nonzero()[0]
            values, weights, owners = values[kept], weights[kept], (moving.cumsum() - 1)[owners[kept]]
            keys, low, high = keys[moving], low[moving], high[moving]
            starts = owners.searchsorted(np.arange(len(keys)))
        return roots

    def _terms(self, y: Floats) -> tuple[Floats, Floats]:
        """ln(1 + y + C|y|^p) and its derivative, with y held above the point where that is least."""
        y = np.maximum(y, self._floor)
        excess = np.copysign(self._constant * abs(y) ** self._epsilon, y)
        gain = y + y * excess
        return np.log1p(gain), (1 + self._power * excess) / (1 + gain)
