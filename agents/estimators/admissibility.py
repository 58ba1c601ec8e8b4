"""The latent paper's test of a cluster against a state's rewards."""

import math
from collections.abc import Sequence

from unspoken.agents.errors import PullError
from unspoken.agents.estimators.clusters import Clusters
from unspoken.agents.estimators.interval_events import Hold
from unspoken.agents.estimators.intervals import Intervals
from unspoken.agents.estimators.running import Running
from unspoken.agents.pulls import Event
from unspoken.protocol.orders import FOREVER, HIGH, HIGH_CURVE, HIGH_SLOPE, LOW, LOW_CURVE, LOW_SLOPE


class Admissibility:
    """A cluster *fails* while its mean lies outside the interval of some joint arm."""

    def __init__(self, intervals: Intervals, clusters: Clusters) -> None:
        self.intervals, self.clusters = intervals, clusters
        self._finite: object = None
        self._failing = 0

    def fails(self, cluster: int) -> bool:
        self.intervals.check_idle()
        return bool(self.failing() >> cluster & 1)

    def next_fails(self, clusters: Sequence[int]) -> Event:
        """An event, for a pull with a joint arm for each of these clusters: the one whose turn comes next fails."""
        return _NextFails(self, list(clusters))

    def changes(self, clusters: Sequence[int]) -> Event:
        """An event: one of these clusters begins to fail, or ceases to."""
        return _Changes(self, list(clusters))

    def failing(self) -> int:
        """A bit for each cluster. Like the next, it is for events, which may look while a pull is under way."""
        if (finite := self.intervals.finite()) is not self._finite:
            self._finite, self._failing = finite, 0
            for ends in finite:
                self._failing |= self.clusters.outside(*ends)
        return self._failing

    def failing_apart_from(self, joint_arm: int) -> int:
        failing = 0
        for arm, lower, upper in self.intervals.finite():
            failing |= self.clusters.outside(arm, lower, upper) * (arm != joint_arm)
        return failing

    def keep_passing(self, joint_arms: Sequence[int], passing: list[int]) -> Hold:
        floors, ceilings = self.clusters.extremes(tuple(joint_arms), frozenset(passing))
        return self.intervals.keep(joint_arms, floors, ceilings)


class _NextFails(Event):
    def __init__(self, test: Admissibility, clusters: list[int]) -> None:
        self.tally, self._test, self._clusters = test.intervals, test, clusters

    def happened(self, turn: int) -> bool:
        return bool(self._test.failing() >> self._clusters[turn] & 1)

    def hold(self, joint_arms: Sequence[int], turn: int) -> Hold:
        if len(joint_arms) != len(self._clusters):
            raise PullError("`next_fails` needs a cluster for each joint arm of the pull, and no `repeats`")
        failing, coming, visits = self._test.failing(), self._clusters[turn + 1 :] + self._clusters[: turn + 1], FOREVER
        for place, cluster in enumerate(coming):
            if failing >> cluster & 1:  # it may pass again by its turn, so it is judged then
                visits, joint_arms, coming = place + 1, joint_arms[:place], coming[:place]
                break
        if not coming:
            return 1, None
        safe, corridors = self._test.keep_passing(joint_arms, coming)
        return min(visits, safe), corridors


class _Changes(Event):
    tally: Intervals

    def __init__(self, test: Admissibility, clusters: list[int]) -> None:
        self.tally, self._test, self._clusters = test.intervals, test, clusters
        self._watched = sum(1 << cluster for cluster in set(clusters))
        self._failing = test.failing() & self._watched

    def happened(self, turn: int) -> bool:
        return self._test.failing() & self._watched != self._failing

    def hold(self, joint_arms: Sequence[int], turn: int) -> Hold:
        test, estimator, arm = self._test, self.tally.table.estimator, joint_arms[0]
        if self.happened(turn) or (len(joint_arms) > 1 and self._failing and isinstance(estimator, Running)):
            return 1, None
        visits, corridors = test.keep_passing(
            joint_arms, [one for one in self._clusters if not self._failing >> one & 1]
        )
        if not (
            corridors and isinstance(estimator, Running) and (frail := self._failing & ~test.failing_apart_from(arm))
        ):
            return visits, corridors

        # Those that fail on this arm alone must stay outside its interval, while that is what binds.
        means = [test.clusters.on(arm)[one] for one in self._clusters if frail >> one & 1]
        lower = next(lower for each, lower, _ in self.tally.finite() if each == arm)
        key, corridor = self.tally.first_key + arm, list(corridors[0])
        below, above = [mean for mean in means if mean < lower], [mean for mean in means if mean > lower]
        apart = estimator.corridor(key, max(below, default=-math.inf), min(above, default=math.inf), side=-1)
        for rivals, sign, fields in (
            (below, 1, (LOW, LOW_SLOPE, LOW_CURVE)),
            (above, -1, (HIGH, HIGH_SLOPE, HIGH_CURVE)),
        ):
            if not rivals:
                continue
            # Once the interval is shorter than the way from such a mean to one that passes, the latter is enough.
            way = sign * (corridor[fields[0]] - apart[fields[0]])
            left = (
                estimator.samples_at_radius(way / 2) * (1 - 1e-6) - estimator.count.item(key) if way > 0 else math.inf
            )
            if left > -2:
                visits = min(visits, max(1, int(min(left, FOREVER))))
                for field in fields:
                    corridor[field] = apart[field]
        return visits, [tuple(corridor)]
