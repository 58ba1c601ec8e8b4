"""An algorithm to start from. Each player runs its own copy, in its own process."""

import numpy as np

from unspoken.agents import Briefing, Play, Script, pull


class PhasedElimination(Script):
    """Pulls the joint arms still in play, twice as often in each phase, and drops those that have fallen behind."""

    problem = "A"  # a common reward, so all players drop the same arms

    def __init__(self, briefing: Briefing, confidence: float = 4) -> None:
        self.width = briefing.sigma * np.sqrt(confidence * np.log(briefing.rounds))

    def play(self, state: int) -> Play:
        active, totals = np.arange(self.joint_arms.count), np.zeros(self.joint_arms.count)
        pulls, times = 0, 1
        while len(active) > 1:
            seen = yield pull(active, times)  # seen.rewards is (times, active arms)
            totals[active] += seen.rewards.sum(axis=0)
            pulls, times = pulls + times, 2 * times
            means, radius = totals[active] / pulls, self.width / np.sqrt(pulls)
            active = active[means + radius >= means.max() - radius]
            self.record("arms in play", len(active))
        return active[0]  # it is played for good
