"""A state's betting bounds, for a script."""

import math
from collections.abc import Sequence

import numpy as np

from unspoken.agents.estimators.betting import BettingBounds, betting_level
from unspoken.agents.parameters import require_room
from unspoken.agents.script import Script
from unspoken.agents.tally import Table, Tally
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing


class _BetTable(Table):
    bytes_per_key = 2400

    def __init__(self, briefings: Sequence[Briefing], gamma: float, arms: int, sharers: int) -> None:
        super().__init__(math.prod(briefings[0].arms))
        briefing, keys = briefings[0], len(briefings) * briefings[0].states * self.joint_arms
        require_room(keys)
        self._terms = gamma, briefing.rounds, arms, sharers
        self.bounds = BettingBounds(keys, briefing.epsilon, briefing.v)
        self.count, self._solved_at = np.zeros((2, keys), np.int64)
        self.upper, self.estimates = np.full(keys, np.inf), np.full(keys, np.nan)
        self._estimating, self._arms = False, np.arange(arms)
        self.counts = growing_counts(2, 1 / 16, briefing.rounds)
        self.radii = self.bounds.radius(self.counts, self._level(self.counts))

    def feed(self, keys: Ints, rewards: Floats) -> None:
        self.bounds.add(keys, rewards)
        np.add.at(self.count, keys, 1)

    def solve(self, tally: "Bets", estimating: bool) -> None:
        """Bring its arms up to date. Estimates are worked out only once some have been asked for."""
        if estimating and not self._estimating:
            self._estimating, self._solved_at[:] = True, 0
        elif tally.figures == self._estimating:
            return
        tallies = self.with_others(tally)
        keys = (np.array([[one.first_key] for one in tallies]) + self._arms).ravel()
        keys = keys[self.count.take(keys) != self._solved_at.take(keys)]
        if len(keys):
            count = self._solved_at[keys] = self.count.take(keys)
            if self._estimating:
                self.estimates[keys], self.upper[keys] = self.bounds.estimate_and_upper(keys, count, self._level(count))
            else:
                self.upper[keys] = self.bounds.upper(keys, count, self._level(count))
        for one in tallies:
            one.figures = self._estimating

    def _level(self, count: Ints) -> Floats:
        gamma, rounds, arms, sharers = self._terms
        return gamma * betting_level(rounds, arms, count) / sharers


class Bets(Tally):
    """An upper bound for each joint arm, or for `arms` others, that needs only a moment. Make it within `play`.

    With n samples of one of N arms, the level is `gamma` · max(1, ln(T/(Nn))) / `sharers`.
    """

    table: _BetTable

    def __init__(self, script: Script, gamma: float = 1, *, arms: int | None = None, sharers: int = 1) -> None:
        terms = gamma, arms or script.joint_arms.count, sharers
        super().__init__(script, ("bets", terms), lambda briefings: _BetTable(briefings, *terms), arms)

    @property
    def counts(self) -> Ints:
        """(arms,), like the next two."""
        counts: Ints = self.own(self.table.count)
        return counts

    @property
    def upper(self) -> Floats:
        self.table.solve(self, estimating=False)
        upper: Floats = self.own(self.table.upper)
        return upper

    @property
    def estimates(self) -> Floats:
        """Catoni's, at the bound's own rate."""
        self.table.solve(self, estimating=True)
        estimates: Floats = self.own(self.table.estimates)
        return estimates

    def radius(self, counts: Ints) -> Floats:
        """How far the bound lies above that many equal samples."""
        radii: Floats = np.interp(counts, self.table.counts, self.table.radii)
        return radii


def growing_counts(first: int, growth: float, last: int) -> Ints:
    """Counts that grow by this fraction, and by at least 2, from `first` to at least `last`."""
    counts = [first]
    while counts[-1] < last:
        counts.append(counts[-1] + max(2, int(counts[-1] * growth)))
    return np.array(counts)
