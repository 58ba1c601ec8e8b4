"""MCTopM (Besson and Kaufmann, 2018), with the kl-UCB index, and its cases in the order of their listing."""

import numpy as np

from unspoken.agents import Briefing, Observations, VectorAgent
from unspoken.agents.estimators import KLUCBIndices
from unspoken.agents.parameters import known_players, require_sensing
from unspoken.protocol.arrays import Ints


class MCTopM(VectorAgent):
    """A player keeps to an arm among its M of largest index. Once it has had that arm alone, it ignores collisions.

    1. If its arm has left those M, it moves to one of them whose index last round was at most its own arm's.
    2. Otherwise, if it collided and is not fixed, it moves to any of them.
    3. Otherwise it stays, and is fixed.
    """

    problem = "full-sensing"

    def __init__(self, briefing: Briefing) -> None:
        require_sensing(briefing, every_collision=False)
        self.players, self.estimates = known_players(briefing), KLUCBIndices(self)
        self.arm, self.last_indices = self.random.integers(self.joint_arms.count), self.estimates.indices()
        self.fixed = self.collided = self.alone = np.zeros(len(self.trials), bool)

    def act(self, states: Ints) -> Ints:
        indices = self.estimates.indices()
        untied = self.estimates.untied(indices)
        best = untied >= np.sort(untied, axis=1)[:, -self.players, None]
        lower = best & (self.last_indices <= self.last_indices[self.trials, self.arm, None])
        left = ~best[self.trials, self.arm]
        moves = left | (self.collided & ~self.fixed)
        choices = np.where((left & lower.any(axis=1))[:, None], lower, best)
        self.arm = np.where(moves, self.random.choice(choices), self.arm)
        self.fixed, self.last_indices = ~moves & (self.fixed | self.alone), indices
        return self.arm

    def observe(self, seen: Observations) -> None:
        self.estimates.add_draws(seen)
        self.collided = np.asarray(seen.collided)
        # Under statistic sensing a draw of 0 hides a collision, so only a reward shows that it was alone.
        self.alone = seen.rewards != 0 if self.briefing.problem == "statistic-sensing" else ~self.collided
