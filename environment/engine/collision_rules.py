"""The game interface for collisions. A player's signal is 1 if another picked its arm. Each trial has one cell."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from unspoken.environment.engine.tables import ADDITIVE, NO_SIGNAL, View, Visit, World
from unspoken.environment.world.collision_game import ROUNDING, CollisionGame
from unspoken.protocol.arrays import Floats, Ints


class Arrays(NamedTuple):
    means: Floats  # (trials, 1 or players, arms)
    scale: Floats  # (trials, arms)
    best: Floats  # (trials,)
    earning: Floats  # (trials, players): the mean rewards of the last action
    colliding: Ints  # (trials,): how many players it had in collisions
    earned: Floats  # these two are the sums of those
    collisions: Ints


def build(game: CollisionGame, seed: str, trials: Sequence[int]) -> Arrays:
    means = np.array([game.draw_means(seed, trial) for trial in trials], np.float64)
    (earning, earned), (colliding, collisions) = (
        np.zeros((2, len(trials), game.players)),
        np.zeros((2, len(trials)), np.int64),
    )
    scale = np.array([game.scale[game.draw_order(seed, trial)] for trial in trials], np.float64)
    best = np.array([*map(game.best_value, means)])
    return Arrays(means, scale, best, earning, colliding, earned, collisions)


def scores(game: Arrays) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that are kept as curves, and those that are kept at the end."""
    return {"collisions": game.collisions}, {"player_rewards": game.earned}


def words(game: Arrays) -> int:
    return int(game.earned.shape[1])


def view_of(game: Arrays, world: World, visit: Visit, player: Any, order: Any) -> View:
    arm, mean, alone = _pick(game, world, visit, player)
    return View(arm, mean, alone, NO_SIGNAL if alone else 1, not alone)


def draw(game: Arrays, world: World, visit: Visit, kind: int, stream: Any, arm: Any, mean: float) -> Any:
    lanes = world.noise.shape[2] // world.actions.shape[1]
    noise = world.noise[stream, visit.trial, int(visit.column) * lanes + int(arm) % lanes]
    return mean + game.scale[visit.trial, arm] * noise if kind == ADDITIVE else 1.0 if noise < mean else 0.0


def gap(game: Arrays, world: World, visit: Visit) -> Any:
    value, game.colliding[visit.trial] = 0.0, 0
    for player in range(words(game)):
        _, mean, alone = _pick(game, world, visit, player)
        game.earning[visit.trial, player] = mean * alone
        game.colliding[visit.trial] += not alone
        value += mean * alone
    best = game.best[visit.trial]
    return best - value if best - value > ROUNDING * best else 0.0


def count(game: Arrays, visit: Visit) -> None:
    game.collisions[visit.trial] += game.colliding[visit.trial]
    for player in range(words(game)):
        game.earned[visit.trial, player] += game.earning[visit.trial, player]


def _pick(game: Arrays, world: World, visit: Visit, player: Any) -> tuple[Any, float, bool]:
    """The player's arm, its mean there, and whether it is alone."""
    arm, pickers = world.actions[visit.trial, visit.column, player], 0
    for other in range(words(game)):
        pickers += int(world.actions[visit.trial, visit.column, other] == arm)
    return np.uint64(arm), game.means[visit.trial, player if game.means.shape[1] > 1 else 0, arm], pickers == 1
