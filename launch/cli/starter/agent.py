"""An agent to start from. Each player runs its own copy, in its own process."""

import math

import numpy as np

from unspoken.agents import Agent, Briefing, JointArms, Observation


class EpsilonGreedy(Agent):
    problem = "A"  # a common reward, so all players learn the same means
    groupable = True  # no global state, so trials may share a process

    def __init__(self, briefing: Briefing, exploration: float = 20) -> None:
        self.joint_arms = JointArms(briefing.arms)
        self.exploration = exploration
        self.rng = np.random.default_rng(briefing.shared_seed)  # every player draws the same numbers
        self.pulls, self.totals = np.zeros((2, briefing.states, math.prod(briefing.arms)))
        self.choice = 0

    def act(self, state: int) -> tuple[int, ...]:
        pulls = self.pulls[state]
        chance = min(1, self.exploration / (1 + pulls.sum()))
        self.record("chance of exploring", chance)
        if self.rng.random() < chance:
            self.choice = int(self.rng.integers(len(pulls)))
        else:
            self.choice = int(np.argmax(self.totals[state] / np.maximum(pulls, 1)))
        # The whole joint arm, so that disagreements are counted. Only this player's coordinate is played.
        return self.joint_arms.split(self.choice)

    def observe(self, observation: Observation) -> None:
        self.pulls[observation.state, self.choice] += 1
        self.totals[observation.state, self.choice] += observation.reward
