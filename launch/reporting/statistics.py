"""Confidence intervals over trials."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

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


def bootstrap_interval(values: Floats, resamples: int = 1000) -> tuple[float, float]:
    """The middle 95% of resampled means. It stays within the values, so it suits a log axis."""
    if len(values) > 2000:  # Student's is as good by then, and far cheaper
        return float(values.mean() - margin(values)), float(values.mean() + margin(values))
    means = np.random.default_rng(0).choice(values, (resamples, len(values))).mean(axis=1)
    low, high = np.quantile(means, [0.025, 0.975]).tolist()
    return low, high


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


def compare(first: Series, second: Series) -> Comparison | None:
    """Teams share each trial's draws, so their differences are taken trial by trial."""
    shared, here, there = np.intersect1d(first.trials, second.trials, return_indices=True)
    if not len(shared):
        return None
    differences = first.final_regret[here] - second.final_regret[there]
    wins = int((differences < 0).sum())
    return Comparison(first, second, len(shared), float(differences.mean()), float(margin(differences)), wins)


def comparisons(results: SavedRun) -> Iterator[Comparison]:
    for _, teams in itertools.groupby(results, lambda series: series.point):
        yield from filter(None, itertools.starmap(compare, itertools.combinations(teams, 2)))


def clear_winner(teams: Sequence[Series]) -> Series | None:
    """The one that has less regret than each of the others, by their paired interval."""
    best = min(teams, key=lambda series: series.final_regret.mean())
    pairs = [compare(best, other) for other in teams if other is not best]
    return best if pairs and all(pair and pair.lower == best.team for pair in pairs) else None


class Exponent(NamedTuple):
    """Mean regret grows about as rounds^exponent, with a 95% interval. `values` are those of any other swept keys."""

    team: str
    values: dict[str, Any]
    exponent: float
    low: float
    high: float


def exponents(results: SavedRun) -> list[Exponent]:
    """For a sweep over `rounds`: the least-squares slope of ln(mean regret) against ln(rounds).

    The horizons share their trials, so the interval follows each trial's pull on the slope (the delta method).
    """
    lines, fits = defaultdict(list), []
    for series in results if "rounds" in results.manifest["sweep"] else ():
        lines[series.team, repr([value for key, value in series.values.items() if key != "rounds"])].append(series)
    for line in lines.values():
        shared = functools.reduce(np.intersect1d, (series.trials for series in line))
        horizons = np.log([series.rounds[-1] for series in line])
        if len(shared) and np.ptp(horizons):
            regrets = np.array([series.final_regret[np.isin(series.trials, shared)] for series in line])
            means = np.where(regrets.any(axis=1), regrets.mean(axis=1), np.nan)
            weights = (horizons - horizons.mean()) / (len(line) * horizons.var())
            slope, error = float(weights @ np.log(means)), float(margin((weights / means) @ regrets))
            others = {key: value for key, value in line[0].values.items() if key != "rounds"}
            fits.append(Exponent(line[0].team, others, slope, slope - error, slope + error))
    return fits
