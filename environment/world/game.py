"""The description of a game, and the hidden world that a seed draws from it for each trial."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from unspoken.environment.world.nature import Nature, Uniform
from unspoken.environment.world.noise import Law, Resampled, Tails
from unspoken.environment.world.seeds import generator
from unspoken.protocol.arrays import Floats, Ints


class BestAndGap(NamedTuple):
    """One best joint arm, placed at random, with all the others a gap below it."""

    best: float
    gap: float


Means = Literal["uniform"] | BestAndGap | Floats
Assignment = Literal["blocks", "random"] | Ints


@dataclass(frozen=True, eq=False)
class Game:
    """Given `means` are (clusters, joint arms), `scale` is (joint arms,) and a given `assignment` is (states,).

    Under a `Resampled` law, `means` must be that law's.
    `noise_floor` is the size of noise that players are told of if the real noise would be lost in rounding.
    """

    rounds: int
    arms: tuple[int, ...]
    means: Means
    law: Law
    scale: Floats
    tails: Tails
    latent: bool = False
    states: int = 1
    clusters: int = 1
    assignment: Assignment = "blocks"
    nature: Nature = field(default_factory=Uniform)
    noise_floor: float = 0.0

    @property
    def players(self) -> int:
        return len(self.arms)

    @property
    def joint_arms(self) -> int:
        return math.prod(self.arms)

    @property
    def is_data(self) -> bool:
        return isinstance(self.law, Resampled)

    def draw_means(self, seed: str, trial: int) -> Floats:
        """(clusters, joint arms). Each cluster has its own stream, so games of other sizes share what they can."""
        if isinstance(self.means, np.ndarray):
            return self.means
        means = np.empty((self.clusters, self.joint_arms))
        for cluster, row in enumerate(means):
            rng = generator(seed, "means", trial, cluster)
            if isinstance(self.means, BestAndGap):
                row[:] = self.means.best - self.means.gap
                row[rng.integers(len(row))] = self.means.best
            else:
                row[:] = rng.random(len(row))
        return means

    def draw_assignment(self, seed: str, trial: int) -> Ints:
        """Each state's cluster."""
        if isinstance(self.assignment, np.ndarray):
            return self.assignment
        rng = generator(seed, "assignment", trial)
        if self.assignment == "random":
            return rng.integers(self.clusters, size=self.states)
        blocks = np.minimum(np.arange(self.states) // max(1, self.states // self.clusters), self.clusters - 1)
        # Unshuffled, the rule would tell players each state's cluster.
        return rng.permutation(blocks)
