"""Plain agents and a nature, which decide every round."""

import math

import numpy as np

from unspoken.agents import Agent, GroupAgent, Orders, TrialRandom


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


class Thompson(GroupAgent):
    """Exact Thompson sampling, from the shared seeds."""

    problem = "A"

    def __init__(self, briefings):
        super().__init__(briefings)
        self.random = TrialRandom([briefing.shared_seed for briefing in briefings])
        self.counts, self.totals = np.zeros((2, len(briefings), self.joint_arms.count))
        self.cells = np.arange(len(briefings))

    def observe(self, seen):
        self.counts.ravel()[seen.keys] += 1
        self.totals.ravel()[seen.keys] += seen.rewards

    def decide(self, request):
        if request.round < self.joint_arms.count:
            return Orders(self.cells, np.full_like(self.cells, request.round), visits=1)
        noise = self.briefing.sigma * self.random.normal(self.joint_arms.count)
        return Orders(self.cells, (self.totals / self.counts + noise / np.sqrt(self.counts)).argmax(axis=1), visits=1)


class Wanderer:
    """A nature that steps on by the last joint arm."""

    def __init__(self, means, rng):
        self.states = len(means)

    def choose(self, round, last_state, last_joint_arm):
        return (last_state + last_joint_arm + 1) % self.states if round else 0
