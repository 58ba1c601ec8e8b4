"""Builds the estimator that an algorithm's parameters name, with one key for each cell and joint arm."""

import math
from collections.abc import Sequence

from unspoken.agents.estimators.catoni import Catoni
from unspoken.agents.estimators.checkpointed import Checkpointed
from unspoken.agents.estimators.median_of_means import MedianOfMeans
from unspoken.agents.estimators.running import Mean, Running, Truncated
from unspoken.agents.parameters import RefusalError, log_horizon, number, one_of
from unspoken.protocol.briefing import Briefing


def table_size(briefings: Sequence[Briefing]) -> int:
    return len(briefings) * briefings[0].states * math.prod(briefings[0].arms)


def plain_mean(briefings: Sequence[Briefing]) -> Mean:
    """The latent paper's interval, of radius σ·√(4 ln T / n)."""
    return Mean(table_size(briefings), 2 * log_horizon(briefings[0].rounds), briefings[0].sigma)


def robust_estimator(
    briefings: Sequence[Briefing],
    estimator: str = "catoni",
    gamma: float = 2,
    mean_bound: float | None = None,
    c: float | None = None,
) -> Checkpointed | Running:
    """The heavy-tailed paper's interval, at level gamma · ln T."""
    briefing, keys = briefings[0], table_size(briefings)
    level = number("gamma", gamma, 0.01, 100) * log_horizon(briefing.rounds)
    estimator = one_of("estimator", estimator, ("catoni", "median-of-means", "truncated"))
    if estimator != "truncated":
        if mean_bound is not None or c is not None:
            raise RefusalError('`mean_bound` and `c` belong to estimator = "truncated"')
        return (Catoni if estimator == "catoni" else MedianOfMeans)(keys, level, briefing.epsilon, briefing.v)
    if mean_bound is None:
        raise RefusalError("the truncated mean needs `mean_bound`, a bound on the size of every mean")
    c = None if c is None else number("c", c, 1e-9, 1e100)
    return Truncated(keys, level, briefing.epsilon, briefing.v, number("mean_bound", mean_bound, 0, 1e15), c)
