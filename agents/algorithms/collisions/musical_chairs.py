"""Musical Chairs (Rosenski, Shamir and Szlak, 2016)."""

import math

import numpy as np

from unspoken.agents import Briefing, Play, Script, pull
from unspoken.agents.collisions import find_chair
from unspoken.agents.parameters import number, require_sensing

AT_A_TIME = 4096  # rounds of exploration, so that memory stays flat


class MusicalChairs(Script):
    """Explores at random, tells the number of players from its collisions, and takes a chair among that many best arms.

    `exploration` is the rounds of random play, by default K·√T.
    """

    problem = "collision-sensing"
    settles = True

    def __init__(self, briefing: Briefing, exploration: int | None = None) -> None:
        require_sensing(briefing)
        usual = self.joint_arms.count * math.sqrt(briefing.rounds)
        self.exploration = math.ceil(usual if exploration is None else number("exploration", exploration, 1, 1e9))

    def play(self, state: int) -> Play:
        arms, rng = self.joint_arms.count, np.random.default_rng(self.briefing.private_seed)
        totals, alone = np.zeros((2, arms))
        for done in range(0, self.exploration, AT_A_TIME):
            picks = rng.integers(arms, size=min(AT_A_TIME, self.exploration - done))
            seen = yield pull(picks)
            totals += np.bincount(picks, seen.rewards[0], arms)
            alone += np.bincount(picks, ~seen.collided[0], arms)
        share = alone.sum() / self.exploration
        players = min(1 + round(math.log(share) / math.log(1 - 1 / arms)), arms) if share and arms > 1 else arms
        self.record("players", players)
        best = np.argsort(-totals / np.maximum(alone, 1), kind="stable")[:players]
        return (yield from find_chair(best, rng))
