"""What double precision can hold of a game. Players add up rewards, so a sum over the horizon is what counts."""

import math

import numpy as np

from unspoken.launch.errors import SettingError
from unspoken.protocol.arrays import Floats

_NOISELESS = 1e-6
_SMALLEST = 1e-100  # its square is still a number


def noise_floor(noise: float, means: Floats, rounds: int) -> float:
    """0 if noise of this size survives the rounding of long sums. Otherwise a size that covers that rounding.

    Players are told it, so it depends only on the order of magnitude of the means.
    """
    size = float(abs(means).max()) or 1.0
    if noise >= max(math.ulp(rounds * size) / 2, _SMALLEST):
        return 0.0
    unit = min(1.0, 1000.0 ** round(math.log10(size) / 3))
    # Without noise, roundings all lean one way. The mean of T rewards is off by up to ulp(T·size)/2, and its
    # interval has a radius of about 7σ/√T.
    drift = 2e-17 * rounds**1.5 * 10.0 ** math.ceil(math.log10(size))
    return max(_NOISELESS * unit, drift, _SMALLEST)


def check_floor(key: str, floor: float, means: Floats, rounds: int) -> None:
    """Refuse a game whose gaps, as well as its noise, would be lost in rounding. `means` is (clusters, joint arms)."""
    gaps = means.max(axis=1, keepdims=True) - means
    size = float(abs(means).max())
    # Smaller gaps than these cannot be told from ties, and cost nothing.
    gap = float(np.where(gaps > 1e-4 * gaps.max(), gaps, np.inf).min())
    if floor > gap / 10 and (floor > _NOISELESS or floor == _SMALLEST):
        advice = "Use larger units" if floor == _SMALLEST else "Subtract a common offset, which changes no regret"
        raise SettingError(
            key,
            f"double precision cannot hold this game's noise, or its gap of {gap:.3g}, in a sum of {rounds:,} "
            f"rewards of size {size:.3g}. {advice}",
        )
