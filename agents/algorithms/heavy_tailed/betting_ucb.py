"""This project's algorithm for heavy tails in problem A."""

import bisect
from typing import ClassVar

import numpy as np

from unspoken.agents import FOREVER, Briefing, Play, Script, pull
from unspoken.agents.estimators import Bets, growing_counts
from unspoken.agents.parameters import number
from unspoken.protocol.arrays import Floats, Ints

LEAST_BLOCK = 2
BLOCK_DIVISOR = 8  # a block adds an eighth to an arm's pulls
LOOKAHEAD = np.array([0, 1, 2, 4, 8, 16, 32])  # in blocks: where an arm's bound is forecast
STRETCHES = np.diff(LOOKAHEAD, append=FOREVER)
SETTLED = 16  # a leader with this many times the pulls of every other arm is kept for good


class BettingUCB(Script):
    """Upper confidence bounds from betting against each mean, on a common reward.

    An arm's bound is a centre plus a radius that depends only on its pulls. That forecasts how the bound will fall,
    and so lets a whole epoch of visits be shared out at once.
    """

    problem = "A"
    in_step = True
    settles = True
    epoch_growth: ClassVar[float] = 1 / 8

    def __init__(self, briefing: Briefing, gamma: float = 1) -> None:
        self.gamma = number("gamma", gamma, 0.01, 10)
        self.epoch_ends = growing_counts(
            LEAST_BLOCK * self.joint_arms.count, self.epoch_growth, 2 * briefing.rounds
        ).tolist()

    def play(self, state: int) -> Play:
        bets, visits = Bets(self, self.gamma), 0
        shares: Ints | None = np.full(self.joint_arms.count, LEAST_BLOCK)
        while shares is not None:
            visits += yield from self.play_epoch(bets, shares)
            centres = bets.upper - bets.radius(bets.counts)
            shares = self.share_out(bets, centres, visits)
        return centres.argmax()

    def play_epoch(self, bets: Bets, shares: Ints) -> Play:
        joint_arms = (-shares).argsort(kind="stable")[: np.count_nonzero(shares)]
        seen = yield pull(joint_arms, repeats=shares[joint_arms], into=bets)
        return seen.visits

    def share_out(self, bets: Bets, centres: Floats, visits: int) -> Ints | None:
        """Each arm's pulls in the next epoch, which is filled in falling order of the bounds forecast.

        None once the leader has settled, or nothing learnt in that epoch could be used.
        """
        # Signals can use up most of an epoch, which then joins the next.
        end = self.epoch_ends[bisect.bisect_left(self.epoch_ends, visits * (1 + self.epoch_growth / 2))]
        pulls = bets.counts
        blocks = np.maximum(LEAST_BLOCK, pulls // BLOCK_DIVISOR)[:, None]
        forecasts = centres[:, None] + bets.radius(pulls[:, None] + blocks * LOOKAHEAD)
        ranking = (-forecasts).ravel().argsort(kind="stable")
        arms = ranking // len(LOOKAHEAD)
        if end >= self.briefing.rounds or np.count_nonzero(pulls * SETTLED > pulls[arms[0]]) == 1:
            return None
        filled = np.minimum(np.minimum(blocks * STRETCHES, end).take(ranking).cumsum(), end - visits)
        filled[1:] -= filled[:-1].copy()
        return np.bincount(arms, filled).astype(int)
