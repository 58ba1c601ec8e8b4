"""Writes the standing orders that carry out what is left of some cells' pulls."""

import bisect
import itertools
import struct
from array import array
from collections.abc import Sequence
from typing import cast

import numpy as np

from unspoken.agents.pulls import Corridor, Pull
from unspoken.agents.runtime.adapters.reports import Cell
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.orders import (
    ALERT,
    FOREVER,
    HEAD,
    HIGH,
    HIGH_CURVE,
    HIGH_SLOPE,
    LIMIT,
    LOW,
    LOW_CURVE,
    LOW_SLOPE,
    OBSERVE,
    OPEN,
    SIGNAL,
    SILENT,
    TIMED,
    max_steps,
)

_ONE, _ZERO, _OPEN = array("q", [1]), array("q", [0]), array("d", OPEN)

_CORRIDOR = struct.Struct(f"<{len(OPEN)}d")

Steps = Sequence[int]


class OrderTable:
    def __init__(self, briefing: Briefing, cells: int) -> None:
        joint_arms = JointArms(briefing.arms)
        self._stride, self._others = joint_arms.strides[briefing.player], joint_arms.others(briefing.player)
        self._rounds, self._max_steps = briefing.rounds, max_steps(cells)
        # Most orders have one step and no corridor. They are kept as bare rows, and the rest in parts.
        self._rows: list[int] = []
        self._orders: list[tuple[tuple[int, ...], Steps, Steps | None, list[Corridor] | None]] = []

    def add(self, cell: Cell, pull: Pull, now: int) -> None:
        done, arms, repeats, corridors = cell.visits - cell.began, pull.arms, None, None
        visits, turn = pull.visits - done, done % pull.period
        if len(arms) > 1:
            arms, repeats, visits = _from_here(pull, turn, visits) if turn else (arms, pull.repeats, visits)
        if pull.events:
            visits, corridors = _hold(pull, arms, repeats, turn, visits)
        if pull.into is not None:
            pull.into.put_away()
        if len(arms) > visits or len(arms) > self._max_steps:  # with many arms, an order often stops within its cycle
            steps = min(visits, self._max_steps)
            arms, repeats = arms[:steps], repeats and repeats[:steps]
            visits = min(visits, sum(repeats) if repeats else steps)

        mode = ALERT if pull.alert else SILENT if pull.quiet else OBSERVE
        if mode == OBSERVE and not corridors and visits > self._rounds - now and pull.deadline >= self._rounds:
            mode = SILENT  # the game ends before anything could be made of its rewards
        mode += TIMED + SIGNAL if pull.signal else TIMED
        unknown, stride = (self._others, self._stride) if pull.own else (0, 1)
        visits = visits if visits < FOREVER else FOREVER
        if len(arms) == 1 and not corridors:
            self._rows += (cell.number, visits, pull.deadline, unknown, mode, arms[0] * stride, 1)
            return
        if stride > 1:
            arms = array("q", (np.asarray(arms) * stride).tobytes())
        self._orders.append(((cell.number, visits, pull.deadline, unknown, mode), arms, repeats, corridors))

    def packed(self, wanted: bool) -> tuple[int, bytes, bytes]:
        """The first three fields of a `Reply`. The table is empty afterwards."""
        (rows, orders), self._rows, self._orders = (self._rows, self._orders) if wanted else ([], []), [], []
        width = max([len(order[1]) for order in orders], default=1)
        table, bounds = array("q", rows), array("d")
        if width > 1 and rows:
            bare, wide = (
                np.asarray(table).reshape(-1, HEAD + 2),
                np.zeros((len(rows) // (HEAD + 2), HEAD + 2 * width), "<i8"),
            )
            wide[:, : HEAD + 1], wide[:, HEAD + width] = bare[:, :-1], 1
            table = array("q", wide.tobytes())
        for head, arms, repeats, _ in orders:
            table.extend(head)
            table.extend(arms)
            if width == 1:
                table.append(1)
            else:
                padding = _ZERO * (width - len(arms))
                table += padding
                table.extend(repeats or _ONE * len(arms))
                table += padding
        if any(order[3] for order in orders):
            bounds = _OPEN * (width * len(rows) // (HEAD + 2))
            for _, _, _, corridors in orders:
                own = corridors[:width] if corridors else ()
                for corridor in own:
                    bounds.frombytes(_CORRIDOR.pack(*corridor))
                bounds += _OPEN * (width - len(own))
        return width, table.tobytes(), bounds.tobytes()


def _from_here(pull: Pull, turn: int, visits: int) -> tuple[Steps, Steps | None, int]:
    """The cycle as it goes on from the visit `turn` of a pass, and for how many of `visits` that holds."""
    arms, repeats = cast("array[int]", pull.arms), pull.repeats
    if repeats is None:
        return arms[turn:] + arms[:turn], None, visits
    ends = list(itertools.accumulate(repeats))
    step = bisect.bisect_right(ends, turn)
    return arms[step:], array("q", [ends[step] - turn]) + repeats[step + 1 :], min(visits, pull.period - turn)


def _hold(pull: Pull, arms: Steps, repeats: Steps | None, turn: int, visits: int) -> tuple[int, list[Corridor] | None]:
    if pull.labels:  # the environment would not sum the rewards as the estimator does
        return 1, None
    if repeats:  # events look ahead over single visits in turn, or over a run on one arm
        arms, visits = arms[:1], min(visits, repeats[0])
    corridors: list[Corridor] | None = None
    for event in pull.events:
        safe, more = event.hold(arms, turn)
        visits = safe if safe < visits else visits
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
