"""One player learns and steers the rest, in problem B. It is this project's, and its regret is measured, not proved."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unspoken.agents.algorithms.likelihoods import CORRIDOR_VISITS, Likelihoods
from unspoken.agents.grouped import GroupAgent, Observations, Request
from unspoken.agents.parameters import require_joint_actions
from unspoken.protocol.arrays import Bools, Floats, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import ALERT, FOREVER, OBSERVE, SILENT, Orders

_GROWTH = 1.5  # of a cluster's head start, each time the pointer is steered to it, so that signals stay few
_STRICT_DOUBLINGS = 4
_LOG_2 = math.log(2)
_FIRST_EPOCH = 128  # visits of the average state
_QUIET_VISITS = 16
_REOPENING = 3  # a closed cell reopens once its visits have grown by this factor, as when nature dwells on it


def strict_doublings(likelihoods: Likelihoods, sigma: float) -> Floats:
    """(trials,): how often a state's visits double before its tolerance starts to grow, by ln 2 with each doubling.

    It is log₂(4σ²/Δ²), within limits, where Δ is the most that one cluster's best arm loses in another cluster.
    """
    best_arms_means = np.take_along_axis(likelihoods.by_arm, likelihoods.best_arms[:, :, None], axis=1)
    gaps = np.maximum(np.ptp(best_arms_means, axis=1).max(axis=1), 1e-9 * sigma)
    doublings: Floats = np.maximum(2 * np.log2(2 * sigma / gaps), _STRICT_DOUBLINGS)
    return doublings


class Period(NamedTuple):
    """Whether each requested cell has just entered the period that ends at round `until`, and whether it is open.

    `closed_for` is the visits after which a closed cell reopens, and FOREVER for an open one.
    """

    entered: Bools
    open: Bools
    closed_for: Ints
    until: int


class Windows:
    """When a cell is open to signals. It follows from public facts, so all players agree.

    Epochs end at each round E that is a power of two, and begin with every cell open. A cell that has had enough visits
    and no signal by round 17E/32 then closes, so its followers need not watch it.
    """

    def __init__(self, cells: int, states: int) -> None:
        self.signalled = np.zeros(cells, bool)
        self._epoch, self._until, self._opened_at, self._reopens_at = np.zeros((4, cells), np.int64)
        self._first_epoch = _FIRST_EPOCH * states

    def advance(self, request: Request) -> Period:
        epoch = 1 << max(request.round, self._first_epoch).bit_length()
        closing = epoch * 17 // 32
        until = closing if request.round < closing else epoch
        entered = self._until[request.cells] != until
        if entered.any():
            # Every order lapses with its period, so these cells have had no visit since theirs ended.
            cells, visits = request.cells[entered], request.visits[entered]
            new = self._epoch[cells] != epoch
            self._opened_at[cells[new]], self.signalled[cells[new]] = visits[new], False
            quiet = ~self.signalled[cells] & (visits - self._opened_at[cells] >= _QUIET_VISITS)
            self._reopens_at[cells] = _REOPENING * visits * quiet
            self._epoch[cells], self._until[cells] = epoch, until
        wait = self._reopens_at[request.cells] - request.visits
        return Period(entered, wait <= 0, np.where(wait > 0, wait, FOREVER), until)


class Captain(GroupAgent):
    """One player weighs the clusters, and steers the others to its choice by shifting its own arm.

    Each state has a public pointer into the clusters, and the team plays that cluster's best arm. The captain is the
    first player with the most arms. It chooses the most promising cluster that is within a tolerance of the likeliest.
    If that is a rival, it shifts its arm, and everyone adds the shift to the pointer.
    """

    problem = "B"
    settles = True
    assumes_normal_noise = True

    def __init__(self, briefings: Sequence[Briefing]) -> None:
        super().__init__(briefings)
        self.likelihoods = Likelihoods(briefings)
        require_joint_actions(self.briefing)
        self._captain, self._captains_arms = int(np.argmax(self.briefing.arms)), max(self.briefing.arms)
        self._cluster_count = len(self.likelihoods.clusters)
        self._strict = strict_doublings(self.likelihoods, self.briefing.sigma)
        self._windows = Windows(self.cell_count, self.briefing.states)
        self._pointers, self._chosen, self._shifts, self._visits = np.zeros((4, self.cell_count), np.int64)
        self._settled = np.zeros(self.cell_count, bool)
        self._head_starts = np.full((self.cell_count, self._cluster_count), 1 / _GROWTH)

    def observe(self, seen: Observations) -> None:
        if self.briefing.player == self._captain:
            self.likelihoods.add(seen)
        elif seen.differences is not None and len(seen.differences):
            places, played = seen.differences.T
            cells, intended = np.divmod(seen.keys[places], self.joint_arms.count)
            shifts = self.joint_arms.part(played, self._captain) - self.joint_arms.part(intended, self._captain)
            self._move(cells, shifts % self._captains_arms)

    def decide(self, request: Request) -> Orders:
        if self.briefing.player == self._captain:
            self._note_signals_sent(request)
            return self._steer(request, self._windows.advance(request))
        period = self._windows.advance(request)
        joint_arms = self.likelihoods.best_arms[self.trials_of(request.cells), self._pointers[request.cells]]
        mode = np.where(period.open, ALERT, SILENT)
        return Orders(request.cells, joint_arms, visits=period.closed_for, until=period.until, mode=mode)

    def _move(self, cells: Ints, shifts: Ints) -> None:
        self._pointers[cells] = (self._pointers[cells] + shifts) % self._cluster_count
        self._windows.signalled[cells] = True

    def _note_signals_sent(self, request: Request) -> None:
        """An order to signal counts only if its cell was visited before it lapsed."""
        cells = request.cells
        sent = cells[(self._shifts[cells] > 0) & (request.visits > self._visits[cells])]
        if len(sent):
            self._move(sent, self._shifts[sent])
            arrived = sent[self._pointers[sent] == self._chosen[sent]]
            self._head_starts[arrived, self._pointers[arrived]] *= _GROWTH

    def _steer(self, request: Request, period: Period) -> Orders:
        cells, trials, rows = request.cells, self.trials_of(request.cells), np.arange(len(request.cells))
        pointers = self._pointers[cells]
        fit, rivals = self.likelihoods.of(cells), self.likelihoods.rivals(trials, pointers)
        if period.entered.any():
            self._settled[cells] |= period.entered & self.likelihoods.settled(fit, rivals)
        settled = self._settled[cells]
        steering = period.open & ~settled

        # A cluster passes while its room is not negative.
        doublings = np.maximum(np.frexp(request.visits + 1)[1], _STRICT_DOUBLINGS)
        room = fit + _LOG_2 * np.maximum(doublings - self._strict[trials], 0)[:, None]
        room[rows, pointers] += self._head_starts[cells, pointers]
        chosen = (room >= 0).argmax(axis=1)
        signalling = steering & rivals[rows, chosen]
        shifts = np.minimum((chosen - pointers) % self._cluster_count, self._captains_arms - 1) * signalling
        self._chosen[cells], self._shifts[cells], self._visits[cells] = chosen, shifts, request.visits

        # No signal is due while the chosen cluster passes against every other, and each rival before it fails against
        # the likeliest. Half of the nearest rival's shortfall is left for the tolerance to grow into.
        passing = room[rows, chosen, None] - fit
        failing = np.where(rivals & (self.likelihoods.clusters < chosen[:, None]), -room, np.inf)
        further = np.minimum(failing.min(axis=1) / (2 * _LOG_2), 31).astype(np.int64)
        slack = np.concatenate((passing, failing - _LOG_2 * further[:, None]), axis=1)
        visits = np.minimum((1 << doublings + further) - 1 - request.visits, CORRIDOR_VISITS)
        joint_arms = self.likelihoods.best_arms[trials, pointers]
        means = self.likelihoods.by_arm[trials, joint_arms]
        ahead: Floats = means[rows, (chosen, fit.argmax(axis=1))].T.repeat(self._cluster_count, axis=1)
        slack[~steering] = np.inf
        return Orders(
            cells,
            self.joint_arms.deviate(joint_arms, self._captain, shifts),
            visits=np.where(signalling, 1, np.where(steering, visits, period.closed_for)),
            until=np.where(settled, FOREVER, period.until),
            mode=np.where(settled, SILENT, OBSERVE),
            corridors=self.likelihoods.corridors(cells, ahead, np.concatenate((means, means), axis=1), slack),
        )
