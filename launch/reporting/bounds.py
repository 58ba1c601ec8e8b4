"""The papers' regret bounds that have explicit constants, and whether their assumptions hold for a team."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from unspoken.agents.parameters import log_horizon
from unspoken.environment.world.noise import Bernoulli, Normal
from unspoken.launch.experiments.study import Point, Study
from unspoken.launch.storage.saved_run import SavedRun
from unspoken.launch.storage.series import Series
from unspoken.protocol.arrays import Floats
from unspoken.protocol.problems import PROBLEMS


class Bound(NamedTuple):
    """`value` is None where an assumption fails, and `note` then says which."""

    series: Series
    theorem: str
    value: float | None
    note: str


def latent_bound(rounds: int, states: int, clusters: int, sabotages: float = 0) -> float:
    """Theorems 1 and 2 of the latent paper: 8·√(4T·ln T·BC) + 2BC + N_s."""
    return 8 * math.sqrt(4 * rounds * log_horizon(rounds) * states * clusters) + 2 * states * clusters + sabotages


def heavy_tailed_bound(rounds: int, players: int, gaps: Floats, epsilon: float, v: float, c: float) -> float:
    """Theorem 2 of the heavy-tailed paper: 2c·4^((1+ε)/ε)·v^(1/ε)·ln T·Σ Δ^(−1/ε) + 2M·Σ Δ."""
    gaps = gaps[gaps > 0]
    with np.errstate(over="ignore"):
        exploration = ((4 ** (1 + epsilon) * v / gaps) ** (1 / epsilon)).sum()
    return float(2 * c * log_horizon(rounds) * exploration + 2 * players * gaps.sum())


def bounds(results: SavedRun, study: Study) -> Iterator[Bound]:
    for series in results:
        index, point = results.teams.index(series.team), study.points[series.point]
        team, params = results.manifest["points"][series.point]["teams"][index], point.experiment.team[index].params
        algorithms = set(team["algorithms"])
        if not point.game.latent and (series.collisions is not None or not np.isnan(series.floor).any()):
            yield _floor(series)
        if algorithms in ({"multiple-k-intervals-a"}, {"multiple-k-intervals-b"}):
            yield _latent(series, point, team, params if isinstance(params, list) else [params or {}])
        elif algorithms == {"mrucb-intervals"} and isinstance(params, dict) and params.get("estimator") == "truncated":
            yield _heavy_tailed(series, point, team, params)


def _bound(series: Series, theorem: str, value: float, note: str, assumptions: dict[str, Any]) -> Bound:
    broken = [assumption for assumption, holds in assumptions.items() if not holds]
    return (
        Bound(series, theorem, None, f"It assumes {' and '.join(broken)}.")
        if broken
        else Bound(series, theorem, value, note)
    )


def _floor(series: Series) -> Bound:
    value = float(series.floor.mean()) * log_horizon(series.rounds[-1])
    source = "Lai and Robbins, 1985" if series.collisions is None else "Anantharam, Varaiya and Walrand, 1987"
    note = f"A lower bound as T grows, even for one rule that sees every player's rewards ({source})."
    known = {"shared means, with Bernoulli rewards or normal noise of one scale": not math.isnan(value)}
    return _bound(series, "asymptotic floor", value, note, known)


def _means(series: Series, point: Point) -> Iterator[Floats]:
    return (point.game.draw_means(point.seed, trial) for trial in series.trials.tolist())


def _latent(series: Series, point: Point, team: dict[str, Any], params: list[dict[str, Any]]) -> Bound:
    game, signals = point.game, team["algorithms"][0].endswith("b")
    bounded = isinstance(game.law, Bernoulli)
    assumptions = {
        "a common reward": signals or PROBLEMS[series.problem].common_reward,
        "the exact means": team["knows"] == "means",
        "the plain mean with gamma = 2": all(
            str(own.get("estimator", "mean")).lower() == "mean" and own.get("gamma", 2) == 2 for own in params
        ),
        "sigma = 1": team["sigma"] == 1,
        "1-sub-Gaussian noise": bounded or (isinstance(game.law, Normal) and game.scale.max() <= 1),
        "gaps of at most 1": all(np.ptp(means, axis=1).max() <= 1 for means in _means(series, point)),
    }
    sabotages = float(np.nan_to_num(series.disagreements[:, -1]).mean()) if signals else 0
    value = latent_bound(game.rounds, game.states, game.clusters, sabotages)
    note = "As the paper states it, with √(BC) where its proof derives BC."
    return _bound(series, f"latent Theorem {2 if signals else 1}", value, note, assumptions)


def _heavy_tailed(series: Series, point: Point, team: dict[str, Any], params: dict[str, Any]) -> Bound:
    game, epsilon, mean_bound = point.game, team["epsilon"], params["mean_bound"]
    valid_c = 4 ** min(500, (1 + epsilon) / epsilon)
    c = params.get("c", valid_c)
    assumptions = {
        "a game without states": game.states == 1,
        "gamma = 2": params.get("gamma", 2) == 2,
        f"c ≥ {valid_c:g}": c >= valid_c,
        "that mean_bound bounds every mean": all(abs(means).max() <= mean_bound for means in _means(series, point)),
        "the game's own epsilon and v": epsilon == game.tails.epsilon and team["v"] >= game.tails.v,
    }
    raw_moment = (team["v"] ** (1 / (1 + epsilon)) + mean_bound) ** (1 + epsilon)
    values = [
        heavy_tailed_bound(game.rounds, game.players, means.max() - means[0], epsilon, raw_moment, c)
        for means in _means(series, point)
    ]
    note = "Averaged over the trials' gaps, with the bound on the raw moment for v."
    return _bound(series, "heavy-tailed Theorem 2", float(np.mean(values)), note, assumptions)
