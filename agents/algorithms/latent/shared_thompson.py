"""Thompson sampling over the clusters, for problem A. It is this project's, and its regret is measured, not proved."""

import bisect
import itertools
import math

from unspoken.agents import FOREVER, Briefing, Play, Script, VisitRandom, pull, round_begins
from unspoken.agents.estimators import Clusters, Likelihoods
from unspoken.agents.parameters import log_horizon

PATIENCE = 0.5  # the log-odds that a rival must gain to end a cluster's first hold
GROWTH = 1.5  # of a cluster's patience and shortest hold, each time it is drawn, so that switches stay few
REACH = 4  # a hold lasts this many times the visits after which a draw on every visit would try a rival
FIRST_REVIEW = 8  # visits of the average state


class SharedThompson(Script):
    """Draws a cluster by its likelihood, from shared random numbers, and holds its best arm for a while.

    A hold ends after its length, or once a rival is likelier than the cluster held and has gained on it. At rounds that
    are powers of two, a state that is sure of the arm held settles on it and learns no more.
    """

    problem = "A"
    in_step = True
    settles = True
    assumes_normal_noise = True

    def __init__(self, briefing: Briefing) -> None:
        self.clusters = Clusters(briefing, by_promise=True)
        self.certainty = 2 * log_horizon(briefing.rounds)

    def play(self, state: int) -> Play:
        likelihoods, random = Likelihoods(self, self.clusters), VisitRandom(self.briefing.shared_seed or 0, state)
        persistence = [1.0] * len(self.clusters)
        held = visits = drawn_at = ends = now = review = 0
        bars: dict[int, float] = {}
        while True:
            fit = likelihoods.fit
            if now < review or visits == ends or any(fit[rival] - fit[held] > bars[rival] for rival in bars):
                held = self.draw(fit, held, visits - drawn_at, random.uniform(visits))
                bars, doubt = {}, 1 / FOREVER
                for rival in self.clusters.rivals(held):
                    odds = fit[rival] - fit[held]
                    bars[rival] = max(odds + PATIENCE * persistence[held], 0)
                    doubt += math.exp(odds) if rival < held else 0
                drawn_at, ends = visits, visits + round(max(REACH / doubt, min(persistence[held], FOREVER)))
                persistence[held] *= GROWTH
            joint_arm = self.clusters.best_arms[held]
            if now == review:
                if all(fit[rival] <= -self.certainty for rival in bars):
                    return joint_arm
                review = 1 << max(now, FIRST_REVIEW * self.briefing.states).bit_length()
            events = likelihoods.odds_exceed(held, bars), round_begins(review)
            seen = yield pull(joint_arm, ends - visits, into=likelihoods, until=events)
            visits, now = visits + seen.visits, seen.round

    def draw(self, fit: list[float], last: int, waited: int, uniform: float) -> int:
        """The arm held may say nothing about a more promising rival, so the draw stands for every visit of the last
        hold. A less promising rival needs no such help: its mean on that arm is too low to go unnoticed."""
        weights = [*map(math.exp, fit)]
        for rival in self.clusters.rivals(last):
            weights[rival] *= waited if rival < last else 1
        cumulative = [*itertools.accumulate([weight * weight for weight in weights])]
        return bisect.bisect_right(cumulative, uniform * cumulative[-1])
