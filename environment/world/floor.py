"""Lai and Robbins's lower bound on regret, for the laws whose divergence has a simple form."""

import numpy as np

from unspoken.environment.world.noise import Bernoulli, Law, Normal
from unspoken.protocol.arrays import Floats


def floor_factor(law: Law, scale: Floats, means: Floats, bar: float) -> float:
    """Σ (bar − μ) / kl(μ, bar) over the means below the bar. NaN for other laws, or for noise of several scales."""
    worse = means[means < bar]
    if not isinstance(law, Bernoulli | Normal) or np.ptp(scale):
        return np.nan
    if isinstance(law, Normal):
        return float((2 * scale[0] ** 2 / (bar - worse)).sum())
    with np.errstate(divide="ignore"):
        ones = worse * np.log(np.where(worse, worse, bar) / bar)
        return float(((bar - worse) / (ones + (1 - worse) * np.log((1 - worse) / (1 - bar)))).sum())
