"""Random numbers that can be looked up in any order, so that players agree on them however many each has used."""

from typing import Any

import numpy as np

_GOLDEN, _MIXERS, _MASK = 0x9E3779B97F4A7C15, ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)), 2**64 - 1


def _mix(numbers: Any) -> Any:
    """The output function of SplitMix64, on an int or an array of uint64."""
    mixed = numbers * _GOLDEN & _MASK
    for shift, factor in _MIXERS:
        mixed ^= mixed >> shift
        mixed *= factor
        mixed &= _MASK
    return mixed ^ mixed >> 31


class Dice:
    """A uniform number on [0, 1) for each seed, state and visit."""

    def __init__(self, seed: int, state: int) -> None:
        self._stream = _mix(seed + state)

    def roll(self, visits: Any) -> Any:
        """For one visit, or for an array of them."""
        if isinstance(visits, np.ndarray):
            return (_mix(visits.astype(np.uint64) + np.uint64(self._stream)) >> 11).view(np.int64) / 2**53
        return (_mix(self._stream + int(visits)) >> 11) / 2**53
