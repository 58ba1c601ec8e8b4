"""From what an experiment says of its means to a game's."""

import math
from typing import Any

import numpy as np

from unspoken.environment.world.means import BestAndGap, Drawn, Means
from unspoken.environment.world.seeds import generator
from unspoken.launch.errors import SettingError
from unspoken.launch.experiments import limits
from unspoken.launch.experiments.inputs import Inputs, under_key
from unspoken.launch.experiments.schema import ANY_MEANS, Experiment
from unspoken.launch.usercode.means import UserMeans
from unspoken.protocol.arrays import Floats

KEY = "rewards.means"


def listed_rows(means: Any, arms: tuple[int, ...]) -> int | None:
    """How many tables a list of means holds, each flat or shaped like `arms`. None unless it is a list."""
    if not isinstance(means, list):
        return None
    return 1 if _shape(means) in (arms, (len(means),)) else len(means)


def build_means(
    experiment: Experiment, rows: int | None, arms: tuple[int, ...], wanted: str, inputs: Inputs, known: Floats | None
) -> Means:
    """`rows` counts the tables of shape `arms`, and is None where there is just one. `wanted` describes a right list.

    `known` is what a function gave for the first trials of a stored run.
    """
    means, size = experiment.rewards.means, math.prod(arms)
    shape, rows = arms if rows is None else (rows, *arms), rows or 1
    if means is None:
        raise SettingError(KEY, f"is missing. Write {ANY_MEANS}")
    if isinstance(means, dict):
        return BestAndGap(**means)
    if isinstance(means, list):
        if (found := _shape(means)) not in [(rows, size), (rows, *arms), *[(size,), arms] * (rows == 1)]:
            seen = f"the shape {list(found)}" if found else "lists of unequal lengths"
            raise SettingError(KEY, f"must be {wanted}; found {seen}")
        return np.array(means).reshape(rows, size)
    return "uniform" if means == "uniform" else _drawn(experiment, shape, rows, inputs, known)


def _shape(means: list[Any]) -> tuple[int, ...] | None:
    try:
        return np.shape(means)
    except ValueError:
        return None


def _drawn(experiment: Experiment, shape: tuple[int, ...], rows: int, inputs: Inputs, known: Floats | None) -> Drawn:
    seed, trials, size = str(experiment.seed), experiment.trials, math.prod(shape)
    inputs.drawn_means += trials * size
    if inputs.drawn_means > limits.DRAWN_MEANS:
        problem = f"a function may draw at most {limits.DRAWN_MEANS:,} means, over all trials and sweep points"
        raise SettingError(KEY, problem)
    function = UserMeans(inputs.hidden_code(KEY, experiment.rewards.means), shape)
    known = np.zeros((0, rows, size // rows)) if known is None else known
    if len(known) < trials:
        with under_key(KEY), function.loaded() as draw:
            first, *fresh, again = (
                draw(generator(seed, "means", trial)) for trial in (0, *range(len(known), trials), 0)
            )
        if not abs(np.array(fresh)).max() <= limits.MAGNITUDE:
            raise SettingError(KEY, f"{function.code.name} returned NaN, or a mean beyond ±{limits.MAGNITUDE:g}")
        if not np.array_equal(first, again):
            problem = (
                "gave other means when called again with the same `rng`. It must take all its randomness from that"
            )
            raise SettingError(KEY, f"{function.code.name} {problem}")
        if len(known) and not np.array_equal(first.ravel(), known[0].ravel()):
            raise SettingError(KEY, f"{function.code.name} no longer gives the means that it gave for trial 0")
        known = np.concatenate([known, np.reshape(fresh, (-1, *known.shape[1:]))])
    return Drawn(function, seed, known)
