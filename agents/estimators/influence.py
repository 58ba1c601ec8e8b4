"""Catoni's influence function for a finite moment of order p = 1 + ε, and its root."""

import functools
import math

import numpy as np

from unspoken.agents.estimators.histogram import Bins
from unspoken.protocol.arrays import Floats

_NEWTON_STEPS = 4
_BISECTIONS = 64


@functools.cache
def catoni_constant(epsilon: float) -> float:
    """C = (ε/p)^(p/2) · ((1 − ε)/ε)^((1 − ε)/2), which is ½ at ε = 1."""
    power = 1 + epsilon
    return math.pow(epsilon / power, power / 2) * math.pow((1 - epsilon) / epsilon, (1 - epsilon) / 2)


def influence(y: Floats, epsilon: float) -> tuple[Floats, Floats]:
    """ψ(y) = sign(y) · ln(1 + |y| + C|y|^p), and its derivative."""
    size = np.abs(y)
    excess = size * catoni_constant(epsilon) if epsilon == 1 else size**epsilon * catoni_constant(epsilon)
    size += size * excess
    value = np.log1p(size)
    # In place, since a solve is mostly this.
    excess *= 1.0 + epsilon
    excess += 1.0
    size += 1.0
    return np.copysign(value, y, out=value), np.divide(excess, size, out=excess)


def catoni_roots(bins: Bins, rate: Floats, epsilon: float, tolerance: Floats) -> Floats:
    """For each key and each row of edges, the m at which Σψ(λ(X − m)) = 0. `rate` is λ; the result is (rows, keys).

    Each root stops moving once it has settled, so that it does not depend on the keys that are solved with it.
    """
    (edges, weights, sizes), starts = bins, bins.starts
    scaled, tolerance = edges * rate.repeat(sizes), tolerance * rate

    def total(terms: Floats) -> Floats:
        sums: Floats = np.add.reduceat(terms * weights, starts, axis=1)
        return sums

    root = total(scaled) / np.add.reduceat(weights, starts)
    moving: np.ndarray | bool = True
    for _ in range(_NEWTON_STEPS):
        value, slope = influence(scaled - root.repeat(sizes, axis=1), epsilon)
        step = total(value) / total(slope)
        if moving is not True:
            step *= moving
        root += step
        moving = np.abs(step) > tolerance
        if not np.count_nonzero(moving):
            return root / rate

    # Newton's method overshoots when the samples lie far out on ψ's logarithmic tails.
    low, high = np.minimum.reduceat(scaled, starts, axis=1), np.maximum.reduceat(scaled, starts, axis=1)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        above = total(influence(scaled - middle.repeat(sizes, axis=1), epsilon)[0]) > 0
        low, high = np.where(above, middle, low), np.where(above, high, middle)
    return np.where(moving, low, root) / rate
