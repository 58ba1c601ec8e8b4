"""What every game has, and what each kind of game must say for itself."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np

from unspoken.environment.world.means import Means
from unspoken.environment.world.nature import Nature, Oblivious, Uniform
from unspoken.environment.world.noise import Law, Resampled, Tails
from unspoken.environment.world.seeds import generator
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.problems import Problem

Assignment = Literal["blocks", "random"] | Ints


@dataclass(frozen=True, eq=False)
class Game(ABC):
    """`arms` has each player's count. `scale` is (joint arms,), and a given `assignment` is (states,).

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

    problems: ClassVar[Mapping[str, Problem]]
    block: ClassVar[int]
    """The rounds that are drawn and recorded at a time."""

    @property
    def players(self) -> int:
        return len(self.arms)

    @property
    def joint_arms(self) -> int:
        """How many a player can name."""
        return math.prod(self.named_arms)

    @property
    def is_data(self) -> bool:
        return isinstance(self.law, Resampled)

    @property
    @abstractmethod
    def named_arms(self) -> tuple[int, ...]:
        """The `arms` of a briefing: the coordinates of what a player names in an order."""

    @abstractmethod
    def coordinate(self, player: int) -> int:
        """The `player` of its briefing: its own place among those."""

    @property
    @abstractmethod
    def words(self) -> int:
        """How many numbers record a round's action. Each is below `joint_arms`."""

    @abstractmethod
    def word(self, player: int) -> int:
        """The one that holds this player's arm."""

    @property
    @abstractmethod
    def lanes(self) -> int:
        """How many draws a stream of noise has for each round."""

    @abstractmethod
    def streams(self, problem: str) -> list[int]:
        """Each player's stream of noise."""

    @property
    @abstractmethod
    def knowledge(self) -> Sequence[str]:
        """What a team's `knows` may be, with the default first."""

    @abstractmethod
    def block_bytes(self, problem: str) -> int:
        """The memory of one trial's block. It sets the size of groups, which players can see."""

    @abstractmethod
    def draw_means(self, seed: str, trial: int) -> Floats:
        """(rows, joint arms)."""

    @abstractmethod
    def true_means(self, seed: str, trial: int) -> Floats:
        """(rows, joint arms), with a row for each state of a table game, or each player of a collision game."""

    @abstractmethod
    def places(self, states: Ints, actions: Ints) -> Ints:
        """For (rounds,) states and (rounds, words) actions: where each word lies in the flattened `true_means`."""

    @abstractmethod
    def gaps(self, means: Floats, states: Ints, actions: Ints) -> Floats:
        """Each of those rounds' regret, under these `true_means`."""

    @abstractmethod
    def best_arms(self, means: Floats, state: int) -> tuple[int, ...]:
        """A best action, as each player's arm."""

    @abstractmethod
    def regret_floor(self, means: Floats, problem: str) -> float:
        """The least factor of ln T in the regret of any consistent rule, even a central one. NaN if none is known."""

    def draw_states(self, seed: str, trial: int, first: int, count: int) -> Ints:
        """Those of the block that begins in round `first`, under an oblivious nature."""
        if self.states == 1:
            return np.zeros(count, int)
        assert isinstance(self.nature, Oblivious)
        return self.nature.draw(generator(seed, "nature", trial, first // self.block), self.states, first, count)

    def own_arms(self, action: Sequence[int]) -> tuple[int, ...]:
        """Each player's arm, from a round's words."""
        return tuple(
            int(np.unravel_index(action[self.word(player)], self.named_arms)[self.coordinate(player)])
            for player in range(self.players)
        )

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
