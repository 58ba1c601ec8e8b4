"""The papers' six algorithms as plain agents, which decide every round. They share no code with the built-ins."""

import math
from collections import deque

import numpy as np

from unspoken.agents import Agent, JointArms


class Tables(Agent):
    groupable = True

    def __init__(self, briefing):
        self.briefing, self.joint_arms, self.log = briefing, JointArms(briefing.arms), math.log(briefing.rounds)
        self.pulls, self.totals = np.zeros((2, briefing.states, self.joint_arms.count))
        self.can_deviate = briefing.arms[briefing.player] > 1

    def deviation(self, joint_arm):
        arms, me = list(self.joint_arms.split(joint_arm)), self.briefing.player
        arms[me] = (arms[me] + 1) % self.briefing.arms[me]
        return arms

    def learn(self, state, joint_arm, reward):
        self.pulls[state, joint_arm] += 1
        self.totals[state, joint_arm] += reward

    def observe(self, observation):
        self.learn(observation.state, self.joint_arm, observation.reward)


class IntervalsA(Tables):
    problem = "A"

    def __init__(self, briefing):
        super().__init__(briefing)
        self.means, self.width = briefing.cluster_means, briefing.sigma * math.sqrt(4 * self.log)
        self.turns = [deque(range(briefing.clusters)) for _ in range(briefing.states)]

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


class IntervalsB(IntervalsA):
    problem = "B"

    def act(self, state):
        turns = self.turns[state]
        self.joint_arm = int(self.means[turns[0]].argmax())
        objects = len(turns) > 1 and self.can_deviate and self.fails(state, turns[0])
        return self.deviation(self.joint_arm) if objects else self.joint_arms.split(self.joint_arm)

    def observe(self, observation):
        turns, played = self.turns[observation.state], self.joint_arms.join(observation.joint_action)
        self.learn(observation.state, played, observation.reward)
        turns.rotate(-1)
        if played != self.joint_arm:
            turns.pop()


class MultipleKMDSEE(Tables):
    def __init__(self, briefing, exploration):
        super().__init__(briefing)
        self.exploration, self.explored, self.t = exploration, [0] * briefing.states, 0

    def act(self, state):
        self.t += 1
        self.joint_arm = self.explored[state] // self.exploration
        self.exploring = self.joint_arm < self.joint_arms.count
        if self.exploring:
            self.explored[state] += 1
        else:
            self.joint_arm = int((self.totals[state] / self.pulls[state]).argmax())
            if math.log2(self.t + 1).is_integer():
                self.explored = [0] * self.briefing.states
        return self.joint_arms.split(self.joint_arm)

    def observe(self, observation):
        if self.exploring:
            super().observe(observation)


class Robust(Tables):
    """With the truncated mean, or with the median of means, which is refreshed as a count grows by a quarter."""

    def __init__(self, briefing, estimator, gamma, mean_bound=None, c=None):
        super().__init__(briefing)
        self.estimate = self.truncated if estimator == "truncated" else self.median_of_means
        self.level, self.mean_bound, self.c = gamma * self.log, mean_bound, c
        self.epsilon, self.p = briefing.epsilon, 1 + briefing.epsilon
        self.sigma = briefing.v ** (1 / self.p)
        self.samples = [[[] for _ in range(self.joint_arms.count)] for _ in range(briefing.states)]
        self.upper, self.due = np.full(self.pulls.shape, np.inf), np.ones(self.pulls.shape)
        self.lower, self.stands = -self.upper, estimator != "truncated"

    def truncated(self, samples):
        u, n = (self.sigma + self.mean_bound) ** self.p, len(samples)
        kept = abs(samples) <= (u * np.arange(1, n + 1) / self.level) ** (1 / self.p)
        return samples[kept].sum() / n, u ** (1 / self.p) * (self.c * self.level / n) ** (self.epsilon / self.p)

    def median_of_means(self, samples):
        k = math.ceil(8 * self.level) // 2 * 2 + 1
        if len(samples) < k:
            return 0, np.inf
        radius = self.sigma * ((4 if self.epsilon == 1 else 8) / (len(samples) // k) ** self.epsilon) ** (1 / self.p)
        return np.median([samples[bucket::k].mean() for bucket in range(k)]), radius

    def learn(self, state, joint_arm, reward):
        samples = self.samples[state][joint_arm]
        samples.append(reward)
        if not self.stands or len(samples) == self.due[state, joint_arm]:
            mean, radius = self.estimate(np.array(samples))
            self.lower[state, joint_arm], self.upper[state, joint_arm] = mean - radius, mean + radius
            self.due[state, joint_arm] += math.ceil(len(samples) / 4)


class MRUCBA(Robust):
    problem = "A"

    def act(self, state):
        self.joint_arm = int(self.upper[state].argmax())
        return self.joint_arms.split(self.joint_arm)


class MRUCBIntervals(Robust):
    problem = "B"

    def __init__(self, briefing, **params):
        super().__init__(briefing, **params)
        self.turns = [deque(range(self.joint_arms.count)) for _ in range(briefing.states)]

    def act(self, state):
        self.joint_arm = self.turns[state][0]
        below = any(self.upper[state, self.joint_arm] < self.lower[state, other] for other in self.turns[state])
        return self.deviation(self.joint_arm) if below and self.can_deviate else self.joint_arms.split(self.joint_arm)

    def observe(self, observation):
        self.turns[observation.state].rotate(-1)
        if self.joint_arms.join(observation.joint_action) == self.joint_arm:
            super().observe(observation)
        else:
            self.turns[observation.state].pop()


class MHTDSEE(Robust):
    def __init__(self, briefing, **params):
        super().__init__(briefing, **params)
        self.t, self.phase, self.explored = np.zeros((3, briefing.states), int)
        self.stands = False

    def act(self, state):
        self.t[state] += 1
        if self.explored[state] == self.joint_arms.count * self.phase[state] ** 2 and math.log2(self.t[state]) % 1 == 0:
            self.phase[state], self.explored[state] = self.phase[state] + 1, 0
        self.joint_arm = int(self.explored[state] // self.phase[state] ** 2)
        self.exploring = self.joint_arm < self.joint_arms.count
        self.explored[state] += self.exploring
        return self.joint_arms.split(self.joint_arm if self.exploring else int(self.upper[state].argmax()))

    def observe(self, observation):
        if self.exploring:
            super().observe(observation)
