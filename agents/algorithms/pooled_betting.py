"""This project's algorithm for heavy tails in problem B."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unspoken.agents.algorithms.betting_ucb import BettingUCB
from unspoken.agents.grouped import Observations, Request
from unspoken.agents.keys import ranks
from unspoken.agents.parameters import require_joint_actions
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import SILENT, Orders
from unspoken.protocol.problems import PROBLEMS

# A word moves a centre by some steps. It is the move's place in this list, so that small moves take few deviations.
_MOVES = np.array([0, 1, -1, 3, 2, -3, 4, 6, -2, -4, 5, -6, -5, 7, -7])
_BITS = np.arange(4)
_LIMIT = _MOVES.max()
_CODES = _MOVES.argsort()
_ZOOM = 8.0  # what rounding leaves of one step stays within the limit of the next finer one
_STEP = 1 / 3  # of the radius


class _Words(NamedTuple):
    """The words of some cells' messages, one for each joint arm that is spoken of.

    rows: (words,), each one's place among the cells. keys: its cell and its joint arm.
    places: (words, bits), the visits of the message that carry it. steps: (words,).
    """

    rows: Ints
    keys: tuple[Ints, Ints]
    places: Ints
    steps: Floats


class PooledBetting(BettingUCB):
    """Betting bounds that players pool by signalling them in their actions.

    It is `betting-ucb` on the mean of the speakers' public centres. After each epoch, every speaker sends how far its
    own centres have moved, by deviating from the best joint arm for each 1 bit. The rewards of a message are discarded.
    """

    problem = "B"
    epoch_growth = 1 / 4

    def __init__(self, briefings: Sequence[Briefing], gamma: float = 1) -> None:
        briefing = briefings[0]
        require_joint_actions(briefing)
        speakers = [player for player, arms in enumerate(briefing.arms) if arms > 1]
        # With a common reward, or nobody else to tell, there is nothing to pool.
        self._speakers = speakers if len(speakers) > 1 and not PROBLEMS[briefing.problem].common_reward else []
        super().__init__(briefings, gamma)
        shape = self.centres.shape
        self._own, self._public = np.zeros(shape), np.zeros((*shape, len(self._speakers)))
        """This player's centres, and every speaker's as last sent."""
        self._zoom = np.zeros(shape, np.int32)
        self._signalling, self._has_origin = np.zeros((2, self.cell_count), bool)
        self._heard, self._base = np.zeros((2, self.cell_count), np.int64)
        self._message = np.zeros((self.cell_count, self.longest_itinerary()), np.int32)
        """The joint arms that were really played in each cell's current message."""

    def longest_itinerary(self) -> int:
        return len(_BITS) * self.joint_arms.count + 1

    def level(self, pulls: Ints) -> Floats:
        return super().level(pulls) / max(1, len(self._speakers))

    def observe(self, seen: Observations) -> None:
        cells = seen.cells
        signals = self._signalling[cells]
        if not signals.any():
            return super().observe(seen)
        self.bounds.add(seen.keys[~signals], seen.rewards[~signals])
        played, cells = seen.played, cells[signals]
        assert played is not None
        places = self._heard[cells] + ranks(cells)
        np.add.at(self._heard, cells, 1)
        inside = places < self._message.shape[1]
        self._message[cells[inside], places[inside]] = played[signals][inside]

    def decide(self, request: Request) -> Orders:
        player = self.briefing.player
        if self.briefing.arms[player] == 1:
            only_arm = np.zeros_like(request.cells)
            return Orders(request.cells, only_arm, unknown=self.joint_arms.others(player), mode=SILENT)
        return super().decide(request)

    def proceed(self, cells: Ints, visits: Ints) -> None:
        if not self._speakers:
            return super().proceed(cells, visits)
        signalled = self._signalling[cells]
        self.refresh(cells[~signalled], self._own)
        if signalled.any():
            self._receive(cells[signalled])
        sending = self._signalling[cells] = self.pending[cells].any(axis=1)
        if sending.any():
            self._send(cells[sending], visits[sending])
        if not sending.all():
            self.begin_epoch(cells[~sending], visits[~sending])

    def _words(self, cells: Ints) -> _Words:
        subjects = self.pending[cells]
        # The first joint arm goes alone, so that a large common offset is sent only once.
        subjects[~self._has_origin[cells], 1:] = False
        rows, joint_arms = subjects.nonzero()
        places = (np.arange(len(rows)) - rows.searchsorted(rows))[:, None] * len(_BITS) + _BITS
        keys = cells[rows], joint_arms
        return _Words(rows, keys, places, _STEP * self.radius(self.pulls[keys]) * _ZOOM ** self._zoom[keys])

    def _send(self, cells: Ints, visits: Ints) -> None:
        rows, keys, places, steps = self._words(cells)
        player = self.briefing.player
        moved = self._own[keys] - self._public[..., self._speakers.index(player)][keys]
        codes = _CODES[np.rint(moved / steps).clip(-_LIMIT, _LIMIT).astype(np.intp) + _LIMIT]

        base = self._base[cells] = self.centres[cells].argmax(axis=1)
        lengths = np.bincount(rows) * len(_BITS)
        width = lengths.max() + 1
        message = base[:, None].repeat(width, axis=1)
        message[rows[:, None], places] = self.joint_arms.deviate(base[rows, None], player, codes[:, None] >> _BITS & 1)
        repeats = (np.arange(width) < lengths[:, None]).astype(np.int64)
        # Padding, by under 1/32 of the visits so far, lets the messages of different trials end together.
        grid = 1 << np.maximum(np.frexp(visits)[1].astype(np.int64) - 6, 0)
        repeats[np.arange(len(cells)), lengths] = -(visits + lengths) % grid
        self._heard[cells] = 0
        self.itineraries.begin(cells, visits, message, repeats)

    def _receive(self, cells: Ints) -> None:
        rows, keys, places, steps = self._words(cells)
        played, base = self._message[cells[rows, None], places], self._base[cells[rows, None]]
        bits = [self.joint_arms.part(played, one) != self.joint_arms.part(base, one) for one in self._speakers]
        moves = _MOVES.take(np.array(bits) @ (1 << _BITS), mode="clip").T
        self._public[keys] += moves * steps[:, None]
        self.centres[keys] = self._public[keys].mean(axis=1)

        # A word at the limit is followed by coarser ones, and those by finer ones again.
        zoom = self._zoom[keys] + np.where(abs(moves).max(axis=1) == _LIMIT, 1, -1)
        self._zoom[keys], self.pending[keys] = zoom.clip(0, 100), zoom >= 0
        if len(found := cells[~self._has_origin[cells] & ~self.pending[cells, 0]]):
            self._public[found], self.centres[found] = self._public[found, :1], self.centres[found, :1]
            self._has_origin[found] = True
