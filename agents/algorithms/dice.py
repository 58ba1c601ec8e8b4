"""Random numbers that can be looked up ahead, so that a randomised rule can be written as a standing order."""

import numpy as np

from unspoken.protocol.arrays import Floats, Ints

_GOLDEN, _MIXERS = 0x9E3779B97F4A7C15, ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))


def _mix(numbers: Ints) -> Ints:
    """The output function of SplitMix64."""
    mixed = numbers * np.uint64(_GOLDEN)
    for shift, factor in _MIXERS:
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


class Dice:
    """A uniform number on [0, 1) for each (seed, state, visit), where a cell takes its trial's seed."""

    def __init__(self, seeds: list[int], states: int) -> None:
        self._streams = _mix(np.add.outer(np.array(seeds, np.uint64), np.arange(states, dtype=np.uint64))).ravel()

    def roll(self, cells: Ints, visits: Ints) -> Floats:
        uniform: Floats = (_mix(self._streams[cells] + visits.astype(np.uint64)) >> np.uint64(11)).view(
            np.int64
        ) / 2**53
        return uniform
