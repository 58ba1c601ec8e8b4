"""Estimators that are a running sum, so that a corridor on the sum of rewards can guard their intervals."""

import math
import sys
from typing import Any

import numpy as np

from unspoken.agents.estimators.estimator import Estimator, Hold, Interval
from unspoken.agents.keys import ranks
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.orders import HIGH, HIGH_SLOPE, LIMIT, LOW, LOW_SLOPE, open_corridors

_ROUNDING = sys.float_info.epsilon
_REACH = 16  # `hold` looks ahead to about this multiple of the count at most


class Running(Estimator):
    """The estimate is total / n, and the radius is width · (level / n)^exponent."""

    def __init__(self, keys: int, level: float, width: float, exponent: float) -> None:
        super().__init__(keys, level)
        self.total = np.zeros(keys)
        self._width, self._exponent, self._curve = width, exponent, width * math.pow(level, exponent)

    def absorb(self, keys: Ints, rewards: Floats, levels: Floats | None = None) -> None:
        # Unlike a sum, np.add.at adds in order, so the result does not depend on the batches.
        np.add.at(self.count, keys, 1)
        np.add.at(self.total, keys, rewards)

    def radius(self, count: Any, level: Floats | float) -> Any:
        return self._width * (level / count) ** self._exponent

    def interval(self, keys: Ints, level: Floats | float) -> Interval:
        count = self.count.take(keys)
        pulls = np.maximum(count, 1.0)
        mean, radius = self.total.take(keys) / pulls, self.radius(pulls, level)
        if np.count_nonzero(count) < count.size:
            radius[count == 0] = np.inf
        return Interval(mean - radius, mean + radius)

    def hold(self, keys: Ints, floor: Floats, ceiling: Floats) -> Hold:
        """The total must stay within n·radius(n) of n·floor and n·ceiling. That is concave in n, so a chord is safe."""
        first, total = self.count[keys] + 1.0, self.total[keys]
        radius = self.radius(first, self.level)
        # A chord is tight at its ends, so it ends a little past where the present mean would cross.
        mean = total / np.maximum(first - 1, 1)
        distance = np.maximum(floor - mean, mean - ceiling) / radius
        shrinkage = np.minimum(np.maximum(distance, _REACH**-self._exponent), 1)
        length = np.floor(first * (1.1 * shrinkage ** (-1 / self._exponent) - 1) + 4)
        low_slope, high_slope = np.where(np.isfinite(floor), floor, 0), np.where(np.isfinite(ceiling), ceiling, 0)
        # The environment sums from the order's start and the player from the trial's, so their last bits differ.
        # With a large common offset, the margin for that would leave a long order no room.
        error = _ROUNDING * (np.maximum(abs(mean), np.maximum(abs(low_slope), abs(high_slope))) + radius)
        length = np.minimum(length, np.floor(radius / (8 * error)) + 1)
        room, last = first * radius, first + length
        growth = (last * self.radius(last, self.level) - room) / length
        room -= error * (length + 8) * last
        corridors = open_corridors(*keys.shape)
        corridors[..., LIMIT] = self._limit(self.count[keys])
        corridors[..., LOW], corridors[..., LOW_SLOPE] = first * floor - total - room, low_slope - growth
        corridors[..., HIGH], corridors[..., HIGH_SLOPE] = first * ceiling - total + room, high_slope + growth
        return Hold(length.astype(np.int64) + 1, corridors)

    def corridor(self, key: int, floor: float, ceiling: float, side: int = 1) -> tuple[float, ...]:
        """The curved corridor in which upper > floor and lower < ceiling; with `side` -1, lower > floor and so on.

        The environment goes on from this very total, so the margins need cover only the last few roundings.
        """
        curve = self._curve * (side - 1e-9)
        low = floor + 8 * _ROUNDING * abs(floor) if floor > -math.inf else 0.0
        high = ceiling - 8 * _ROUNDING * abs(ceiling) if ceiling < math.inf else 0.0
        count, total, power = self.count.item(key), self.total.item(key), 1 - self._exponent
        return low or floor, low, high or ceiling, high, self._limit(count), count, total, -curve, curve, power

    def samples_at_radius(self, radius: float) -> float:
        return math.exp(min(math.log(self._curve / radius) / self._exponent, 100))

    def _limit(self, count: Any) -> Any:
        return math.inf


class Mean(Running):
    """The plain mean of `sigma`-sub-Gaussian rewards. At level 2 ln T its radius is the papers' σ·√(4 ln T / n)."""

    def __init__(self, keys: int, level: float, sigma: float) -> None:
        super().__init__(keys, level, sigma * math.sqrt(2), 0.5)


class Truncated(Running):
    """The truncated mean of Bubeck, Cesa-Bianchi and Lugosi, for means no larger in size than `mean_bound`."""

    def __init__(
        self, keys: int, level: float, epsilon: float, v: float, mean_bound: float, c: float | None = None
    ) -> None:
        self._power = 1 + epsilon
        self._raw_scale = math.pow(v, 1 / self._power) + mean_bound  # u^(1/p)
        exponent = epsilon / self._power
        super().__init__(keys, level, self._raw_scale * (4 if c is None else c**exponent), exponent)

    def threshold(self, sample: Ints, level: Floats | float) -> Floats:
        """Sample s, counted from 1, counts as 0 if its size exceeds (u·s/L)^(1/p)."""
        threshold: Floats = self._raw_scale * (sample / level) ** (1 / self._power)
        return threshold

    def absorb(self, keys: Ints, rewards: Floats, levels: Floats | None = None) -> None:
        threshold = self.threshold(self.count[keys] + ranks(keys) + 1, self.level if levels is None else levels)
        super().absorb(keys, np.where(abs(rewards) > threshold, 0, rewards))

    def _limit(self, count: Any) -> Any:
        # A corridor sees raw rewards, so the order must lapse at any reward that might be truncated.
        return self.threshold(count + 1, self.level) * (1 - 1e-12)
