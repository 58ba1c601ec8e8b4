"""Algorithm 1 of the heavy-tailed paper, and the latent paper's naive UCB, which differs only in its estimator."""

from collections.abc import Sequence

import numpy as np

from unspoken.agents.estimators.checkpointed import Checkpointed
from unspoken.agents.estimators.choice import plain_mean, robust_estimator
from unspoken.agents.estimators.running import Running
from unspoken.agents.grouped import GroupAgent, Observations, Request
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import OBSERVE, SILENT, Orders


class UpperBound(GroupAgent):
    """Plays the joint arm with the largest upper bound, the lowest on a tie. A common reward keeps players in step."""

    problem = "A"

    def __init__(self, briefings: Sequence[Briefing], estimator: Checkpointed | Running) -> None:
        super().__init__(briefings)
        self.estimator = estimator
        self._keys = np.arange(len(estimator.count)).reshape(self.cell_count, -1)

    def observe(self, seen: Observations) -> None:
        self.estimator.add(seen.keys, seen.rewards)

    def decide(self, request: Request) -> Orders:
        cells, estimator = request.cells, self.estimator
        upper = estimator.standing(self._keys.take(cells, axis=0)).upper
        leader = upper.argmax(axis=1)
        keys = self._keys[cells, leader]
        if isinstance(estimator, Checkpointed):
            # The leader stands until its refresh, and its rewards are of no use if the game ends first.
            visits = estimator.samples_to_refresh(keys)
            return Orders(
                cells,
                leader,
                visits=visits,
                mode=np.where(visits < self.briefing.rounds - request.round, OBSERVE, SILENT),
            )

        upper[np.arange(len(cells)), leader] = -np.inf
        hold = estimator.hold_above(keys, upper.max(axis=1))
        return Orders(cells, leader, visits=hold.samples, corridors=hold.corridors)


class MRUCBA(UpperBound):
    """Robust upper confidence bounds on a common reward."""

    def __init__(
        self,
        briefings: Sequence[Briefing],
        estimator: str = "catoni",
        gamma: float = 2,
        mean_bound: float | None = None,
        c: float | None = None,
    ) -> None:
        super().__init__(briefings, robust_estimator(briefings, estimator, gamma, mean_bound, c))


class MUCB(UpperBound):
    """Upper confidence bounds on the plain mean, in each state separately."""

    def __init__(self, briefings: Sequence[Briefing]) -> None:
        super().__init__(briefings, plain_mean(briefings))
