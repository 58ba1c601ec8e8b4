"""How well each cluster explains a state's rewards, if the noise is normal."""

import math
import sys
from collections.abc import Iterable, Sequence

import numpy as np

from unspoken.agents.errors import PullError
from unspoken.agents.estimators.clusters import Clusters
from unspoken.agents.estimators.interval_events import Hold
from unspoken.agents.pulls import Event
from unspoken.agents.script import Script
from unspoken.agents.tally import Table, Tally
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing

_VISITS = 2**16  # a corridor's margin covers the rounding of this many, so its order must last no longer
_ROUNDING = 4 * sys.float_info.epsilon


class _Runs(Table):
    """The count and sum of each cell's latest run on one joint arm. Rewards are taken from a centre, so that a common
    shift costs no precision."""

    def __init__(self, briefings: Sequence[Briefing]) -> None:
        super().__init__(math.prod(briefings[0].arms))
        self.count, self.total, self.centre = np.zeros((3, len(briefings) * briefings[0].states))

    def feed(self, keys: Ints, rewards: Floats) -> None:
        cells = keys // self.joint_arms
        # Unlike a sum, np.add.at adds in order, so the result does not depend on the batches.
        np.add.at(self.count, cells, 1.0)
        np.add.at(self.total, cells, rewards - self.centre.take(cells))


class Likelihoods(Tally):
    """ℓ(c) = −Σ(x − μ(a,c))²/2σ² for each cluster. Make it within `play`, and feed it one joint arm at a time."""

    table: _Runs

    def __init__(self, script: Script, clusters: Clusters) -> None:
        super().__init__(script, "likelihoods", _Runs)
        sigma, size, spread = script.briefing.sigma, clusters.size, clusters.spread
        self.clusters, self._variance, reach = clusters, sigma**2, 1000 * (spread + sigma)
        # The environment sums from the order's start and the player from the run's, so their last bits differ.
        margins = _ROUNDING * _VISITS * (size + 10 * sigma), _ROUNDING * (spread + 10 * sigma)
        self._terms = reach, size + reach, *margins, self._variance * (1 - 1e-9)
        self._fit = self._banked = [0.0] * len(clusters)
        self._arm = self._pulled = -1
        self._count = self._total = 0.0

    @property
    def fit(self) -> list[float]:
        """Each cluster's log-likelihood, less that of the likeliest."""
        if self.busy:
            self.check_idle()
        return (self._fit if self.figures else self.current()).copy()

    def first_within(self, tolerances: Sequence[float]) -> int:
        """The first cluster whose log-likelihood is within its own tolerance of the likeliest's."""
        self.check_idle()
        return _first_within(self.current(), tolerances)

    def first_within_becomes(self, clusters: Sequence[int], tolerances: Sequence[float]) -> Event:
        """An event: `first_within(tolerances)` is one of these clusters."""
        return _Becomes(self, clusters, tolerances)

    def odds_exceed(self, cluster: int, bars: dict[int, float]) -> Event:
        """An event: for some other cluster among the keys of `bars`, ℓ(other) − ℓ(cluster) exceeds its bar."""
        return _OddsExceed(self, cluster, bars)

    def begin(self, joint_arms: Sequence[int] | None) -> None:
        if joint_arms is None or len(joint_arms) > 1:
            raise PullError("Likelihoods takes pulls of one whole joint arm at a time")
        if not self.figures:
            self.current()
        table, cell, arm = self.table, self.cell, joint_arms[0]
        if arm != self._pulled:
            # The run before is banked only once this one has had a visit.
            table.count[cell], table.total[cell] = (self._count, self._total) if arm == self._arm else (0, 0)
            table.centre[cell], self._pulled = self.clusters.on(arm)[0], arm
        self.busy = True

    def expect(self) -> None:
        self.figures = None

    def put_away(self) -> None:
        """Its figures are its own, and are kept."""

    def current(self) -> list[float]:
        """`fit`, for events, which may look while a pull is under way."""
        if self.figures is None:
            self.figures, count = True, self.table.count.item(self.cell)
            if count and (count != self._count or self._pulled != self._arm):
                if self._pulled != self._arm:
                    self._arm, self._banked = self._pulled, self._fit
                self._count, self._total = count, self.table.total.item(self.cell)
                means, mean, weight = self.clusters.on(self._arm), self._total / count, count / (2 * self._variance)
                fit = [
                    banked - (error := mean - (own - means[0])) * error * weight
                    for banked, own in zip(self._banked, means, strict=True)
                ]
                best = max(fit)
                self._fit = [value - best for value in fit]
        return self._fit

    def keep(self, joint_arm: int, pairs: Iterable[tuple[int, int, float]]) -> Hold:
        """For events: the terms on which no pair (ahead, behind, slack) sees ℓ(ahead) − ℓ(behind) fall by its slack.

        After k rewards with sum S the difference has grown by (ahead − behind)·(S − k·midpoint)/σ², in their means. So
        each pair bounds S by a line, and the corridor takes the tightest start and the tightest slope on each side.
        """
        # Rewards that lie far from every mean would round by more than the margin, so then each visit is looked at.
        reach, limit, margin, margin_a_visit, variance = self._terms
        if abs(self._total) > reach * self._count:
            return 1, None
        means = self.clusters.on(joint_arm)
        low = low_slope = -math.inf
        high = high_slope = math.inf
        for ahead, behind, slack in pairs:
            if slack < 0:
                return 1, None
            if difference := means[ahead] - means[behind]:
                midpoint = means[behind] + difference / 2
                start = midpoint - slack * variance / difference
                if difference > 0:
                    low, low_slope = start if start > low else low, midpoint if midpoint > low_slope else low_slope
                else:
                    high, high_slope = (
                        start if start < high else high,
                        midpoint if midpoint < high_slope else high_slope,
                    )
        margin += margin_a_visit * self._count
        low_slope = low_slope + margin if low_slope > -math.inf else 0.0
        high_slope = high_slope - margin if high_slope < math.inf else 0.0
        return _VISITS, [(low + margin, low_slope, high - margin, high_slope, limit, 0.0, 0.0, 0.0, 0.0, 0.0)]


