"""Algorithm 2 of the heavy-tailed paper, and the same with the plain mean."""

from unspoken.agents import Briefing, Play, Script, pull, someone_deviates
from unspoken.agents.estimators import Intervals
from unspoken.agents.parameters import require_joint_actions


class MRUCBIntervals(Script):
    """Removes joint arms by robust intervals, and signals each removal by deviating."""

    problem = "B"

    def __init__(
        self,
        briefing: Briefing,
        estimator: str | type = "catoni",
        gamma: float = 2,
        mean_bound: float | None = None,
        c: float | None = None,
    ) -> None:
        require_joint_actions(briefing)
        self.estimator, self.removals = (estimator, gamma, mean_bound, c), 0
        self.speaks = briefing.arms[briefing.player] > 1  # a player with one arm can only follow
        self.record("removals", 0)

    def play(self, state: int) -> Play:
        intervals = Intervals(self, *self.estimator)
        active = list(range(self.joint_arms.count))  # the first has the next turn
        while len(active) > 1:
            if self.speaks and intervals.is_beaten(active[0], active):
                yield pull(self.joint_arms.deviate(active[0], self.briefing.player), quiet=True, signal=True)
            else:
                objection = [intervals.next_beaten(active)] if self.speaks else []
                seen = yield pull(active, into=intervals, until=[someone_deviates, *objection])
                turn = (seen.visits - bool(seen.deviation)) % len(active)  # a sabotaged visit does not count
                active = active[turn:] + active[:turn]
                if not seen.deviation:
                    continue
            del active[0]
            self.removals += 1
            self.record("removals", self.removals)
        return active[0]


class MUCBIntervals(MRUCBIntervals):
    """`mrucb-intervals` with the plain mean."""

    def __init__(self, briefing: Briefing) -> None:
        super().__init__(briefing, "mean")
