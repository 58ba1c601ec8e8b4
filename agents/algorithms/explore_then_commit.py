"""The shape of the DSEE algorithms: explore on a schedule that all players share, then commit and learn nothing."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from unspoken.agents.grouped import GroupAgent, Request
from unspoken.protocol.arrays import Ints
from unspoken.protocol.orders import FOREVER, OBSERVE, SILENT, Orders


class Phase(NamedTuple):
    """Where each requested cell stands in its phase, in visits since that began. Each array is (cells,).

    The first `exploration` visits pull the joint arms in order, each `pulls` times in a row. The phase ends after
    `length` visits, or must be looked at again when round `until` begins.
    """

    visits: Ints
    pulls: Ints
    exploration: Ints
    length: Ints | int = FOREVER
    until: int = FOREVER


class ExploreThenCommit(GroupAgent):
    problem = "C"
    settles = True

    @abstractmethod
    def phase(self, request: Request) -> Phase: ...

    @abstractmethod
    def favourite(self, cells: Ints, visits: Ints) -> Ints:
        """The joint arm that this player commits to in each cell, which has had `visits` visits."""

    def decide(self, request: Request) -> Orders:
        cells, phase, joint_arm_count = request.cells, self.phase(request), self.joint_arms.count
        exploring, phase_left = phase.visits < phase.exploration, phase.length - phase.visits
        if not np.count_nonzero(exploring):
            return Orders(cells, self.favourite(cells, request.visits), 1, phase_left, phase.until, mode=SILENT)

        steps = min(joint_arm_count, self.max_steps)
        turn, pulled = np.divmod(phase.visits, phase.pulls)
        joint_arms = (turn[:, None] + np.arange(steps)) % joint_arm_count
        repeats = (phase.pulls * exploring)[:, None].repeat(steps, axis=1)
        repeats[:, 0] = phase.pulls - pulled
        exploration_left = np.minimum(phase.exploration - phase.visits, steps * phase.pulls - pulled)
        if not exploring.all():
            joint_arms[~exploring, 0] = self.favourite(cells[~exploring], request.visits[~exploring])
        visits = np.where(exploring, exploration_left, phase_left)
        return Orders(cells, joint_arms, repeats, visits, phase.until, mode=np.where(exploring, OBSERVE, SILENT))
