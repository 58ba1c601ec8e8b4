"""The game interface for a table of joint arms. A player's signal is the joint arm played."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from unspoken.environment.engine.tables import ADDITIVE, BERNOULLI, NO_SIGNAL, View, Visit, World
from unspoken.environment.world.noise import Resampled
from unspoken.environment.world.table_game import TableGame
from unspoken.protocol.arrays import Floats, Ints

_NO_DATA = Resampled(np.zeros(0), *np.zeros((2, 0, 0), np.int64))


class Arrays(NamedTuple):
    clusters: Ints  # (cells,)
    means: Floats  # (trials, clusters, joint arms)
    best: Floats  # (trials, clusters)
    scale: Floats  # (joint arms,)
    samples: Floats
    sample_spans: Ints  # (clusters, joint arms, start and count)


def build(game: TableGame, seed: str, trials: Sequence[int]) -> Arrays:
    means = np.array([game.draw_means(seed, trial) for trial in trials], np.float64)
    data = game.law if isinstance(game.law, Resampled) else _NO_DATA
    return Arrays(
        clusters=np.array([game.draw_assignment(seed, trial) for trial in trials], np.uint32).ravel(),
        means=means,
        best=means.max(axis=2),
        scale=np.array(game.scale, np.float64),
        samples=np.array(data.values, np.float64),
        sample_spans=np.stack([data.starts, data.counts], axis=-1).astype(np.int64),
    )


def scores(game: Arrays) -> tuple[dict[str, Any], dict[str, Any]]:
    return {}, {}


def words(game: Arrays) -> int:
    return 1


def view_of(game: Arrays, world: World, visit: Visit, player: Any, order: Any) -> View:
    played = np.uint64(world.actions[visit.trial, visit.column, 0])
    different = order["intended"] != played
    surprised = different and order["states_others"] and _stated_otherwise(world.parts, order, played)
    mean = game.means[visit.trial, game.clusters[visit.cell], played]
    return View(played, mean, True, np.int64(played) if different else NO_SIGNAL, surprised)  # type: ignore[arg-type]


def draw(game: Arrays, world: World, visit: Visit, kind: int, stream: Any, arm: Any, mean: float) -> Any:
    noise = world.noise[stream, visit.trial, visit.column]
    if kind == ADDITIVE:
        return mean + game.scale[arm] * noise
    if kind == BERNOULLI:
        return 1.0 if noise < mean else 0.0
    cluster = game.clusters[visit.cell]
    return game.samples[game.sample_spans[cluster, arm, 0] + int(noise * game.sample_spans[cluster, arm, 1])]


def gap(game: Arrays, world: World, visit: Visit) -> Any:
    cluster = game.clusters[visit.cell]
    return (
        game.best[visit.trial, cluster] - game.means[visit.trial, cluster, world.actions[visit.trial, visit.column, 0]]
    )


def count(game: Arrays, visit: Visit) -> None:
    """Regret says it all."""


def _stated_otherwise(parts: Ints, order: Any, joint_arm: Any) -> bool:
    """Whether a coordinate that the order states was not the one played."""
    for player in range(np.uint64(len(parts))):
        if not order["unknown"] >> player & 1 and parts[player, order["intended"]] != parts[player, joint_arm]:
            return True
    return False
