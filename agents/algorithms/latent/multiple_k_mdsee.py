"""Algorithm 3 of the latent paper."""

import math

from unspoken.agents import FOREVER, Briefing, Play, RefusalError, Script, pull, round_begins
from unspoken.agents.estimators import Clusters, Intervals
from unspoken.agents.parameters import one_of


class MultipleKMDSEE(Script):
    """Explores every joint arm in every state once a phase, and otherwise plays its own best empirical arm.

    With rounds counted from 1, a round t that does not explore starts a new phase if t + 1 is a power of two.
    """

    problem = "C"
    settles = True

    def __init__(
        self,
        briefing: Briefing,
        exploration: int | str = 30,
        clock: str = "global",
        commit: str = "arm",
        estimator: str | type = "mean",
        gamma: float = 2,
        mean_bound: float | None = None,
        c: float | None = None,
    ) -> None:
        self.estimator = estimator, gamma, mean_bound, c
        self.pulls = pulls_of_each_arm(briefing, exploration)
        self.own_clocks = one_of("clock", clock, ("global", "state")) == "state"
        self.clusters = Clusters(briefing) if one_of("commit", commit, ("arm", "cluster")) == "cluster" else None
        self.phase_began = 0

    def play(self, state: int) -> Play:
        samples, count = Intervals(self, *self.estimator, standing=False), self.joint_arms.count
        self.pulls = max(self.pulls, samples.fewest)  # a robust estimator says nothing before that
        length = self.pulls * count
        if self.own_clocks:
            return (yield from self.play_by_visits(samples, length))
        explored, t = 0, next_power_less_one(length)
        while True:
            if explored < length:
                arm, pulled = divmod(explored, self.pulls)
                repeats = [self.pulls - pulled] + [self.pulls] * (count - arm - 1) if pulled else self.pulls
                seen = yield pull(range(arm, count), 1, repeats=repeats, into=samples, until=round_begins(t))
                explored += seen.visits
            if explored == length:
                favourite = self.favourite(samples)
                yield pull(favourite, quiet=True, until=round_begins(t - 1))
                seen = yield pull(favourite, 1, quiet=True, until=round_begins(t))
                if seen.visits:  # round t showed this state, which did not explore
                    self.phase_began = t
            if self.phase_began == t:
                explored = 0
            t = next_power_less_one(t)

    def play_by_visits(self, samples: Intervals, length: int) -> Play:
        """The same, where t counts this state's own visits."""
        t = 0
        while True:
            yield pull(range(self.joint_arms.count), repeats=self.pulls, into=samples)
            explored, t = t + length, next_power_less_one(t + length)
            yield pull(self.favourite(samples), t - explored, quiet=True)

    def favourite(self, samples: Intervals) -> int:
        if self.clusters is None:
            return int(samples.means.argmax())
        nearest = int(((self.clusters.means - samples.means) ** 2).sum(axis=1).argmin())
        return self.clusters.best_arms[nearest]


def next_power_less_one(t: int) -> int:
    """The first number after t that is one less than a power of two."""
    return (1 << (t + 1).bit_length()) - 1


def pulls_of_each_arm(briefing: Briefing, exploration: int | str) -> int:
    """For "theory", E = 16σ²/Δ², with Δ the smallest positive gap in any cluster."""
    if exploration == "theory":
        means = Clusters(briefing).means
        gaps = means.max(axis=1, keepdims=True) - means
        ratio = min(4 * briefing.sigma / float(gaps[gaps > 0].min(initial=math.inf)), FOREVER)
        return min(max(math.ceil(ratio * ratio), 1), FOREVER)
    if type(exploration) in (int, float) and 1 <= float(exploration) <= 1e9 and float(exploration).is_integer():
        return int(exploration)
    raise RefusalError(f'`exploration` must be a whole number from 1 to 1e9, or "theory", not {exploration!r}')
