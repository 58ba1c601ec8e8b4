"""Algorithm 2 of the latent paper."""

from collections import deque

from unspoken.agents import Briefing, Play, Script, pull, someone_deviates
from unspoken.agents.estimators import Admissibility, Clusters, Intervals
from unspoken.agents.parameters import require_joint_actions


class MultipleKIntervalsB(Script):
    """Tests clusters in turn. A player for whom one fails sabotages its turn, and everyone removes it."""

    problem = "B"
    settles = True

    def __init__(
        self,
        briefing: Briefing,
        estimator: str | type = "mean",
        gamma: float = 2,
        mean_bound: float | None = None,
        c: float | None = None,
    ) -> None:
        self.estimator = estimator, gamma, mean_bound, c
        self.clusters, self.removals = Clusters(briefing), 0
        require_joint_actions(briefing)
        self.speaks = briefing.arms[briefing.player] > 1  # a player with one arm can only follow
        self.record("removals", 0)

    def play(self, state: int) -> Play:
        best_arms, intervals = self.clusters.best_arms, Intervals(self, *self.estimator)
        test = Admissibility(intervals, self.clusters)
        admissible = deque(range(len(self.clusters)))  # the first has the next turn
        while len(admissible) > 1:
            if self.speaks and test.fails(admissible[0]):
                sabotage = self.joint_arms.deviate(best_arms[admissible[0]], self.briefing.player)
                seen = yield pull(sabotage, 1, into=intervals, until=someone_deviates, signal=True)
            else:
                in_turn = [best_arms[cluster] for cluster in admissible]
                objection = [test.next_fails(admissible)] if self.speaks else []
                seen = yield pull(in_turn, into=intervals, until=[someone_deviates, *objection])
                admissible.rotate(-seen.visits)
                if not seen.deviation:
                    continue
                admissible.rotate(1)  # back to the cluster whose turn was sabotaged
            if seen.deviation:  # the reward counts for the joint arm really played
                intervals.add(seen.deviation.joint_arm, seen.deviation.reward)
            admissible.popleft()
            self.removals += 1
            self.record("removals", self.removals)
        return best_arms[admissible[0]]
