"""Games in which the players share one set of arms, and those who pick the same arm get nothing."""

from dataclasses import dataclass

import numpy as np

from unspoken.environment.world.floor import floor_factor
from unspoken.environment.world.game import Game
from unspoken.environment.world.means import draw_means
from unspoken.environment.world.seeds import generator
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.matching import best_matching
from unspoken.protocol.problems import COLLISION_PROBLEMS

ROUNDING = 1e-13  # a best assignment's means may be added in another order


@dataclass(frozen=True, eq=False)
class CollisionGame(Game):
    """Its means have one row, and each arm one draw a round; or `per_player` a row and a draw for each player.

    A player names only its own arm, and is briefed as if it were alone.
    """

    per_player: bool = False
    shuffle: bool = True

    problems = COLLISION_PROBLEMS
    block = 1000
    knowledge = ("players", "nothing", "rank")

    @property
    def named_arms(self) -> tuple[int, ...]:
        return self.arms[:1]

    def coordinate(self, player: int) -> int:
        return 0

    @property
    def words(self) -> int:
        return self.players

    def word(self, player: int) -> int:
        return player

    @property
    def lanes(self) -> int:
        return 1 if self.per_player else self.joint_arms

    def streams(self, problem: str) -> list[int]:
        return [player if self.per_player else 0 for player in range(self.players)]

    def block_bytes(self, problem: str) -> int:
        """As if there were a player for each arm, so that it does not tell how many there are."""
        return min(self.block, self.rounds) * (10 * self.joint_arms + 4)

    def draw_order(self, seed: str, trial: int) -> Ints:
        """For each of the trial's arms, its place in the experiment's lists."""
        arms = self.joint_arms
        return generator(seed, "arm order", trial).permutation(arms) if self.shuffle else np.arange(arms)

    def draw_means(self, seed: str, trial: int) -> Floats:
        shape = self.players if self.per_player else 1, self.joint_arms
        return draw_means(self.means, shape, seed, trial)[:, self.draw_order(seed, trial)]

    def true_means(self, seed: str, trial: int) -> Floats:
        return np.broadcast_to(self.draw_means(seed, trial), (self.players, self.joint_arms)).astype(float)

    def places(self, states: Ints, actions: Ints) -> Ints:
        return np.arange(self.players) * self.joint_arms + actions

    def gaps(self, means: Floats, states: Ints, actions: Ints) -> Floats:
        alone = (actions[:, :, None] == actions[:, None, :]).sum(axis=2) == 1
        best = self.best_value(means)
        gaps = best - (means.take(self.places(states, actions)) * alone).sum(axis=1)
        return np.where(gaps > ROUNDING * best, gaps, 0.0)

    def best_arms(self, means: Floats, state: int) -> tuple[int, ...]:
        return tuple((best_matching(means) if self.per_player else np.argsort(-means[0])[: self.players]).tolist())

    def best_value(self, means: Floats) -> float:
        """The team's mean reward under the best assignment."""
        return float(means[np.arange(self.players) % len(means), self.best_arms(means, 0)].sum())

    def regret_floor(self, means: Floats, problem: str) -> float:
        """The bar is the M-th best mean (Anantharam, Varaiya and Walrand, 1987)."""
        return (
            np.nan
            if self.per_player
            else floor_factor(self.law, self.scale, means[0], np.sort(means[0])[-self.players])
        )