def _first_within(fit: list[float], tolerances: Sequence[float]) -> int:
    for cluster, value in enumerate(fit):
        if value + tolerances[cluster] >= 0:
            return cluster
    raise PullError("no cluster is within its tolerance of the likeliest, so some tolerance is negative")


class _OddsExceed(Event):
    tally: Likelihoods

    def __init__(self, likelihoods: Likelihoods, cluster: int, bars: dict[int, float]) -> None:
        self.tally, self._cluster, self._bars = likelihoods, cluster, bars

    def happened(self, turn: int) -> bool:
        fit = self.tally.current()
        return any(fit[other] - fit[self._cluster] > bar for other, bar in self._bars.items())

    def hold(self, joint_arms: Sequence[int], turn: int) -> Hold:
        fit, cluster = self.tally.current(), self._cluster
        pairs = [(cluster, other, bar - (fit[other] - fit[cluster])) for other, bar in self._bars.items()]
        return self.tally.keep(joint_arms[0], pairs)


class _Becomes(Event):
    tally: Likelihoods

    def __init__(self, likelihoods: Likelihoods, clusters: Sequence[int], tolerances: Sequence[float]) -> None:
        self.tally, self._clusters, self._tolerances = likelihoods, list(clusters), list(tolerances)

    def happened(self, turn: int) -> bool:
        return _first_within(self.tally.current(), self._tolerances) in self._clusters

    def hold(self, joint_arms: Sequence[int], turn: int) -> Hold:
        """The cluster chosen now stays within its tolerance of every other, and those awaited before it stay out."""
        fit, tolerances = self.tally.current(), self._tolerances
        chosen, likeliest = _first_within(fit, tolerances), fit.index(0.0)
        if chosen in self._clusters:
            return 1, None
        room = fit[chosen] + tolerances[chosen]
        pairs = [(chosen, other, room - value) for other, value in enumerate(fit)]
        pairs += [(likeliest, one, -fit[one] - tolerances[one]) for one in self._clusters if one < chosen]
        return self.tally.keep(joint_arms[0], pairs)
