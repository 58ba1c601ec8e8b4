"""rhoRand (Anandkumar, Michael, Tang and Swami, 2011), with the kl-UCB index."""

import numpy as np

from unspoken.agents import Briefing, Observations, VectorAgent
from unspoken.agents.estimators import KLUCBIndices
from unspoken.agents.parameters import known_players, require_sensing
from unspoken.protocol.arrays import Ints


class RhoRand(VectorAgent):
    """A player holds a random rank r, plays the arm of r-th largest index, and draws a new rank after a collision."""

    problem = "full-sensing"

    def __init__(self, briefing: Briefing) -> None:
        require_sensing(briefing, every_collision=False)
        self.players, self.estimates = known_players(briefing), KLUCBIndices(self)
        self.rank = self.random.integers(self.players)

    def act(self, states: Ints) -> Ints:
        by_index = np.argsort(-self.estimates.untied(self.estimates.indices()), axis=1)
        arms: Ints = by_index[self.trials, self.rank]
        return arms

    def observe(self, seen: Observations) -> None:
        self.estimates.add_draws(seen)
        self.rank = np.where(np.asarray(seen.collided), self.random.integers(self.players), self.rank)
