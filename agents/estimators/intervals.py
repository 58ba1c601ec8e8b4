"""A state's confidence intervals, for a script."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from unspoken.agents.errors import PullError
from unspoken.agents.estimators import interval_events as events
from unspoken.agents.estimators.checkpointed import Checkpointed
from unspoken.agents.estimators.choice import robust_estimator
from unspoken.agents.estimators.custom import Custom
from unspoken.agents.estimators.running import Running
from unspoken.agents.pulls import Corridor, Event
from unspoken.agents.script import Script
from unspoken.agents.tally import Table, Tally
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import FOREVER


class _IntervalTable(Table):
    def __init__(self, briefings: Sequence[Briefing], options: tuple[Any, ...], standing: bool) -> None:
        super().__init__(math.prod(briefings[0].arms))
        self.estimator = robust_estimator(briefings, *options)
        self.standing, self.bytes_per_key = standing, self.estimator.bytes_per_key
        self.levels: Floats | None = None  # each key's, once some level has been set
        self._arms = np.arange(self.joint_arms)

    def feed(self, keys: Ints, rewards: Floats) -> None:
        if self.standing:
            self.estimator.add(keys, rewards)
        else:
            self.estimator.absorb(keys, rewards, None if self.levels is None else self.levels.take(keys))

    def work_out(self, tally: "Intervals") -> None:
        """Give it its figures: the lower ends, the upper ends and their level."""
        alone = isinstance(self.estimator, Custom) and not self.standing  # asking would cut its batches
        tallies = [tally] if alone else self.with_others(tally)
        keys = np.array([[one.first_key] for one in tallies]) + self._arms
        lower, upper = self.estimator.standing(keys) if self.standing else self.estimator.interval(keys, tally.level)
        for row, one in enumerate(tallies):
            one.figures = lower[row, : one.arms], upper[row, : one.arms], tally.level


class Intervals(Tally):
    """An interval for each joint arm, or for the first `arms` of some other numbering. Make it within `play`.

    `estimator` is "mean", "catoni", "median-of-means", "truncated", "kl" or a class of your own. The level is
    `gamma` · ln T. All but "mean" and "truncated" are refreshed only as an arm's count grows by a quarter, unless
    `standing` is unset: they are then worked out from all the samples when they are read, and `level` can be set.
    """

    table: _IntervalTable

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
        options = estimator, gamma, mean_bound, c
        kind = repr(options), standing
        super().__init__(script, kind, lambda briefings: _IntervalTable(briefings, options, standing), arms)
        self._level: Any = self.table.estimator.level
        self._finite: list[tuple[int, float, float]] | None = None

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

    def ends(self) -> tuple[Floats, Floats, Any]:
        """For events, which may look while a pull is under way."""
        figures = self.figures
        if figures is None or not (figures[2] is self._level or np.array_equal(figures[2], self._level)):
            self.table.work_out(self)
        return self.figures  # type: ignore[no-any-return]

    def finite(self) -> list[tuple[int, float, float]]:
        """For events: (arm, lower, upper) for each arm that has an interval. It is the same list until that changes."""
        if self._finite is None:
            estimator, first = self.table.estimator, self.first_key
            if (
                isinstance(estimator, Running) and self.table.standing
            ):  # for a few arms, numpy would cost more than all the rest
                counts, level = estimator.count[first : first + self.arms], self._level
                self._finite = []
                for arm in counts.nonzero()[0].tolist():
                    count = counts.item(arm)
                    mean, radius = estimator.total.item(first + arm) / count, estimator.radius(count, level)
                    self._finite.append((arm, mean - radius, mean + radius))
            else:
                lower, upper, _ = self.ends()
                arms = (np.isfinite(lower) | np.isfinite(upper)).nonzero()[0].tolist()
                self._finite = [(arm, lower.item(arm), upper.item(arm)) for arm in arms]
        return self._finite

    def expect(self) -> None:
        self.figures = self._finite = self.table.expected[self] = None

    def keep(
        self, arms: Sequence[int], floors: Sequence[float], ceilings: Sequence[float]
    ) -> tuple[int, list[Corridor] | None]:
        """For events: the terms on which each step of a cycle keeps upper > floor and lower < ceiling."""
        estimator, first = self.table.estimator, self.first_key
        if not self.table.standing or math.inf in floors or -math.inf in ceilings:
            return 1, None
        if isinstance(estimator, Running):
            return FOREVER, [*map(estimator.corridor, [first + arm for arm in arms], floors, ceilings)]
        return self.visits_to_refresh(arms), None

    def visits_to_refresh(self, arms: Sequence[int]) -> int:
        estimator = self.table.estimator
        assert isinstance(estimator, Checkpointed)
        if len(arms) == 1:
            return int(estimator.samples_to_refresh(self.first_key + arms[0]))
        samples = estimator.samples_to_refresh(self.first_key + np.asarray(arms))
        in_turn = len(set(arms)) == len(arms)
        return int(((samples - 1) * len(arms) + np.arange(len(arms)) + 1 if in_turn else samples).min())
