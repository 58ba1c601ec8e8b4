"""Plain agents and a nature, which decide every round."""

import math

import numpy as np

from unspoken.agents import Agent


class Idle(Agent):
    """Does no work, as in the wire floor."""

    problem = "A"

    def act(self, state):
        return 0


class GroupableIdle(Idle):
    groupable = True


class UCB(Agent):
    """The rule of the PettingZoo loop."""

    problem = "A"
    groupable = True

    def __init__(self, briefing):
        count, self.arms = math.prod(briefing.arms), briefing.arms[briefing.player]
        self.stride, self.width = (
            math.prod(briefing.arms[briefing.player + 1 :]),
            4 * briefing.sigma**2 * math.log(10**6),
        )
        self.pulls, self.totals, self.upper = [0] * count, [0.0] * count, np.full(count, np.inf)

    def act(self, state):
        self.choice = int(self.upper.argmax())
        return self.choice // self.stride % self.arms

    def observe(self, observation):
        arm = self.choice
        self.pulls[arm], self.totals[arm] = self.pulls[arm] + 1, self.totals[arm] + observation.reward
        self.upper[arm] = self.totals[arm] / self.pulls[arm] + math.sqrt(self.width / self.pulls[arm])


class Wanderer:
    """A nature that steps on by the last joint arm."""

    def __init__(self, means, rng):
        self.states = len(means)

    def choose(self, round, last_state, last_joint_arm):
        return (last_state + last_joint_arm + 1) % self.states if round else 0
