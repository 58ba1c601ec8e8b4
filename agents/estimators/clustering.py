"""Sorts a trial's states into clusters as their rewards come in, and pools the rewards of each cluster.

The model takes means of rewards as normal, and the clusters as drawn by a Chinese restaurant process. A *summary* is
(2, joint arms): the precision of each mean, and the mean times that.
"""

import math
from typing import NamedTuple

import numpy as np

from unspoken.agents.errors import RefusalError
from unspoken.agents.estimators.clipped_means import effective_count, standard_error
from unspoken.agents.parameters import number, require_room
from unspoken.protocol.arrays import Floats
from unspoken.protocol.briefing import Briefing

NEW_CLUSTER, NEW_BESIDE_TOLD = 2.0, 0.02  # its prior weight, where a cluster's is its number of states
EXACT_ODDS = 5.0  # the prior log-odds that told means are exact
WARINESS = 4  # times the likeliest variance of their error, since the arms not yet tried may be further off
FIRST_SPREAD = 25.0  # the variance among means, over the noise's, until there are some to go by
OWN_MARGIN = 0.5  # standard errors above a state's own mean, below which no pooled bound falls
FORESIGHT = 16  # a state expects at least this many times the visits that it has had
_EXACT, _LEAST_ERROR = 1e-9, 1 / 1024  # variances, over the noise's
_MAX_TABLE = 2**14  # clusters × joint arms, past which a state that is like no other stays alone


class Belief(NamedTuple):
    """For each joint arm: the mean in the state's likeliest cluster, its standard error, and an upper bound that also
    covers the other clusters that the state may be in, and its own mean."""

    means: Floats
    errors: Floats
    upper: Floats


def log_evidence(precisions: Floats, means: Floats, prior_means: Floats, prior_variances: Floats) -> Floats:
    """The log-likelihood of means under a normal prior, summed over the last axis, less what no prior changes."""
    widening, surprise = precisions * prior_variances, means - prior_means
    widening += 1
    surprise *= surprise
    surprise *= precisions
    terms = surprise / widening
    terms += np.log(widening)
    evidence: Floats = -0.5 * np.add.reduce(terms, axis=-1)
    return evidence


