"""This project's algorithm for heavy tails in problem B."""

from collections.abc import Sequence

import numpy as np

from unspoken.agents.algorithms.betting_ucb import BettingUCB
from unspoken.agents.estimators.estimator import ranks
from unspoken.agents.grouped import Observations, Request
from unspoken.agents.parameters import require_joint_actions
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import FOREVER, SILENT, Orders
from unspoken.protocol.problems import PROBLEMS

# A word is a number of steps, sent as its place in this list, so that small numbers take few deviations.
_WORDS = np.array([0, 1, -1, 3, 2, -3, 4, 6, -2, -4, 5, -6, -5, 7, -7])
_BITS = np.arange(4)
_LIMIT = _WORDS.max()
_CODES = _WORDS.argsort()
_ZOOM = 8.0
_STEP = 1 / 4  # of the radius
_POOL = np.mean


class PooledBetting(BettingUCB):
    """Betting bounds that players pool by signalling them in their actions.

    It is `betting-ucb` on the mean of the speakers' public centres. After each epoch, every speaker sends how far its
    own centres have moved, by deviating from the best joint arm for each 1 bit. The rewards of a message are discarded.
    """

    problem = "B"
    epoch_growth = 1 / 4
    block_growth = 1 / 2

    def __init__(self, briefings: Sequence[Briefing], gamma: float = 1) -> None:
        briefing = briefings[0]
        require_joint_actions(briefing)
        speakers = [player for player, arms in enumerate(briefing.arms) if arms > 1]
        # With a common reward, or nobody else to tell, there is nothing to pool.
        self._speakers = speakers if len(speakers) > 1 and not PROBLEMS[briefing.problem].common_reward else []
        super().__init__(briefings, gamma)
        shape = self.centres.shape
        self._own, self._public = np.zeros(shape), np.zeros((*shape, len(self._speakers)))
        self._zoom = np.zeros(shape, np.int8)
        self._signalling, self._has_origin = np.zeros((2, self.cell_count), bool)
        self._heard = np.zeros(self.cell_count, np.int64)
        self._base = np.zeros(self.cell_count, np.int64)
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
            return Orders(request.cells, np.zeros_like(request.cells), visits=FOREVER, unknown=self.joint_arms.others(player), mode=SILENT)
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

    def _subjects(self, cells: Ints) -> tuple[Ints, Ints, Ints, Floats]:
        """For each word of these cells' messages: its cell's row, its joint arm, its visits (words, bits), its step."""
        subjects = self.pending[cells]
        # The first joint arm goes alone, so that a large common offset is sent only once.
        subjects[~self._has_origin[cells], 1:] = False
        rows, joint_arms = subjects.nonzero()
        places = (np.arange(len(rows)) - rows.searchsorted(rows))[:, None] * len(_BITS) + _BITS
        keys = cells[rows], joint_arms
        return rows, joint_arms, places, _STEP * self.radius(self.pulls[keys]) * _ZOOM ** self._zoom[keys].astype(float)

    def _send(self, cells: Ints, visits: Ints) -> None:
        rows, joint_arms, places, steps = self._subjects(cells)
        player, keys = self.briefing.player, (cells[rows], joint_arms)
        moved = self._own[keys] - self._public[*keys, self._speakers.index(player)]
        codes = _CODES[np.rint(moved / steps).clip(-_LIMIT, _LIMIT).astype(np.intp) + _LIMIT]

        base = self._base[cells] = self.centres[cells].argmax(axis=1)
        lengths = np.bincount(rows) * len(_BITS)
        width = lengths.max() + 1
        message = base[:, None].repeat(width, axis=1)
        message[rows[:, None], places] = self.joint_arms.deviate(base[rows, None], player, codes[:, None] >> _BITS & 1)
        repeats = (np.arange(width) < lengths[:, None]).astype(np.int64)
        # Padding to a round number lets the messages of different trials end together.
        grid = 1 << np.maximum(np.frexp(visits)[1].astype(np.int64) - 6, 0)
        repeats[np.arange(len(cells)), lengths] = -(visits + lengths) % grid
        self._heard[cells] = 0
        self.itineraries.begin(cells, visits, message, repeats)

    def _receive(self, cells: Ints) -> None:
        rows, joint_arms, places, steps = self._subjects(cells)
        keys = owners, _ = cells[rows], joint_arms
        played, base = self._message[owners[:, None], places], self._base[owners, None]
        bits = [self.joint_arms.part(played, one) != self.joint_arms.part(base, one) for one in self._speakers]
        words = _WORDS.take(np.array(bits) @ (1 << _BITS), mode="clip").T
        self._public[keys] += words * steps[:, None]
        self.centres[keys] = _POOL(self._public[keys], axis=1)

        # A word at the limit is followed by coarser ones, and those by finer ones again.
        zoom = self._zoom[keys] + np.where(abs(words).max(axis=1) == _LIMIT, 1, -1)
        self._zoom[keys], self.pending[keys] = zoom.clip(0, 100), zoom >= 0
        if len(found := cells[~self._has_origin[cells] & ~self.pending[cells, 0]]):
            self._public[found], self.centres[found] = self._public[found, :1], self.centres[found, :1]
            self._has_origin[found] = True
