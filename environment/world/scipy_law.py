"""Any law of `scipy.stats` that has a mean, as noise. Only a game that names one imports scipy."""

import functools
import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from unspoken.environment.world.noise import Law
from unspoken.protocol.arrays import Floats

_CHUNK = 5000  # scipy's draws are no prefix of a longer call's, so it is always asked for this many
_FAR = np.array([1e-4, 1e-7])


@dataclass(frozen=True)
class ScipyLaw(Law):
    name: str
    shapes: tuple[float, ...]

    @property
    def mean(self) -> float:
        return _figures(self)[1]

    @property
    def tail_index(self) -> float:
        return _tail_index(self)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        law, mean, _ = _figures(self)
        with warnings.catch_warnings(action="ignore"):
            chunks = [law.rvs(size=_CHUNK, random_state=rng) for _ in range(math.ceil(count / _CHUNK))]
        draws: Floats = np.concatenate(chunks)[:count] - mean
        return draws

    def moment(self, power: float) -> float:
        return _figures(self)[2] if power == 2 else math.inf if power >= self.tail_index else _moment(self, power)


@functools.cache
def _figures(law: ScipyLaw) -> tuple[Any, float, float]:
    """The frozen distribution, its mean, and its variance, which may be infinite."""
    import scipy.stats

    frozen = getattr(scipy.stats, law.name)(*law.shapes)
    with warnings.catch_warnings(action="ignore"):
        mean, variance = map(float, frozen.stats("mv"))
    return frozen, mean, variance if 0 <= variance < math.inf else math.inf


@functools.cache
def _tail_index(law: ScipyLaw) -> float:
    """scipy does not state it. Above 3 it does not matter, and below it is read from the tails."""
    frozen, _, variance = _figures(law)
    with warnings.catch_warnings(action="ignore"):
        if math.isfinite(frozen.stats("s")) and math.isfinite(variance):
            return math.inf
        least, most = (2.01, math.inf) if math.isfinite(variance) else (0, 2)
        index = _from_quantiles(frozen)
        return min(max(index if least <= index <= most else _from_samples(frozen), least), most)


def _from_quantiles(frozen: Any) -> float:
    """NaN or nonsense where scipy cannot reach that far."""
    tails = [
        quantiles for end, quantiles in zip(frozen.support(), (frozen.ppf, frozen.isf), strict=True) if math.isinf(end)
    ]
    try:
        growth = max((float(np.diff(np.log(abs(quantiles(_FAR))))[0]) for quantiles in tails), default=0)
    except RuntimeError:
        return math.nan
    return round(math.log(_FAR[0] / _FAR[1]) / growth, 2) if growth else math.inf


def _from_samples(frozen: Any) -> float:
    """Hill's estimator, on the largest of a fixed sample."""
    largest = np.sort(abs(frozen.rvs(size=10**6, random_state=np.random.default_rng(0))))[-2001:]
    return round(1 / float(np.log(largest[1:] / largest[0]).mean()), 2)


@functools.cache
def _moment(law: ScipyLaw, power: float) -> float:
    frozen, mean, variance = _figures(law)
    with warnings.catch_warnings(action="ignore"):
        moment = float(frozen.expect(lambda value: abs(value - mean) ** power))
    return moment if 0 < moment < math.inf else math.pow(variance, power / 2)
