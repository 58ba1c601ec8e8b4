"""Multiple-K-Intervals-A as the paper states it, with no looking ahead."""

import math
from collections import deque

import numpy as np

from unspoken.agents import Agent, JointArms


class IntervalsA(Agent):
    problem = "A"
    groupable = True

    def __init__(self, briefing):
        self.means, self.joint_arms = briefing.cluster_means, JointArms(briefing.arms)
        self.width = briefing.sigma * math.sqrt(4 * math.log(briefing.rounds))
        self.turns = [deque(range(briefing.clusters)) for _ in range(briefing.states)]
        self.pulls, self.totals = np.zeros((2, briefing.states, self.joint_arms.count))

    def fails(self, state, cluster):
        pulls = self.pulls[state]
        return (abs(self.totals[state] - pulls * self.means[cluster]) > self.width * np.sqrt(pulls)).any()

    def act(self, state):
        turns = self.turns[state]
        while len(turns) > 1 and self.fails(state, turns[0]):
            turns.popleft()
        self.joint_arm = int(self.means[turns[0]].argmax())
        turns.rotate(-1)
        return self.joint_arms.split(self.joint_arm)

    def observe(self, observation):
        self.pulls[observation.state, self.joint_arm] += 1
        self.totals[observation.state, self.joint_arm] += observation.reward
