"""Confidence intervals over trials."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from unspoken.launch.storage.saved_run import SavedRun
from unspoken.launch.storage.series import Series
from unspoken.protocol.arrays import Floats


@functools.cache
def student_quantile(freedom: int, confidence: float = 0.95) -> float:
    """The t within ± which Student's law has this much mass. At t = √ν·tan θ, its density in θ is cos^(ν−1) θ."""
    angles = np.linspace(0, min(math.pi / 2, 10 / math.sqrt(freedom)), 20_001)
    density = np.cos(angles) ** (freedom - 1)
    mass = np.concatenate(([0], np.cumsum(density[1:] + density[:-1])))
    return math.sqrt(freedom) * math.tan(np.interp(confidence, mass / mass[-1], angles))


def standard_error(values: Floats) -> Floats:
    """Of the mean over the first axis. NaN for a single trial."""
    if len(values) < 2:
        return np.full(values.shape[1:], np.nan)
    error: Floats = values.std(axis=0, ddof=1) / math.sqrt(len(values))
    return error


def margin(values: Floats) -> Floats:
    """Half the width of the 95% confidence interval of the mean over the first axis."""
    return standard_error(values) * student_quantile(max(1, len(values) - 1))


class Comparison(NamedTuple):
    """The first team's final regret less the second's, over the trials that both finished."""

    first: Series
    second: Series
    trials: int
    difference: float
    margin: float
    first_wins: int

    @property
    def lower(self) -> str | None:
        """The team with less regret, if the interval excludes 0."""
        if not abs(self.difference) > self.margin:
            return None
        return self.first.team if self.difference < 0 else self.second.team


def comparisons(results: SavedRun) -> Iterator[Comparison]:
    """Teams share each trial's draws, so their differences are taken trial by trial."""
    for _, teams in itertools.groupby(results, lambda series: series.point):
        for first, second in itertools.combinations(teams, 2):
            shared, here, there = np.intersect1d(first.trials, second.trials, return_indices=True)
            if len(shared):
                differences = first.final_regret[here] - second.final_regret[there]
                wins = int((differences < 0).sum())
                yield Comparison(
                    first, second, len(shared), float(differences.mean()), float(margin(differences)), wins
                )
