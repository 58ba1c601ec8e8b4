"""Where a game's means come from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from unspoken.environment.world.seeds import generator
from unspoken.protocol.arrays import Floats


class BestAndGap(NamedTuple):
    """One best arm, placed at random, with all the others a gap below it."""

    best: float
    gap: float


@dataclass(frozen=True, eq=False)
class Drawn:
    """Means from a user's function. `known` is (trials, rows, arms): what it has given for this seed's first trials."""

    function: Callable[[np.random.Generator], Floats]
    seed: str
    known: Floats

    def of_trial(self, seed: str, trial: int) -> Floats:
        if seed == self.seed and trial < len(self.known):
            return self.known[trial]  # type: ignore[no-any-return]
        return self.function(generator(seed, "means", trial)).reshape(self.known.shape[1:])


Means = Literal["uniform"] | BestAndGap | Drawn | Floats


def draw_means(means: Means, shape: tuple[int, int], seed: str, trial: int) -> Floats:
    """Each row has its own stream, so games of other sizes share what they can."""
    if isinstance(means, np.ndarray):
        return means
    if isinstance(means, Drawn):
        return means.of_trial(seed, trial)
    rows = np.empty(shape)
    for number, row in enumerate(rows):
        rng = generator(seed, "means", trial, number)
        if isinstance(means, BestAndGap):
            row[:] = means.best - means.gap
            row[rng.integers(len(row))] = means.best
        else:
            row[:] = rng.random(len(row))
    return rows


def extremes(means: Means) -> Floats:
    """(rows, some arms): means that span those of any trial."""
    if isinstance(means, np.ndarray):
        return means
    if isinstance(means, Drawn):
        return np.array([[means.known.min(), means.known.max()]])
    return np.array([[means.best - means.gap, means.best] if isinstance(means, BestAndGap) else [0.0, 1.0]])
