"""Random numbers that can be looked up in any order, so that players agree on them however many each has used."""

from typing import Any

import numpy as np

_STEPS, _MASK = ((30, 0x9E3779B97F4A7C15), (27, 0xBF58476D1CE4E5B9), (31, 0x94D049BB133111EB)), 2**64 - 1


def _mix(numbers: Any) -> Any:
    """The output function of SplitMix64, on an int or an array of uint64, which wraps by itself."""
    wraps = type(numbers) is not int
    for shift, factor in _STEPS:
        numbers = numbers * factor if wraps else numbers * factor & _MASK
        numbers ^= numbers >> shift
    return numbers


class VisitRandom:
    """A uniform number on [0, 1) for each seed, state and visit."""

    def __init__(self, seed: int, state: int) -> None:
        self._stream = _mix(int(seed) + int(state))

    def uniform(self, visits: Any) -> Any:
        """For one visit, or for an array of them."""
        if isinstance(visits, np.ndarray):
            return (_mix(visits.astype(np.uint64) + np.uint64(self._stream)) >> 11).view(np.int64) * 2.0**-53
        return (_mix(self._stream + int(visits)) >> 11) / 2**53
