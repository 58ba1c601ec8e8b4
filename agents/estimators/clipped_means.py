"""A state's means, kept cheaply and safe from heavy tails, for a script."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from unspoken.agents.estimators.choice import table_size
from unspoken.agents.keys import ranks
from unspoken.agents.script import Script
from unspoken.agents.tally import Table, Tally
from unspoken.protocol.arrays import Bools, Floats, Ints
from unspoken.protocol.briefing import Briefing

_FIRST = 3  # samples, whose median becomes the centre
_ROOM = 3  # in units of the noise's scale


def effective_count(briefing: Briefing, count: Any) -> Any:
    """What so many clipped rewards are worth. Without a variance, the clipped one grows like n^((1 − ε)/2)."""
    epsilon = briefing.epsilon
    return count if epsilon == 1 else np.minimum(count, count ** ((1 + epsilon) / 2) / epsilon)


def standard_error(briefing: Briefing, count: Any) -> Any:
    """About how far a clipped mean of so many rewards is off. For one, it is σ = v^(1/(1 + ε))."""
    return briefing.v ** (1 / (1 + briefing.epsilon)) / effective_count(briefing, count) ** 0.5


class _ClippedTable(Table):
    bytes_per_key = 120  # with what a `Clustering` keeps

    def __init__(self, briefings: Sequence[Briefing]) -> None:
        super().__init__(math.prod(briefings[0].arms))
        keys = table_size(briefings)
        self.scale = standard_error(briefings[0], 1)
        self.count, self.centre, self.excess, self.room = np.zeros((4, keys))
        self._first = np.zeros((keys, _FIRST))

    def feed(self, keys: Ints, rewards: Floats) -> None:
        if len(young := (self.count.take(keys) < _FIRST).nonzero()[0]):
            older = np.ones(len(keys), bool)
            older[young] = self._keep_first(keys[young], rewards[young])
            keys, rewards = keys[older], rewards[older]
        excess, room = rewards - self.centre.take(keys), self.room.take(keys)
        np.minimum(excess, room, out=excess)
        np.maximum(excess, np.negative(room, out=room), out=excess)
        np.add.at(self.excess, keys, excess)
        np.add.at(self.count, keys, 1.0)

    def _keep_first(self, keys: Ints, rewards: Floats) -> Bools:
        """Returns which of the rewards come after their keys' first few."""
        places = self.count.take(keys).astype(int) + ranks(keys)
        kept = places < _FIRST
        keys, places, rewards = keys[kept], places[kept], rewards[kept]
        self._first[keys, places] = rewards
        np.add.at(self.excess, keys, rewards)
        np.add.at(self.count, keys, 1.0)
        if len(ready := keys[places == _FIRST - 1]):
            first, room = np.sort(self._first[ready]), self.room.take(ready)
            self.centre[ready] = centre = first[:, 1]
            self.excess[ready] = np.maximum(first[:, 0] - centre, -room) + np.minimum(first[:, 2] - centre, room)
        later: Bools = ~kept
        return later


class ClippedMeans(Tally):
    """A mean for each joint arm, or for `arms` others. Make it within `play`.

    From its third reward on, an arm's rewards are clipped to the median of its first three ± σ·(3 + √n), where n is
    the arm's count as the pull began.
    """

    table: _ClippedTable

    def __init__(self, script: Script, *, arms: int | None = None) -> None:
        super().__init__(script, "clipped means", _ClippedTable, arms)
        table, own = self.table, slice(self.first_key, self.first_key + self.arms)
        self._count, self._centre, self._excess, self._room = (
            values[own] for values in (table.count, table.centre, table.excess, table.room)
        )

    def begin(self, joint_arms: Sequence[int] | None) -> None:
        self.busy, table = True, self.table
        pulled = joint_arms[0] if joint_arms and len(joint_arms) == 1 else slice(None)
        self._room[pulled] = table.scale * (_ROOM + self._count[pulled] ** 0.5)

    @property
    def counts(self) -> Floats:
        """(arms,), like the next."""
        self.check_idle()
        return self._count.copy()

    @property
    def means(self) -> Floats:
        """They are 0 where there is no reward yet."""
        self.check_idle()
        means: Floats = self._centre + self._excess / np.maximum(self._count, 1)
        return means
