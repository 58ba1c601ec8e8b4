"""Rules as a user would write them, each with a plain agent that states it round by round."""

import numpy as np

from unspoken.agents import Agent, Index, JointArms, Script, pull
from unspoken.agents.estimators import bernoulli_kl


class PhasedElimination(Script):
    problem = "B"

    def play(self, state):
        briefing, joint_arms = self.briefing, self.joint_arms
        active, totals, pulls, times = np.arange(joint_arms.count), 0, 0, 1
        while len(active) > 1:
            seen = yield pull(active, times)
            totals, pulls, times = totals + seen.rewards.sum(axis=0), pulls + times, 2 * times
            radius = briefing.sigma * np.sqrt(4 * np.log(briefing.rounds) / pulls)
            poor = totals / pulls + radius < totals.max() / pulls - radius
            seen = yield pull(np.where(poor, joint_arms.deviate(active, briefing.player), active), signal=True)
            kept = seen.played[0] == active
            kept[0] |= not kept.any()
            active, totals = active[kept], totals[kept]
        return active[0]


class AnytimeUCB(Index):
    def index(self, means, counts, visits):
        return means + self.briefing.sigma * np.sqrt(2 * np.log(visits + 1) / counts)


class KLUCB(Index):
    def index(self, means, counts, visits):
        low, high, level = means, np.ones_like(means), np.log(visits) / counts
        for _ in range(16):
            middle = (low + high) / 2
            near = bernoulli_kl(means, middle) <= level
            low, high = np.where(near, middle, low), np.where(near, high, middle)
        return low


class MOSS(Index):
    def index(self, means, counts, visits):
        share = self.briefing.rounds / (self.joint_arms.count * counts)
        return means + self.briefing.sigma * np.sqrt(4 * np.log(np.maximum(share, 1)) / counts)


class Greedy(Index):
    def index(self, means, counts, visits):
        return means


class Seeded(Index):
    """Its trials differ by more than their rewards."""

    def index(self, means, counts, visits):
        return means + (self.briefing.shared_seed % 100) / 100 * np.sqrt(np.log(visits) / counts)


class Plainly(Agent):
    """Plays one of the indices above, by name."""

    problem, groupable = "A", True

    def __init__(self, briefing, rule):
        self.rule, self.joint_arms = globals()[rule](briefing), JointArms(briefing.arms)
        self.rule.joint_arms = self.joint_arms
        self.counts, self.totals = np.zeros((2, briefing.states, self.joint_arms.count))
        self.visits = [0] * briefing.states

    def act(self, state):
        counts, self.choice = self.counts[state], self.visits[state]
        if self.choice >= len(counts):
            self.choice = int(self.rule.index(self.totals[state] / counts, counts, self.visits[state]).argmax())
        return self.joint_arms.split(self.choice)

    def observe(self, observation):
        self.visits[observation.state] += 1
        self.counts[observation.state, self.choice] += 1
        self.totals[observation.state, self.choice] += observation.reward
