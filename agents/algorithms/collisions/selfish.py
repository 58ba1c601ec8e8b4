"""Selfish-klUCB (Besson and Kaufmann, 2018), and its randomised form (Trinh and Combes, 2021)."""

from unspoken.agents import Briefing, Observations, VectorAgent
from unspoken.agents.estimators import KLUCBIndices
from unspoken.agents.parameters import flag
from unspoken.protocol.arrays import Ints


class Selfish(VectorAgent):
    """Each player runs kl-UCB on its own rewards, so a collision counts as a pull that paid 0.

    The randomised form adds Z/t to every index, for a fresh standard normal Z.
    """

    problem = "no-sensing"

    def __init__(self, briefing: Briefing, randomised: bool = False) -> None:
        self.randomised, self.estimates = flag("randomised", randomised), KLUCBIndices(self)

    def act(self, states: Ints) -> Ints:
        indices = self.estimates.untied(self.estimates.indices())
        if self.randomised:
            indices = indices + self.random.normal(self.joint_arms.count) / (self.round + 1)
        arms: Ints = indices.argmax(axis=1)
        return arms

    def observe(self, seen: Observations) -> None:
        self.estimates.add(seen.intended, seen.rewards)
