"""Estimators too costly to refresh at every sample. Their intervals stand between checkpoints."""

from abc import abstractmethod
from typing import Any

import numpy as np

from unspoken.agents.estimators.estimator import Estimator, Hold, Interval
from unspoken.agents.keys import ranks
from unspoken.agents.parameters import require_room
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.orders import FOREVER

_BATCH = 64  # keys solved at once, so that their bins stay in the CPU cache
_REACH = 8  # in units of sigma: how far from the estimate a foreseen sample may fall
_SLACK = 0.01  # of an interval's length: more than the error of any solver


def next_checkpoint(count: Ints) -> Ints:
    """After a refresh at n, the next is at n + ⌈n/4⌉."""
    return count + (count + 3) // 4


class Checkpointed(Estimator):
    bytes_per_key = 80
    foresees = True
    """Whether `_solve` takes an extra sample."""

    def __init__(self, keys: int, level: float, epsilon: float, v: float) -> None:
        require_room(keys, '; estimator = "truncated" has no limit')
        super().__init__(keys, level)
        self.epsilon, self.power = epsilon, 1 + epsilon
        self.sigma: float = v ** (1 / self.power)
        self.anchor = np.zeros(keys)
        """Each key's first sample."""
        self._lower, self._upper = np.full(keys, -np.inf), np.full(keys, np.inf)
        self._crossing = np.zeros(keys, bool)  # scratch
        self._foreseen, self._foreseen_for = np.zeros((4, keys)), np.zeros(keys, np.int64)
        # Refreshes that would leave the interval infinite are skipped.
        first: Ints = np.ones(1, np.int64)
        while first[0] < FOREVER and np.isinf(self.radius(first, level)[0]):
            first = next_checkpoint(first)
        self._due, self.fewest = np.full(keys, first[0]), min(int(first[0]), FOREVER)

    @abstractmethod
    def radius(self, count: Ints, level: Floats | float) -> Floats:
        """Infinite while there are too few samples."""

    @abstractmethod
    def _store(self, keys: Ints, rewards: Floats) -> None:
        """File samples that `count` does not yet include."""

    @abstractmethod
    def _solve(self, keys: Ints, count: Ints, level: Floats | float, extra: Floats | None = None) -> Interval:
        """Finite intervals. `extra` (2, keys) is one more sample for each end, which `count` includes."""

    def _solve_in_batches(
        self, keys: Ints, count: Ints, level: Floats | float, extra: Floats | None = None
    ) -> Interval:
        if len(keys) <= _BATCH:
            return self._solve(keys, count, level, extra)
        levels, parts = (
            np.broadcast_to(level, keys.shape),
            [slice(start, start + _BATCH) for start in range(0, len(keys), _BATCH)],
        )
        solved = [
            self._solve(keys[part], count[part], levels[part], None if extra is None else extra[:, part])
            for part in parts
        ]
        return Interval(*np.concatenate(solved, axis=1))

    def absorb(self, keys: Ints, rewards: Floats, levels: Floats | None = None) -> None:
        present, samples = self._tally(keys)
        earlier = self.count[present]
        self._absorb(keys, rewards, present, earlier, earlier + samples)

    def add(self, keys: Ints, rewards: Floats) -> None:
        present, samples = self._tally(keys)
        earlier = self.count[present]
        counts = earlier + samples
        excess = counts - self._due[present]
        if np.count_nonzero(excess > 0):
            # The samples past a key's checkpoint wait until it has been refreshed.
            self._crossing[present] = excess > 0
            places = self._crossing.take(keys).nonzero()[0]
            crossing = keys[places]
            late = places[ranks(crossing) >= self._due[crossing] - self.count[crossing]]
            timely = np.ones(len(keys), bool)
            timely[late] = False
            self.add(keys[timely], rewards[timely])
            self.add(keys[late], rewards[late])
            return
        self._absorb(keys, rewards, present, earlier, counts)
        if np.count_nonzero(excess) < len(excess):
            due = present[excess == 0]
            count = self.count[due]
            self._lower[due], self._upper[due] = self._solve_in_batches(due, count, self.level)
            self._due[due] = next_checkpoint(count)

    def _tally(self, keys: Ints) -> tuple[Ints, Ints]:
        """The distinct keys, and the samples of each."""
        if len(self.count) > 4096 + len(keys):
            return np.unique(keys, return_counts=True)
        samples = np.bincount(keys)
        present = samples.nonzero()[0]
        return present, samples[present]

    def _absorb(self, keys: Ints, rewards: Floats, present: Ints, earlier: Ints, counts: Ints) -> None:
        if np.count_nonzero(earlier) < len(earlier):
            first = np.unique(keys, return_index=True)[1]
            self.anchor[present[earlier == 0]] = rewards[first[earlier == 0]]
        self._store(keys, rewards)
        self.count[present] = counts

    def interval(self, keys: Ints, level: Floats | float) -> Interval:
        count, levels = self.count[keys], np.broadcast_to(level, keys.shape)
        finite = np.isfinite(self.radius(np.maximum(count, 1), levels)) & (count > 0)
        lower, upper = np.full(keys.shape, -np.inf), np.full(keys.shape, np.inf)
        if finite.any():
            lower[finite], upper[finite] = self._solve_in_batches(keys[finite], count[finite], levels[finite])
        return Interval(lower, upper)

    def standing(self, keys: Ints | slice) -> Interval:
        return Interval(self._lower[keys], self._upper[keys])

    def samples_to_refresh(self, keys: Any) -> Any:
        return self._due[keys] - self.count[keys]

    def hold(self, keys: Ints, floor: Floats, ceiling: Floats) -> Hold:
        return Hold(self.samples_to_refresh(keys), None)

    def foreseen(self, keys: Ints) -> Floats:
        """(4, keys), for keys that are one sample from a checkpoint: the greatest lower end and the least upper end
        that it can bring, if that sample lies between the third and the fourth."""
        if len(fresh := keys[self._foreseen_for[keys] != self._due[keys]]):
            self._foresee(fresh)
        return self._foreseen[:, keys]

    def _foresee(self, keys: Ints) -> None:
        (lower, upper), centre = self.standing(keys), self.anchor[keys]
        known = np.isfinite(upper)
        centre[known] = (lower[known] + upper[known]) / 2
        low, high = centre - _REACH * self.sigma, centre + _REACH * self.sigma
        worst = self._solve_in_batches(keys, self._due[keys], self.level, np.array([high, low]))
        slack = _SLACK * abs(worst.upper - worst.lower)
        self._foreseen[:, keys] = worst.lower + slack, worst.upper - slack, low, high
        self._foreseen_for[keys] = self._due[keys]
