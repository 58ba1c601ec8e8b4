"""Builds the estimator that an algorithm's parameters name, with one key for each cell and joint arm."""

import math
from collections.abc import Sequence

from unspoken.agents.errors import RefusalError
from unspoken.agents.estimators.catoni import Catoni
from unspoken.agents.estimators.checkpointed import Checkpointed
from unspoken.agents.estimators.custom import Custom
from unspoken.agents.estimators.kl import KL
from unspoken.agents.estimators.median_of_means import MedianOfMeans
from unspoken.agents.estimators.running import Mean, Running, Truncated
from unspoken.agents.parameters import log_horizon, number, one_of
from unspoken.protocol.briefing import Briefing

ESTIMATORS = ("catoni", "median-of-means", "truncated", "kl", "mean")


def table_size(briefings: Sequence[Briefing]) -> int:
    return len(briefings) * briefings[0].states * math.prod(briefings[0].arms)


def robust_estimator(
    briefings: Sequence[Briefing],
    estimator: str | type = "catoni",
    gamma: float = 2,
    mean_bound: float | None = None,
    c: float | None = None,
) -> Checkpointed | Running:
    """An interval at level gamma · ln T. With "mean" and gamma = 2 it is the latent paper's, ± σ·√(4 ln T / n)."""
    briefing, keys = briefings[0], table_size(briefings)
    level = number("gamma", gamma, 0.01, 100) * log_horizon(briefing.rounds)
    if isinstance(estimator, str) and ":" in estimator:
        raise RefusalError(f"only a team's params can name {estimator!r}. In code, import the class and pass that")
    name = None if isinstance(estimator, type) else one_of("estimator", estimator, (*ESTIMATORS, "file.py:Class"))
    if name == "truncated":
        if mean_bound is None:
            raise RefusalError("the truncated mean needs `mean_bound`, a bound on the size of every mean")
        c = None if c is None else number("c", c, 1e-9, 1e100)
        return Truncated(keys, level, briefing.epsilon, briefing.v, number("mean_bound", mean_bound, 0, 1e15), c)
    if mean_bound is not None or c is not None:
        raise RefusalError('`mean_bound` and `c` belong to estimator = "truncated"')
    if isinstance(estimator, type):
        return Custom(keys, level, estimator, briefings)
    if name == "mean":
        return Mean(keys, level, briefing.sigma)
    if name == "kl":
        return KL(keys, level)
    return (Catoni if name == "catoni" else MedianOfMeans)(keys, level, briefing.epsilon, briefing.v)
