"""Learns clusters that nobody is told, in problem A. It is this project's, and its regret is measured, not proved."""

from unspoken.agents import Briefing, Play, Script, pull
from unspoken.agents.estimators import Belief, ClippedMeans, Clustering

GAMMA = 0.8  # of the bounds' level
EXPLORING, LEADING = 0.7, 2.5  # how much a hold adds to the state's pulls of an arm, and of the one that looks best


class AgnosticA(Script):
    """Sorts the states into clusters as it goes, and plays the largest upper bound on a cluster's pooled rewards."""

    problem = "A"
    in_step = True

    def __init__(self, briefing: Briefing) -> None:
        self.clustering = Clustering(briefing, briefing.cluster_means, GAMMA)

    def play(self, state: int) -> Play:
        rewards = ClippedMeans(self)
        while True:
            counts = rewards.counts
            belief = self.clustering.place(state, counts, rewards.means)
            joint_arm = int(belief.upper.argmax())
            yield pull(joint_arm, hold(belief, joint_arm, counts[joint_arm]), into=rewards, roughly=True)


def hold(belief: Belief, joint_arm: int, pulls: float) -> int:
    """For how many visits to play an arm that the state has pulled so often."""
    return 1 + int(pulls * (LEADING if joint_arm == belief.means.argmax() else EXPLORING))
