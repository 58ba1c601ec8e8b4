"""What every estimator offers. A *key* indexes its table, and usually stands for one joint arm in one cell."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from unspoken.protocol.arrays import Floats, Ints


class Interval(NamedTuple):
    """The estimate is the midpoint. With too few samples the interval is the whole line."""

    lower: Floats
    upper: Floats


class Hold(NamedTuple):
    """How long an order may run: up to `samples` more for each key, inside `corridors` (keys, 5) if there are any."""

    samples: Ints
    corridors: Floats | None


class Estimator(ABC):
    """Each end of an interval fails with probability at most exp(−level).

    A key's results depend only on its own samples in order, never on how they are batched or on other keys.
    """

    bytes_per_key = 16
    fewest = 1
    """The samples that a finite interval takes."""

    def __init__(self, keys: int, level: float) -> None:
        self.level = level
        self.count = np.zeros(keys, np.int64)

    @abstractmethod
    def absorb(self, keys: Ints, rewards: Floats, levels: Floats | None = None) -> None:
        """Take in samples, oldest first. `levels` gives the level at which each arrived, where that varies."""

    @abstractmethod
    def interval(self, keys: Ints, level: Floats | float) -> Interval:
        """The intervals from all the samples so far."""

    @abstractmethod
    def hold(self, keys: Ints, floor: Floats, ceiling: Floats) -> Hold:
        """Terms that lapse an order once a standing interval may stop having upper > floor and lower < ceiling."""

    def add(self, keys: Ints, rewards: Floats) -> None:
        """Take in samples, and keep the standing intervals up to date."""
        self.absorb(keys, rewards)

    def standing(self, keys: Ints) -> Interval:
        """The intervals that an algorithm acts on from round to round."""
        return self.interval(keys, self.level)
