"""Plans that were fixed at an earlier visit, and the orders that carry out what is left of them."""

import numpy as np

from unspoken.protocol.arrays import Ints
from unspoken.protocol.orders import FOREVER, OBSERVE, SILENT, Orders


class Itineraries:
    """For each cell, up to `width` joint arms to play one after another. One that never ends reports nothing."""

    def __init__(self, cells: int, width: int, max_steps: int) -> None:
        self.end = np.zeros(cells, np.int64)
        """The count of visits at which each cell needs a new itinerary."""
        self._joint_arms, self._ends = np.zeros((2, cells, width), np.int32)
        self._max_steps = max_steps

    def begin(self, cells: Ints, visits: Ints, joint_arms: Ints, repeats: Ints) -> None:
        """`joint_arms` and `repeats` are (cells, steps). Steps with no repeats must come last."""
        ends = np.minimum(visits[:, None] + repeats.cumsum(axis=1), FOREVER)
        steps = ends.shape[1]
        self._joint_arms[cells, :steps], self._ends[cells, :steps] = joint_arms, ends
        self._ends[cells, steps:] = ends[:, -1:]
        self.end[cells] = ends[:, -1]

    def orders(self, cells: Ints, visits: Ints) -> Orders:
        ends, end = self._ends[cells], self.end[cells]
        first, last = (ends > visits[:, None]).argmax(axis=1), ends.argmax(axis=1)
        steps = min((last - first).max() + 1, self._max_steps)
        places = cells[:, None], np.minimum(first[:, None] + np.arange(steps), last[:, None])
        reached = self._ends[places] - visits[:, None]
        repeats = reached.copy()
        repeats[:, 1:] -= reached[:, :-1]
        mode = np.where(end == FOREVER, SILENT, OBSERVE)
        return Orders(cells, self._joint_arms[places], repeats, reached[:, -1], mode=mode)
