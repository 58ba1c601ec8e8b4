"""The floor that any learner should beat."""

import itertools

import numpy as np

from unspoken.agents import Play, Script, VisitRandom, pull_own


class RandomPlay(Script):
    """Picks its own arm uniformly at random every round."""

    def play(self, state: int) -> Play:
        briefing = self.briefing
        random, ahead = (
            VisitRandom(briefing.private_seed, state),
            max(32, min(briefing.rounds, 4096) // briefing.states),
        )
        for visits in itertools.count(0, ahead):
            uniforms = random.uniform(np.arange(visits, visits + ahead))
            yield pull_own((uniforms * briefing.arms[briefing.player]).astype(int), quiet=True)
