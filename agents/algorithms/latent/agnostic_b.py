"""Learns clusters that nobody is told, in problem B. It is this project's, and its regret is measured, not proved."""

from unspoken.agents import Briefing, Play, Script, pull, someone_deviates
from unspoken.agents.algorithms.latent.agnostic_a import GAMMA, hold
from unspoken.agents.estimators import ClippedMeans, Clustering
from unspoken.agents.parameters import require_joint_actions

LOYALTY = 1.0  # standard errors that the arm in play gains, since a change costs a message


class AgnosticB(Script):
    """One player runs `agnostic-a` on its own rewards, and spells out each change of arm to the others.

    The captain is the first player with the most arms. A message is how far on the next joint arm lies. The captain
    shifts its own arm by one digit a visit, and the first digit is never 0.
    """

    problem = "B"

    def __init__(self, briefing: Briefing) -> None:
        require_joint_actions(briefing)
        self.captain, self.base = briefing.arms.index(max(briefing.arms)), max(briefing.arms)
        self.places = [1]  # the value of each digit
        while (self.base - 1) * self.places[0] < self.joint_arms.count - 1:
            self.places.insert(0, self.base * self.places[0])
        # A pass over all the arms needs no messages, and so is the cheapest start where there is no hint.
        told = briefing.cluster_means
        self.opening = list(range(self.joint_arms.count)) if told is None else [int(told.max(axis=0).argmax())]
        self.clustering = Clustering(briefing, told, GAMMA)

    def play(self, state: int) -> Play:
        return self.steer(state) if self.briefing.player == self.captain else self.follow()

    def steer(self, state: int) -> Play:
        rewards, joint_arm = ClippedMeans(self), self.opening[-1]
        yield pull(self.opening, into=rewards)
        while True:
            counts = rewards.counts
            belief = self.clustering.place(state, counts, rewards.means)
            belief.upper[joint_arm] += LOYALTY * belief.errors[joint_arm]
            if (chosen := int(belief.upper.argmax())) != joint_arm:
                number = self.places[0] + (chosen - joint_arm) % self.joint_arms.count - 1
                digits = [number // place % self.base for place in self.places]
                message = [self.joint_arms.deviate(joint_arm, self.captain, digit) for digit in digits]
                yield pull(message, into=rewards, signal=True)
                joint_arm = chosen
            yield pull(joint_arm, hold(belief, joint_arm, counts[joint_arm]), into=rewards, roughly=True)

    def follow(self) -> Play:
        joint_arm = self.opening[-1]
        yield pull(self.opening, quiet=True)
        while True:
            first = yield pull(joint_arm, quiet=True, until=someone_deviates)
            rest = yield pull(joint_arm, len(self.places) - 1, rewards=False)
            assert first.deviation
            agreed, number = self.joint_arms.part(joint_arm, self.captain), 0
            for played in [first.deviation.joint_arm, *rest.played.ravel().tolist()]:
                number = number * self.base + (self.joint_arms.part(played, self.captain) - agreed) % self.base
            joint_arm = (joint_arm + number - self.places[0] + 1) % self.joint_arms.count