class Clustering:
    """One player's sorting of one trial's states. `told` is (clusters, joint arms): a hint of unknown quality.

    `cluster_of` has each state's cluster, or -1 for none. The told clusters come first. `doubt` is the log-odds that
    their means are off, and `error` the variance that is allowed for that.
    """

    def __init__(self, briefing: Briefing, told: Floats | None = None, gamma: float = 1) -> None:
        arms, self._briefing, self._gamma = math.prod(briefing.arms), briefing, number("gamma", gamma, 0.01, 100)
        require_room(briefing.states * arms)
        self._told = np.zeros((0, arms)) if told is None else np.asarray(told, float)
        if self._told.shape[1:] != (arms,) or not np.isfinite(self._told).all():
            raise RefusalError(f"`told` must be finite, of shape (clusters, {arms}), and it has {self._told.shape}")
        self._noise = standard_error(briefing, 1) ** 2
        self._own, self.cluster_of = np.zeros((briefing.states, 2, arms)), np.full(briefing.states, -1)
        self._most = len(self._told) + max(16, _MAX_TABLE // arms)
        self._placed = self._refit_at = 0
        self.error, self.doubt = _EXACT * self._noise, 0.0
        self.refit()

    @property
    def count(self) -> int:
        """How many clusters have a state."""
        return len(self._sizes) - self._sizes.count(0)

    def place(self, state: int, counts: Floats, means: Floats) -> Belief:
        """Move a state to the cluster that is likeliest for these means, each of `counts` rewards."""
        own, counts, means = self._own[state], np.asarray(counts), np.asarray(means)
        if not counts.shape == means.shape == own[0].shape:
            raise RefusalError(f"`place` needs a count and a mean for each of the {own.shape[1]} joint arms")
        if not math.isfinite(means.dot(counts)) and not np.isfinite(means := np.where(counts, means, 0)).all():
            raise RefusalError("`place` needs a finite mean for each joint arm that has a count")
        visits = float(np.add.reduce(counts))
        self._leave(state)
        np.divide(effective_count(self._briefing, counts), self._noise, own[0])
        np.multiply(own[0], means, own[1])
        self._placed += visits > 0
        if self._placed > self._refit_at:
            self.refit(newcomer=state)

        others = self._pooled + self._priors
        variances = 1 / others[:, 0]
        evidence = log_evidence(own[0], means, others[:, 1] * variances, variances).tolist()
        told, new = len(self._told), self._sizes.index(0, len(self._told))
        odds = {
            cluster: evidence[cluster] + math.log(self._new_weight if cluster == new else size + (cluster < told))
            for cluster, size in enumerate(self._sizes)
            if size or cluster < told or cluster == new
        }
        likeliest = max(odds, key=odds.__getitem__)
        belief = self._belief(others[likeliest] + own, likeliest, visits, math.inf)
        # Another cluster stays in play while it is under 1 + visits times less likely.
        least = odds.pop(likeliest) - math.log1p(visits)
        for cluster, value in odds.items():
            if value >= least:
                upper = self._belief(others[cluster] + own, cluster, visits, value - least).upper
                np.maximum(belief.upper, upper, out=belief.upper)
        if likeliest >= told or self.doubt > 0:  # a wrong merge would else confirm itself
            own_upper = means + OWN_MARGIN / np.sqrt(np.maximum(own[0], 1 / self._noise))
            np.maximum(belief.upper, own_upper, out=belief.upper, where=counts > 0)
        if likeliest >= told or self.error > self._noise:
            belief.upper[self._pooled[likeliest, 0] + own[0] == 0] = np.inf  # nobody has tried these
        if visits:
            self._join(state, likeliest)
        return belief

    def refit(self, newcomer: int | None = None) -> None:
        """Drop the empty clusters, and learn the priors from the means seen so far. `place` does so now and then."""
        told, placed = len(self._told), self.cluster_of >= 0
        sizes = np.bincount(self.cluster_of[placed], minlength=told)
        kept = (sizes > 0) | (np.arange(len(sizes)) < told)
        self.cluster_of[placed] = (kept.cumsum() - 1)[self.cluster_of[placed]]
        self._sizes: list[int] = [*sizes[kept].tolist(), 0]
        self._pooled = np.zeros((len(self._sizes), *self._own.shape[1:]))
        np.add.at(self._pooled, self.cluster_of[placed], self._own[placed])
        self._refit_at = self._placed * 3 // 2

        summaries = self._pooled if newcomer is None else np.concatenate([self._pooled, self._own[newcomer, None]])
        seen = summaries[:, 0] > 0
        precisions = summaries[:, 0][seen]
        means = summaries[:, 1][seen] / precisions
        if hinted := np.count_nonzero(seen[:told]):
            self._weigh_hint(precisions[:hinted], means[:hinted], self._told[seen[:told]])
        if told and sum(self._sizes[told:]) > sum(self._sizes) / 4:  # so many states fit no told cluster at all
            self.doubt = math.inf
        trusted = told and self.error < self._noise
        if trusted and len(means) < seen.shape[1]:
            means = np.append(means, self._told)
        centre = means.sum() / max(len(means), 1)
        spread = (((means - centre) ** 2).sum() + 2 * FIRST_SPREAD * self._noise) / (len(means) + 2)
        self._priors = np.empty_like(self._pooled)
        self._priors[:, 0], self._priors[:, 1] = 1 / spread, centre / spread
        if self.error < spread:
            self._priors[:told, 0], self._priors[:told, 1] = 1 / self.error, self._told / self.error
        self._new_weight = NEW_BESIDE_TOLD if trusted else NEW_CLUSTER

    def _weigh_hint(self, precisions: Floats, means: Floats, told: Floats) -> None:
        largest = max(((means - told) ** 2).max() / self._noise, 1)
        errors = self._noise * np.append(_EXACT, _LEAST_ERROR * 4 ** np.arange(math.log(largest / _LEAST_ERROR, 4) + 1))
        evidence = log_evidence(precisions, means, told, errors[:, None])
        evidence[0] += EXACT_ODDS
        self.doubt = float(evidence[1:].max() - evidence[0])
        self.error = errors.item(0) if self.doubt <= 0 else WARINESS * errors.item(evidence.argmax())

    def _belief(self, summary: Floats, cluster: int, visits: float, top_level: float) -> Belief:
        """The bound is mean + √(2·gamma·variance·level), with the level of MOSS on the cluster's expected visits."""
        variances, briefing = 1 / summary[0], self._briefing
        expected = max(briefing.rounds / briefing.states, FORESIGHT * visits) * (self._sizes[cluster] + 1)
        levels = np.log(np.maximum(variances * (expected / len(variances) / self._noise), math.e))
        if top_level < math.inf:
            np.minimum(levels, top_level, out=levels)
        means, errors = summary[1] * variances, np.sqrt(variances)
        return Belief(means, errors, means + errors * np.sqrt(2 * self._gamma * levels))

    def _leave(self, state: int) -> None:
        if (cluster := self.cluster_of.item(state)) >= 0:
            pooled = self._pooled[cluster]
            pooled -= self._own[state]
            pooled *= pooled[0] > 0.5 / self._noise  # what rounding leaves could outweigh a wide prior
            self._sizes[cluster] -= 1
            self.cluster_of[state] = -1

    def _join(self, state: int, cluster: int) -> None:
        if cluster == len(self._sizes) - 1:  # the last row stays empty
            if cluster >= self._most:
                return
            self._pooled, self._priors = (np.concatenate([rows, rows[-1:]]) for rows in (self._pooled, self._priors))
            self._sizes.append(0)
        self._pooled[cluster] += self._own[state]
        self._sizes[cluster] += 1
        self.cluster_of[state] = cluster
