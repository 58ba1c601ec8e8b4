"""Writes the standing orders that carry out what is left of some cells' pulls."""

import bisect
import itertools
from array import array

import numpy as np

from unspoken.agents.pulls import Corridor, Pull
from unspoken.agents.runtime.reports import Cell
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.orders import (
    ALERT,
    FOREVER,
    HIGH,
    HIGH_CURVE,
    HIGH_SLOPE,
    LIMIT,
    LOW,
    LOW_CURVE,
    LOW_SLOPE,
    OBSERVE,
    OPEN,
    SILENT,
    TIMED,
    max_steps,
)

_ONE, _ZERO, _OPEN = array("q", [1]), array("q", [0]), array("d", OPEN)

_Order = tuple[tuple[int, ...], "array[int]", "array[int] | None", list[Corridor] | None]


class OrderTable:
    def __init__(self, briefing: Briefing, cells: int) -> None:
        joint_arms = JointArms(briefing.arms)
        self._stride, self._others = joint_arms.strides[briefing.player], joint_arms.others(briefing.player)
        self._rounds, self._max_steps = briefing.rounds, max_steps(cells)
        self._orders: list[_Order] = []
        self._width, self._guarded = 1, False

    def add(self, cell: Cell, now: int) -> None:
        pull = cell.pull
        assert pull is not None
        done, arms, repeats, corridors = cell.visits - cell.began, pull.arms, None, None
        visits = pull.visits - done
        if len(arms) > 1:
            arms, repeats, visits = _from_here(pull, done % pull.period, visits)
        if pull.events:
            visits, corridors = _hold(pull, arms, repeats, done % pull.period, visits)
        if pull.into is not None:
            pull.into.put_away()
        if len(arms) > 1:
            steps = min(len(arms), visits, self._max_steps)
            if steps < len(arms):  # with many arms, most orders stop long before their cycle does
                arms, repeats = arms[:steps], repeats and repeats[:steps]
                visits = min(visits, sum(repeats) if repeats else steps)
            self._width = max(self._width, steps)
        if pull.own and self._stride > 1:
            arms = array("q", (np.frombuffer(arms, np.int64) * self._stride).tobytes())

        deadline = pull.deadline
        mode = ALERT if pull.alert else SILENT if pull.quiet else OBSERVE
        if corridors:
            self._guarded = True
        elif mode == OBSERVE and visits > self._rounds - now and deadline >= self._rounds:
            mode = SILENT  # the game ends before anything could be made of its rewards
        head = cell.number, visits if visits < FOREVER else FOREVER, deadline, self._others * pull.own, mode + TIMED
        self._orders.append((head, arms, repeats, corridors))

    def packed(self, wanted: bool) -> tuple[int, bytes, bytes]:
        """The first three fields of a `Reply`. The table is empty afterwards."""
        width, table, bounds = self._width, array("q"), array("d")
        for head, arms, repeats, corridors in self._orders if wanted else ():
            table.extend(head)
            table += arms
            if width == 1:
                table += repeats or _ONE
            else:
                padding = _ZERO * (width - len(arms))
                table += padding + (repeats or _ONE * len(arms)) + padding
            if self._guarded:
                own = corridors[:width] if corridors else ()
                for corridor in own:
                    bounds.extend(corridor)
                bounds += _OPEN * (width - len(own))
        self._orders, self._width, self._guarded = [], 1, False
        return width, table.tobytes(), bounds.tobytes()


def _from_here(pull: Pull, turn: int, visits: int) -> tuple["array[int]", "array[int] | None", int]:
    """The cycle as it goes on from the visit `turn` of a pass, and for how many of `visits` that holds."""
    arms, repeats = pull.arms, pull.repeats
    if not turn:
        return arms, repeats, visits
    if repeats is None:
        return arms[turn:] + arms[:turn], None, visits
    ends = list(itertools.accumulate(repeats))
    step = bisect.bisect_right(ends, turn)
    return arms[step:], array("q", [ends[step] - turn]) + repeats[step + 1 :], min(visits, pull.period - turn)


def _hold(
    pull: Pull, arms: "array[int]", repeats: "array[int] | None", turn: int, visits: int
) -> tuple[int, list[Corridor] | None]:
    if pull.labels:  # the environment would not sum the rewards as the estimator does
        return 1, None
    if repeats:  # events look ahead over single visits in turn, or over a run on one arm
        arms, visits = arms[:1], min(visits, repeats[0])
    corridors: list[Corridor] | None = None
    for event in pull.events:
        safe, more = event.hold(arms, turn)
        visits = min(visits, safe)
        if more:
            corridors = list(itertools.starmap(_both, itertools.zip_longest(corridors, more))) if corridors else more
    return visits, corridors


def _both(one: Corridor | None, other: Corridor | None) -> Corridor:
    """A corridor inside two that are on the same sum."""
    if not (one and other):
        return one or other or OPEN
    both = list(one)
    for tighter, side in ((max, (LOW, LOW_SLOPE, LOW_CURVE)), (min, (HIGH, HIGH_SLOPE, HIGH_CURVE))):
        closed = [corridor for corridor in (one, other) if corridor[side[0]] != OPEN[side[0]]] or [one]
        for field in side:
            both[field] = tighter(corridor[field] for corridor in closed)
    both[LIMIT] = min(one[LIMIT], other[LIMIT])
    return tuple(both)
