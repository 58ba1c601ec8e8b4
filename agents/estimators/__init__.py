"""Confidence intervals for means, kept for a whole table of arms at once."""

from unspoken.agents.estimators.catoni import Catoni
from unspoken.agents.estimators.choice import robust_estimator
from unspoken.agents.estimators.estimator import Estimator, Hold, Interval, Outlook
from unspoken.agents.estimators.median_of_means import MedianOfMeans
from unspoken.agents.estimators.running import Mean, Truncated

__all__ = [
    "Catoni",
    "Estimator",
    "Hold",
    "Interval",
    "Mean",
    "MedianOfMeans",
    "Outlook",
    "Truncated",
    "robust_estimator",
]
