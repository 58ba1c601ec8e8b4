"""Estimators. A script makes `Intervals`, `Bets` or `Likelihoods` for a state; the others keep a table of arms."""

from unspoken.agents.estimators.admissibility import Admissibility
from unspoken.agents.estimators.bets import Bets, growing_counts
from unspoken.agents.estimators.catoni import Catoni
from unspoken.agents.estimators.choice import robust_estimator
from unspoken.agents.estimators.clipped_means import ClippedMeans, standard_error
from unspoken.agents.estimators.clustering import Belief, Clustering
from unspoken.agents.estimators.clusters import Clusters
from unspoken.agents.estimators.estimator import Estimator, Hold, Interval
from unspoken.agents.estimators.intervals import Intervals
from unspoken.agents.estimators.kl import KL, bernoulli_kl
from unspoken.agents.estimators.kl_ucb import KLUCBIndices, kl_upper
from unspoken.agents.estimators.likelihoods import Likelihoods
from unspoken.agents.estimators.median_of_means import MedianOfMeans
from unspoken.agents.estimators.running import Mean, Truncated

__all__ = [
    "KL",
    "Admissibility",
    "Belief",
    "Bets",
    "Catoni",
    "ClippedMeans",
    "Clustering",
    "Clusters",
    "Estimator",
    "Hold",
    "Interval",
    "Intervals",
    "KLUCBIndices",
    "Likelihoods",
    "Mean",
    "MedianOfMeans",
    "Truncated",
    "bernoulli_kl",
    "growing_counts",
    "kl_upper",
    "robust_estimator",
    "standard_error",
]
