"""The intervals of a whole group, and one state's share of them as events see it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from unspoken.agents.estimators.checkpointed import Checkpointed
from unspoken.agents.estimators.choice import robust_estimator
from unspoken.agents.estimators.custom import Custom
from unspoken.agents.estimators.running import Running
from unspoken.agents.pulls import Corridor
from unspoken.agents.tally import Table, Tally
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import FOREVER


class IntervalTable(Table):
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

    def work_out(self, tally: "IntervalEnds") -> None:
        """Give it its figures: the lower ends, the upper ends and their level."""
        if self.standing and isinstance(self.estimator, Checkpointed):
            lower, upper = self.estimator.standing(slice(tally.first_key, tally.first_key + tally.arms))
            tally.figures = lower, upper, tally._level  # views, so that many arms cost nothing
            return
        alone = isinstance(self.estimator, Custom) and not self.standing  # asking would cut its batches
        tallies = [tally] if alone else self.with_others(tally)
        keys = np.array([[one.first_key] for one in tallies]) + self._arms
        lower, upper = self.estimator.standing(keys) if self.standing else self.estimator.interval(keys, tally._level)
        for row, one in enumerate(tallies):
            one.figures = lower[row, : one.arms], upper[row, : one.arms], tally._level


class IntervalEnds(Tally):
    """Events may read it while a pull is under way."""

    table: IntervalTable

    def __init__(self, script: object, options: tuple[Any, ...], arms: int | None, standing: bool) -> None:
        kind = repr(options), standing
        super().__init__(script, kind, lambda briefings: IntervalTable(briefings, options, standing), arms)
        self._level: Any = self.table.estimator.level
        self._finite: list[tuple[int, float, float]] | None = None

    def ends(self) -> tuple[Floats, Floats, Any]:
        figures = self.figures
        if figures is None or not (figures[2] is self._level or np.array_equal(figures[2], self._level)):
            self.table.work_out(self)
        return self.figures  # type: ignore[no-any-return]

    def finite(self) -> list[tuple[int, float, float]]:
        """(arm, lower, upper) for each arm that has an interval. It is the same list until that changes."""
        if self._finite is None:
            estimator, first = self.table.estimator, self.first_key
            if isinstance(estimator, Running) and self.table.standing:
                # For a few arms, numpy would cost more than all the rest.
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
        """The terms on which each step of a cycle keeps upper > floor and lower < ceiling."""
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
