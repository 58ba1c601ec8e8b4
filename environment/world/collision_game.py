"""Games in which the players share one set of arms, and those who pick the same arm get nothing."""

from dataclasses import dataclass

import numpy as np

from unspoken.environment.world.game import Game
from unspoken.environment.world.means import draw_means
from unspoken.environment.world.noise import Bernoulli, Normal
from unspoken.environment.world.seeds import generator
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.matching import best_matching
from unspoken.protocol.problems import COLLISION_PROBLEMS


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

    def best_value(self, means: Floats) -> float:
        """The team's mean reward under the best assignment."""
        if self.per_player:
            return float(means[np.arange(self.players), best_matching(means)].sum())
        return float(np.sort(means[0])[-self.players :].sum())

    def regret_floor(self, means: Floats) -> float:
        """The least factor of ln T in the regret of any consistent rule, even a central one. NaN where none is known.

        It is Σ (μ_(M) − μ_k) / kl(μ_k, μ_(M)) over the arms below the M-th best (Anantharam et al., 1987).
        """
        last = np.sort(means[0])[-self.players]
        worse = means[0][means[0] < last]
        if self.per_player or not isinstance(self.law, Bernoulli | Normal) or np.ptp(self.scale):
            return np.nan
        if isinstance(self.law, Normal):
            return float((2 * self.scale[0] ** 2 / (last - worse)).sum())
        with np.errstate(divide="ignore"):
            ones = worse * np.log(np.where(worse, worse, last) / last)
            return float(((last - worse) / (ones + (1 - worse) * np.log((1 - worse) / (1 - last)))).sum())
