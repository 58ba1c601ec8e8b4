"""This project's algorithm for heavy tails in problem B."""

import numpy as np

from unspoken.agents import Briefing, Play, pull, pull_own
from unspoken.agents.algorithms.heavy_tailed.betting_ucb import LEAST_BLOCK, BettingUCB
from unspoken.agents.estimators import Bets
from unspoken.agents.parameters import require_joint_actions
from unspoken.protocol.arrays import Ints

# A word moves a centre by some steps. It is the move's place in this list, so that small moves take few deviations.
MOVES = np.array([0, 1, -1, 3, 2, -3, 4, 6, -2, -4, 5, -6, -5, 7, -7])
LIMIT = 7
BITS = MOVES.argsort()[:, None] >> np.arange(4) & 1  # of each move from -LIMIT up
PLACE_VALUES = 1 << np.arange(4)
STEP = 1 / 3  # of the radius
ZOOM = 8.0  # what rounding leaves of one step stays within the limit of the next finer one


class PooledBetting(BettingUCB):
    """Betting bounds that players pool by signalling them in their actions.

    It is `betting-ucb` on the mean of the speakers' public centres. After each epoch, every speaker sends how far its
    own centres have moved, by deviating from the best joint arm for each 1 bit. The rewards of a message are discarded.
    """

    problem = "B"
    in_step = False
    epoch_growth = 1 / 4

    def __init__(self, briefing: Briefing, gamma: float = 1) -> None:
        require_joint_actions(briefing)
        super().__init__(briefing, gamma)
        self.speakers = [player for player, arms in enumerate(briefing.arms) if arms > 1]
        # (joint arms, speakers): each one's own arm.
        self.parts = np.array([self.joint_arms.part(np.arange(self.joint_arms.count), one) for one in self.speakers]).T

    def play(self, state: int) -> Play:
        if self.briefing.player not in self.speakers:
            return pull_own(0)
        if len(self.speakers) == 1 or self.briefing.problem == "full":  # there is nothing to pool
            return (yield from super().play(state))
        count, me = self.joint_arms.count, self.speakers.index(self.briefing.player)
        bets, visits, has_origin = Bets(self, self.gamma, sharers=len(self.speakers)), 0, False
        public, centres, zoom = np.zeros((count, len(self.speakers))), np.zeros(count), np.zeros(count, int)
        shares: Ints | None = np.full(count, LEAST_BLOCK)
        while shares is not None:
            visits += yield from self.play_epoch(bets, shares)
            radii = bets.radius(bets.counts)
            own, pending = bets.upper - radii, shares > 0
            while len(subjects := pending.nonzero()[0][: None if has_origin else 1]):
                steps = STEP * radii[subjects] * ZOOM ** zoom[subjects]
                moved = np.rint((own[subjects] - public[subjects, me]) / steps)
                moves, visits = yield from self.exchange(moved, int(centres.argmax()), visits)
                public[subjects] += moves * steps[:, None]
                # A word at the limit is followed by coarser ones, and those by finer ones again.
                zoomed = zoom[subjects] + 2 * (abs(moves) == LIMIT).any(axis=1) - 1
                zoom[subjects], pending[subjects] = np.minimum(np.maximum(zoomed, 0), 100), zoomed >= 0
                if not (has_origin or pending[0]):  # joint arm 0 goes alone, so that a common offset is sent only once
                    public[:], has_origin = public[0], True
                centres = public.sum(axis=1) / len(self.speakers)
            shares = self.share_out(bets, centres, visits)
        return centres.argmax()

    def exchange(self, moved: Ints, base: int, visits: int) -> Play:
        """Send this player's moves. Returns every speaker's, as (words, speakers), and the visits by then."""
        bits = BITS[np.minimum(np.maximum(moved, -LIMIT), LIMIT).astype(int) + LIMIT].ravel()
        message, repeats = np.full(len(bits) + 1, base), np.ones(len(bits) + 1, int)
        message[:-1] += bits * (self.joint_arms.deviate(base, self.briefing.player) - base)
        # Padding, by under 1/32 of the visits so far, lets the messages of different trials end together.
        repeats[-1] = -(visits + len(bits)) % (1 << max(visits.bit_length() - 6, 0))
        seen = yield pull(message, repeats=repeats, rewards=False, signal=True)
        heard = self.parts[seen.played[0, : len(bits)].reshape(-1, 4)] != self.parts[base]
        return MOVES.take(PLACE_VALUES @ heard, mode="clip"), visits + seen.visits
