"""A state's confidence intervals, for a script."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unspoken.agents.errors import PullError
from unspoken.agents.estimators import interval_events as events
from unspoken.agents.estimators.interval_table import IntervalEnds
from unspoken.agents.pulls import Event
from unspoken.agents.script import Script
from unspoken.protocol.arrays import Floats, Ints


class Intervals(IntervalEnds):
    """An interval for each joint arm, or for the first `arms` of some other numbering. Make it within `play`.

    `estimator` is "mean", "catoni", "median-of-means", "truncated", "kl" or a class of your own. The level is
    `gamma` · ln T. All but "mean" and "truncated" are refreshed only as an arm's count grows by a quarter, unless
    `standing` is unset: they are then worked out from all the samples when they are read, and `level` can be set.
    """

    def __init__(
        self,
        script: Script,
        estimator: str | type = "mean",
        gamma: float = 2,
        mean_bound: float | None = None,
        c: float | None = None,
        *,
        arms: int | None = None,
        standing: bool = True,
    ) -> None:
        super().__init__(script, (estimator, gamma, mean_bound, c), arms, standing)

    @property
    def lower(self) -> Floats:
        """(arms,), like the next three. An arm with too few samples has the whole line."""
        self.check_idle()
        return self.ends()[0].copy()

    @property
    def upper(self) -> Floats:
        self.check_idle()
        return self.ends()[1].copy()

    @property
    def counts(self) -> Ints:
        counts: Ints = self.own(self.table.estimator.count)
        return counts

    @property
    def means(self) -> Floats:
        """The plain or truncated means, and otherwise the midpoints. NaN where there is none yet."""
        estimator = self.table.estimator
        if not hasattr(estimator, "total"):
            with np.errstate(invalid="ignore"):
                return (self.lower + self.upper) / 2
        counts = self.counts
        means: Floats = self.own(estimator.total) / (
            counts if np.count_nonzero(counts) == self.arms else np.where(counts, counts, np.nan)
        )
        return means

    @property
    def fewest(self) -> int:
        """The count of rewards at which an arm's interval first becomes finite."""
        return int(self.table.estimator.fewest)

    @property
    def level(self) -> Any:
        """Each end fails with probability at most exp(−level). It is one number, or one for each arm."""
        return self._level

    @level.setter
    def level(self, level: Any) -> None:
        table = self.table
        if table.standing:
            raise PullError("`level` can be set only on Intervals(..., standing=False)")
        if table.levels is None:
            table.levels = np.full(len(table.estimator.count), table.estimator.level)
        table.levels[self.first_key : self.first_key + self.arms], self._finite = level, None
        self._level = (
            table.levels[self.first_key : self.first_key + table.joint_arms].copy() if np.ndim(level) else level
        )

    def add(self, arm: int, reward: float) -> None:
        """Take in one reward that no pull fed it."""
        self.check_idle()
        self.table.feed(np.array([self.first_key + range(self.arms)[arm]]), np.array([reward], float))
        self.figures = self._finite = None

    def is_beaten(self, arm: int, among: Sequence[int]) -> bool:
        """Whether the arm's interval lies wholly below that of one of these."""
        self.check_idle()
        return events.is_beaten(self, arm, among)

    def leaves(self, arm: int, value: float) -> Event:
        """An event: the arm's interval no longer holds this value."""
        return events.Leaves(self, arm, value)

    def overtaken(self, arm: int) -> Event:
        """An event: the arm's upper end is no longer the largest, where a tie goes to the lowest arm."""
        return events.Overtaken(self, arm)

    def any_beaten(self, arms: Sequence[int]) -> Event:
        """An event: the interval of one of these arms lies wholly below that of another."""
        return events.AnyBeaten(self, arms)

    def next_beaten(self, arms: Sequence[int]) -> Event:
        """An event, for a pull of these distinct arms in turn: the one that comes next is beaten by another."""
        return events.NextBeaten(self, arms)
