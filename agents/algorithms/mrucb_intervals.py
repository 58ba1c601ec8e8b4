"""Algorithm 2 of the heavy-tailed paper, and the same with the plain mean."""

from collections.abc import Sequence

import numpy as np

from unspoken.agents.algorithms.elimination import Elimination, Review, Turns
from unspoken.agents.estimators.choice import plain_mean, robust_estimator
from unspoken.agents.estimators.estimator import Estimator
from unspoken.agents.grouped import Observations
from unspoken.protocol.arrays import Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import FOREVER, open_corridors


class Intervals(Elimination):
    """Plays the active joint arms in turn, and deviates from one whose interval lies below some other's."""

    problem = "B"

    def __init__(self, briefings: Sequence[Briefing], estimator: Estimator) -> None:
        super().__init__(briefings, np.tile(np.arange(np.prod(briefings[0].arms)), (len(briefings), 1)))
        self.estimator = estimator

    def learn(self, seen: Observations, sabotaged: Ints) -> None:
        keys, rewards = seen.keys, seen.rewards
        if len(sabotaged):
            keys, rewards = np.delete(keys, sabotaged), np.delete(rewards, sabotaged)
        if len(keys):
            self.estimator.add(keys, rewards)

    def review(self, turns: Turns, joint_arms: Ints) -> Review:
        keys = self.keys_of(turns.cells[:, None], turns.options)
        lower, upper = self.estimator.standing(keys)
        best_lower = lower.max(axis=1, keepdims=True)
        below = upper < best_lower
        if below[:, 0].all():
            return Review(below[:, 0], 1)

        # Look ahead: while the intervals that overlap now all keep a common point, none of them is removed.
        steps, remaining = joint_arms.shape[1], turns.remaining[:, None]
        place = np.arange(steps)
        live = place < remaining
        least_upper = np.where(below, np.inf, upper).min(axis=1, keepdims=True)
        known = np.isfinite(least_upper)
        common = np.where(known, (best_lower + np.where(known, least_upper, 0)) / 2, np.inf)
        outlook = self.estimator.outlook(keys[:, :steps][live], common.repeat(steps, axis=1)[live])
        future_lower, future_upper = np.full(live.shape, -np.inf), np.full(live.shape, np.inf)
        future_lower[live], future_upper[live] = outlook.greatest_lower, outlook.least_upper
        bar = np.maximum(np.maximum.accumulate(future_lower, axis=1), best_lower)

        # The order stops before the first turn on which an arm might be below the bar, or when the outlook ends.
        visits = np.full(live.shape, FOREVER)
        visits[live] = outlook.hold.samples
        visits = place + (visits - 1) * remaining + 1
        visits = np.where(future_upper < bar[:, -1:], np.minimum(visits, place + remaining), visits)
        visits[:, 1:] = np.where(live[:, 1:] & (upper[:, 1:steps] < bar[:, :-1]), place[1:], visits[:, 1:])
        corridors = None
        if outlook.hold.corridors is not None:
            corridors = open_corridors(*live.shape)
            corridors[live] = outlook.hold.corridors
        return Review(below[:, 0], visits.min(axis=1), corridors)


class MRUCBIntervals(Intervals):
    """Removes joint arms by robust intervals, and signals each removal by deviating."""

    def __init__(
        self,
        briefings: Sequence[Briefing],
        estimator: str = "catoni",
        gamma: float = 2,
        mean_bound: float | None = None,
        c: float | None = None,
    ) -> None:
        super().__init__(briefings, robust_estimator(briefings, estimator, gamma, mean_bound, c))


class MUCBIntervals(Intervals):
    """`mrucb-intervals` with the plain mean."""

    def __init__(self, briefings: Sequence[Briefing]) -> None:
        super().__init__(briefings, plain_mean(briefings))
