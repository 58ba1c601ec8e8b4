"""How well each cluster explains a state's rewards, if the noise is normal."""

from collections.abc import Sequence

import numpy as np

from unspoken.agents.grouped import Observations
from unspoken.agents.keys import distinct
from unspoken.agents.parameters import cluster_means, log_horizon
from unspoken.protocol.arrays import Bools, Floats, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import HIGH, HIGH_SLOPE, LIMIT, LOW, LOW_SLOPE, open_corridors

CORRIDOR_VISITS = 2**16
"""A corridor's margin covers the rounding of this many visits, so its order must last no longer."""

_ROUNDING = 4 * np.finfo(float).eps


class Likelihoods:
    """ℓ(c) = −Σ(x − μ(a,c))²/2σ² for each cell and cluster, less a term that the cell's clusters share.

    Each trial's clusters are renumbered by falling best mean, so a lower number is a more *promising* cluster.
    A cell keeps only the count and sum of its latest run on one joint arm, and banks them when another is observed.
    So a visit costs the same whatever the number of clusters, but an order may not have several steps.
    """

    def __init__(self, briefings: Sequence[Briefing]) -> None:
        means = cluster_means(briefings)
        means = np.take_along_axis(means, np.argsort(-means.max(axis=2), kind="stable")[:, :, None], axis=1)
        self.best_arms: Ints = means.argmax(axis=2)
        self._best_means = means.max(axis=2)
        self.by_arm: Floats = np.ascontiguousarray(means.transpose(0, 2, 1))
        """(trials, joint arms, clusters)."""

        briefing, (trials, clusters, self._joint_arms) = briefings[0], means.shape
        self.clusters = np.arange(clusters)
        self._states, self._variance = briefing.states, briefing.sigma**2
        self._certainty = 2 * log_horizon(briefing.rounds)
        # The environment sums from the order's start and the player from the run's, so their last bits differ.
        size, spread = abs(means).max(axis=(1, 2)), np.ptp(means, axis=(1, 2))
        self._order_rounding = _ROUNDING * CORRIDOR_VISITS * (size + 10 * briefing.sigma)
        self._size, self._reach = size, 1000 * (spread + briefing.sigma)
        self._run_rounding = _ROUNDING * (spread + 10 * briefing.sigma)

        cells = trials * briefing.states
        self._banked, self._offsets = np.zeros((2, cells, clusters))
        # Rewards and means are taken from a centre, so that a common shift costs no precision.
        self._count, self._total, self._centre = np.zeros((3, cells))
        self._run_keys = np.full(cells, -1)

    def add(self, seen: Observations) -> None:
        cells = seen.cells
        changed = seen.keys != self._run_keys[cells]
        if changed.any():
            self._begin_runs(distinct(seen.keys[changed]))
        # Unlike a sum, np.add.at adds in order, so the result does not depend on the batches.
        np.add.at(self._count, cells, 1.0)
        np.add.at(self._total, cells, seen.rewards - self._centre[cells])

    def of(self, cells: Ints) -> Floats:
        """(cells, clusters), with 0 for the likeliest."""
        count = self._count[cells, None]
        errors = self._total[cells, None] / np.maximum(count, 1) - self._offsets[cells]
        fit: Floats = self._banked[cells] - errors * errors * (count / (2 * self._variance))
        fit -= fit.max(axis=1, keepdims=True)
        return fit

    def rivals(self, trials: Ints, clusters: Ints) -> Bools:
        """(cells, clusters): a cluster's *rivals* are those in which its best arm is not a best one."""
        rivals: Bools = self.by_arm[trials, self.best_arms[trials, clusters]] < self._best_means[trials]
        return rivals

    def settled(self, fit: Floats, rivals: Bools) -> Bools:
        """(cells,): whether every rival is T² times less likely than the likeliest cluster."""
        settled: Bools = np.logical_not((rivals & (fit > -self._certainty)).any(axis=1))
        return settled

    def corridors(self, cells: Ints, ahead: Floats, behind: Floats, slack: Floats) -> Floats:
        """Corridors (cells, 5) inside which no ℓ(ahead) − ℓ(behind) falls by as much as its `slack`.

        `ahead` and `behind` are clusters' means on the joint arm to be played. They broadcast to the shape of `slack`,
        (cells, pairs), which is infinite for a pair that does not matter. After k rewards with sum S the difference
        has grown by (ahead − behind)·(S − k·midpoint)/σ², so each pair bounds S by a line. The corridor takes the
        tightest start and the tightest slope on each side.
        """
        difference, midpoint, trials = ahead - behind, (ahead + behind) / 2, cells // self._states
        matters = slack < np.inf
        below, above = matters & (difference > 0), matters & (difference < 0)
        with np.errstate(all="ignore"):
            start = midpoint - slack * (self._variance * (1 - 1e-9)) / difference
        margin = self._order_rounding[trials] + self._run_rounding[trials] * self._count[cells]
        # A slope must be finite even on an open side.
        lowest, highest = midpoint.min(), midpoint.max()
        corridors = open_corridors(len(cells))
        corridors[:, LOW] = start.max(axis=1, where=below, initial=-np.inf) + margin
        corridors[:, LOW_SLOPE] = midpoint.max(axis=1, where=below, initial=lowest) + margin
        corridors[:, HIGH] = start.min(axis=1, where=above, initial=np.inf) - margin
        corridors[:, HIGH_SLOPE] = midpoint.min(axis=1, where=above, initial=highest) - margin
        # The margins do not cover rewards that lie far from every mean, so then each visit is looked at.
        wild = abs(self._total[cells]) > self._reach[trials] * self._count[cells]
        limit = np.where(wild, -1, self._size[trials] + self._reach[trials])
        corridors[:, LIMIT] = np.where(matters.any(axis=1), limit, np.inf)
        return corridors

    def _begin_runs(self, keys: Ints) -> None:
        cells, joint_arms = np.divmod(keys, self._joint_arms)
        means = self.by_arm[cells // self._states, joint_arms]
        self._banked[cells] = self.of(cells)
        self._run_keys[cells], self._centre[cells], self._offsets[cells] = keys, means[:, 0], means - means[:, :1]
        self._count[cells] = self._total[cells] = 0
