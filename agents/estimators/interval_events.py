"""Events on a state's intervals, and how far an order can run before one could happen."""

import math
from collections.abc import Sequence

import numpy as np

from unspoken.agents.errors import PullError
from unspoken.agents.estimators.checkpointed import Checkpointed, next_checkpoint
from unspoken.agents.estimators.interval_table import IntervalEnds
from unspoken.agents.estimators.running import Running
from unspoken.agents.pulls import Corridor, Event
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.orders import FOREVER, OPEN

Hold = tuple[int, list[Corridor] | None]
_STEEP = 1e200


def is_beaten(intervals: IntervalEnds, arm: int, among: Sequence[int] | Ints) -> bool:
    lower, upper, _ = intervals.ends()
    lower = lower.take(among)
    return bool(upper.item(arm) < lower.item(lower.argmax()))


class Leaves(Event):
    tally: IntervalEnds

    def __init__(self, intervals: IntervalEnds, arm: int, value: float) -> None:
        self.tally, self._arm, self._value = intervals, arm, float(value)

    def happened(self, turn: int) -> bool:
        lower, upper, _ = self.tally.ends()
        return not lower.item(self._arm) <= self._value <= upper.item(self._arm)

    def hold(self, joint_arms: Sequence[int], turn: int) -> Hold:
        if self.happened(turn):
            return 1, None
        floors = [self._value if arm == self._arm else -math.inf for arm in joint_arms]
        return self.tally.keep(
            joint_arms, floors, [self._value if arm == self._arm else math.inf for arm in joint_arms]
        )


class Overtaken(Event):
    tally: IntervalEnds

    def __init__(self, intervals: IntervalEnds, arm: int) -> None:
        self.tally, self._arm = intervals, arm

    def happened(self, turn: int) -> bool:
        return bool(self.tally.ends()[1].argmax() != self._arm)

    def hold(self, joint_arms: Sequence[int], turn: int) -> Hold:
        upper, floor = self.tally.ends()[1], 0.0
        if len(joint_arms) > 1 or joint_arms[0] != self._arm or upper.argmax() != self._arm:
            return 1, None
        if isinstance(self.tally.table.estimator, Running):
            rivals = upper.copy()
            rivals[self._arm] = -math.inf
            floor = rivals.item(rivals.argmax())
        return self.tally.keep(joint_arms, (floor,), (math.inf,))


class AnyBeaten(Event):
    tally: IntervalEnds

    def __init__(self, intervals: IntervalEnds, arms: Sequence[int]) -> None:
        self.tally, self._arms = intervals, np.array(arms)

    def happened(self, turn: int) -> bool:
        lower, upper, _ = self.tally.ends()
        return bool(upper[self._arms].min() < lower[self._arms].max())

    def hold(self, joint_arms: Sequence[int], turn: int) -> Hold:
        """While the intervals all keep a common point, none is beaten."""
        lower, upper, _ = self.tally.ends()
        common = (lower[self._arms].max().item() + upper[self._arms].min().item()) / 2
        if self.happened(turn) or not math.isfinite(common):
            standing = self.tally.table.standing and isinstance(self.tally.table.estimator, Checkpointed)
            return self.tally.visits_to_refresh(joint_arms) if standing and not self.happened(turn) else 1, None
        watched = np.isin(joint_arms, self._arms)
        floors, ceilings = (np.where(watched, common, side).tolist() for side in (-math.inf, math.inf))
        return self.tally.keep(joint_arms, floors, ceilings)


class NextBeaten(Event):
    tally: IntervalEnds

    def __init__(self, intervals: IntervalEnds, arms: Sequence[int]) -> None:
        self.tally, self._arms = intervals, np.array(arms)

    def happened(self, turn: int) -> bool:
        return is_beaten(self.tally, self._arms.item(turn), self._arms)

    def hold(self, joint_arms: Sequence[int], turn: int) -> Hold:
        arms, estimator = np.asarray(joint_arms), self.tally.table.estimator
        if len(arms) != len(self._arms) or arms[0] != self._arms[turn]:
            raise PullError("`next_beaten` needs the very list that is pulled, with no `repeats`")
        if not self.tally.table.standing:
            return 1, None
        lower, upper = (ends.take(arms) for ends in self.tally.ends()[:2])
        if isinstance(estimator, Running):
            return self._hold_running(arms, lower, upper)
        return self._hold_checkpointed(estimator, arms + self.tally.first_key, lower, upper)

    def _hold_running(self, arms: Ints, lower: Floats, upper: Floats) -> Hold:
        """The intervals that overlap now keep a common point, until the turn of one that lies below it."""
        best = lower.max().item()
        common = (best + upper[upper >= best].min().item()) / 2
        if not math.isfinite(common):  # some have no sample, and cannot be beaten before they have
            known = np.isfinite(upper[1:])
            return int(known.argmax()) + 1 if known.any() else len(arms), None
        below = upper[1:] < common
        visits = int(below.argmax()) + 1 if below.any() else FOREVER
        reached = arms[: visits if visits > 1 else 0].tolist()
        return visits, self.tally.keep(reached, [common] * len(reached), [common] * len(reached))[1]

    def _hold_checkpointed(self, estimator: Checkpointed, keys: Ints, lower: Floats, upper: Floats) -> Hold:
        """Arms played in turn reach their checkpoints in consecutive visits, which would cost a wake each.

        So a checkpoint that is one sample away is seen past, by that sample's worst cases.
        """
        count, samples = len(keys), estimator.samples_to_refresh(keys)
        best, least_upper = lower.max(), upper.copy()
        corridors: list[Corridor] | None = None
        beaten = upper[1:] < best
        visits = int(beaten.argmax()) + 1 if beaten.any() else FOREVER
        if visits == 1:
            return 1, None
        near = (samples[:visits] == 1).nonzero()[0] if estimator.foresees else keys[:0]
        if len(near):
            lower[near], least_upper[near], low, high = estimator.foreseen(keys[near])
            due = estimator.count[keys[near]] + 1
            samples[near] += next_checkpoint(due) - due
            corridors = [OPEN] * (near.item(-1) + 1)
            for step, *ends in zip(near.tolist(), low.tolist(), high.tolist(), strict=True):
                corridors[step] = ends[0], -_STEEP, ends[1], _STEEP, *OPEN[4:]  # only the first sample is bound
        # The order stops before the first turn on which an arm might be beaten, or at a checkpoint not seen past.
        places, bar = np.arange(count), np.maximum(np.maximum.accumulate(lower), best)
        stops = places + (samples - 1) * count + 1
        stops = np.where(least_upper < bar[-1], np.minimum(stops, places + count), stops)
        stops[1:] = np.where(upper[1:] < bar[:-1], places[1:], stops[1:])
        return int(stops.min()), corridors
