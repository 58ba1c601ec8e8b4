"""This project's algorithm for heavy tails in problem A."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from unspoken.agents.algorithms.itinerary import Itineraries
from unspoken.agents.estimators.betting import BettingBounds, betting_level
from unspoken.agents.grouped import GroupAgent, Observations, Request
from unspoken.agents.parameters import number, require_room
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import FOREVER, Orders

_LEAST_BLOCK = 2
_BLOCK_DIVISOR = 8  # a block adds an eighth to an arm's pulls
_LOOKAHEAD = np.array([0, 1, 2, 4, 8, 16, 32])  # in blocks: where an arm's bound is forecast
_SETTLED = 16  # a leader with this many times the pulls of every other arm is kept for good


class BettingUCB(GroupAgent):
    """Upper confidence bounds from betting against each mean, on a common reward.

    Visits are cut into epochs, at counts that are the same in every cell, so that trials wake their players together.
    An arm's bound is a centre plus a radius that depends only on its pulls. That forecasts how the bound will fall,
    and so lets a whole epoch be shared out at once.
    """

    problem = "A"
    settles = True
    epoch_growth: ClassVar[float] = 1 / 8

    def __init__(self, briefings: Sequence[Briefing], gamma: float = 1) -> None:
        super().__init__(briefings)
        briefing, joint_arms = self.briefing, self.joint_arms.count
        require_room(self.cell_count * joint_arms)
        self.gamma = number("gamma", gamma, 0.01, 10)
        self.bounds = BettingBounds(self.cell_count * joint_arms, briefing.epsilon, briefing.v)
        self.itineraries = Itineraries(self.cell_count, self.longest_itinerary(), self.max_steps)
        self.centres = np.zeros((self.cell_count, joint_arms))
        """Like the next two, (cells, joint arms)."""
        self.pulls = np.zeros((self.cell_count, joint_arms), np.int64)
        """Counts the whole of the current epoch."""
        self.pending = np.zeros((self.cell_count, joint_arms), bool)
        """The arms whose centres do not yet reflect their pulls."""
        self._epoch_ends = _ladder(_LEAST_BLOCK * joint_arms, self.epoch_growth, 2 * briefing.rounds)
        self._counts = _ladder(_LEAST_BLOCK, 1 / 16, briefing.rounds)
        self._radii = self.bounds.radius(self._counts, self.level(self._counts))

    def longest_itinerary(self) -> int:
        return self.joint_arms.count

    def level(self, pulls: Ints) -> Floats:
        return self.gamma * betting_level(self.briefing.rounds, self.joint_arms.count, pulls)

    def radius(self, pulls: Ints) -> Floats:
        radii: Floats = np.interp(pulls, self._counts, self._radii)
        return radii

    def observe(self, seen: Observations) -> None:
        self.bounds.add(seen.keys, seen.rewards)

    def decide(self, request: Request) -> Orders:
        ended = request.visits == self.itineraries.end[request.cells]
        if ended.any():
            self.proceed(request.cells[ended], request.visits[ended])
        return self.itineraries.orders(request.cells, request.visits)

    def proceed(self, cells: Ints, visits: Ints) -> None:
        """Give a new itinerary to cells that have finished one."""
        self.refresh(cells, self.centres)
        self.begin_epoch(cells, visits)

    def refresh(self, cells: Ints, centres: Floats) -> None:
        """Write this player's own centres for the pending arms into `centres` (all cells, joint arms)."""
        rows, joint_arms = self.pending[cells].nonzero()
        if len(rows):
            keys = self.keys_of(cells[rows], joint_arms)
            pulls = self.pulls.take(keys)
            centres.put(keys, self.bounds.upper(keys, pulls, self.level(pulls)) - self.radius(pulls))

    def begin_epoch(self, cells: Ints, visits: Ints) -> None:
        pulls, centres = self.pulls[cells], self.centres[cells]
        # Signals can use up most of an epoch, which then joins the next.
        ends = self._epoch_ends[self._epoch_ends.searchsorted(visits * (1 + self.epoch_growth / 2))]
        shares, leader = self._share_out(centres, pulls, ends - visits)
        settled = (pulls * _SETTLED > pulls[np.arange(len(cells)), leader, None]).sum(axis=1) == 1
        shares[visits == 0] = _LEAST_BLOCK
        self.pulls[cells], self.pending[cells] = pulls + shares, shares > 0
        joint_arms = (-shares).argsort(axis=1, kind="stable")
        repeats = np.take_along_axis(shares, joint_arms, axis=1)
        # A settled leader's bound has little left to fall, and nothing learnt in the last epoch could be used.
        final = (settled | (ends >= self.briefing.rounds)) & (visits > 0) | (self.joint_arms.count == 1)
        joint_arms[final, 0], repeats[final, 0] = centres[final].argmax(axis=1), FOREVER
        self.itineraries.begin(cells, visits, joint_arms, repeats)

    def _share_out(self, centres: Floats, pulls: Ints, lengths: Ints) -> tuple[Ints, Ints]:
        """Fill each epoch with blocks, in falling order of the bound forecast at their start.

        Returns each arm's share (cells, joint arms), and the arm with the largest bound now.
        """
        rows = np.arange(len(pulls))
        blocks = np.maximum(_LEAST_BLOCK, pulls // _BLOCK_DIVISOR)
        starts = blocks[..., None] * _LOOKAHEAD
        forecasts = centres[..., None] + self.radius(pulls[..., None] + starts)
        sizes = np.diff(starts, append=FOREVER)
        ranking = (-forecasts).reshape(len(rows), -1).argsort(axis=1, kind="stable")
        ranked = sizes.reshape(len(rows), -1)[rows[:, None], ranking]
        room = np.maximum(lengths[:, None] + ranked - ranked.cumsum(axis=1), 0)
        granted = np.empty_like(ranked)
        granted[rows[:, None], ranking] = np.minimum(ranked, room)
        return granted.reshape(sizes.shape).sum(axis=2), ranking[:, 0] // len(_LOOKAHEAD)


def _ladder(first: int, growth: float, last: int) -> Ints:
    """Counts that grow by this fraction, from `first` to at least `last`."""
    counts = [first]
    while counts[-1] < last:
        counts.append(counts[-1] + max(_LEAST_BLOCK, int(counts[-1] * growth)))
    return np.array(counts)
