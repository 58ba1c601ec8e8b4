"""Games in which the players' arms together pick one mean from a table."""

from collections.abc import Sequence

import numpy as np

from unspoken.environment.world.floor import floor_factor
from unspoken.environment.world.game import Game
from unspoken.environment.world.means import draw_means
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.problems import TABLE_PROBLEMS


class TableGame(Game):
    """Its means have a row for each cluster. Under a `Resampled` law, they must be that law's."""

    problems = TABLE_PROBLEMS
    block = 15_000  # not a power of two, whose rows would collide in the CPU cache
    words = lanes = 1

    @property
    def named_arms(self) -> tuple[int, ...]:
        return self.arms

    def coordinate(self, player: int) -> int:
        return player

    def word(self, player: int) -> int:
        return 0

    def streams(self, problem: str) -> list[int]:
        return [0 if self.problems[problem].common_reward else player for player in range(self.players)]

    @property
    def knowledge(self) -> Sequence[str]:
        if not self.latent:
            return ["nothing"]
        return ["nothing", "count", "means"] if self.is_data else ["means", "count", "nothing"]

    def block_bytes(self, problem: str) -> int:
        return min(self.block, self.rounds) * (8 * len(set(self.streams(problem))) + 6)

    def draw_means(self, seed: str, trial: int) -> Floats:
        return draw_means(self.means, (self.clusters, self.joint_arms), seed, trial)

    def true_means(self, seed: str, trial: int) -> Floats:
        return self.draw_means(seed, trial)[self.draw_assignment(seed, trial)].astype(float)

    def places(self, states: Ints, actions: Ints) -> Ints:
        return states.astype(np.int64)[:, None] * self.joint_arms + actions

    def gaps(self, means: Floats, states: Ints, actions: Ints) -> Floats:
        gaps: Floats = means.max(axis=1)[states] - means[states, actions[:, 0]]
        return gaps

    def best_arms(self, means: Floats, state: int) -> tuple[int, ...]:
        return self.own_arms([int(means[state].argmax())])

    def regret_floor(self, means: Floats, problem: str) -> float:
        """A central rule would see every stream of rewards. Clusters can make regret bounded."""
        if self.latent:
            return np.nan
        return floor_factor(self.law, self.scale, means[0], means.max()) / len(set(self.streams(problem)))
