"""The floor that any learner should beat."""

from collections.abc import Sequence

import numpy as np

from unspoken.agents.algorithms.dice import Dice
from unspoken.agents.grouped import GroupAgent, Observations, Request
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import SILENT, Orders

_STEPS_PER_REPLY = 2**16


class RandomPlay(GroupAgent):
    """Picks its own arm uniformly at random every round."""

    def __init__(self, briefings: Sequence[Briefing]) -> None:
        super().__init__(briefings)
        self._dice = Dice([briefing.private_seed for briefing in briefings], self.briefing.states)
        visits = -(-self.briefing.rounds // self.briefing.states)
        self._steps = min(visits, self.max_steps, max(64, _STEPS_PER_REPLY // len(briefings)))

    def observe(self, seen: Observations) -> None:
        """Its orders are silent."""

    def decide(self, request: Request) -> Orders:
        player = self.briefing.player
        rolls = self._dice.roll(request.cells[:, None], request.visits[:, None] + np.arange(self._steps))
        joint_arms = (rolls * self.briefing.arms[player]).astype(np.int64) * self.joint_arms.strides[player]
        return Orders(
            request.cells, joint_arms, visits=self._steps, unknown=self.joint_arms.others(player), mode=SILENT
        )
