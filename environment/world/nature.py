"""Nature chooses each round's state."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from unspoken.protocol.arrays import Floats, Ints


class Oblivious(ABC):
    """A nature that ignores the players, so its states can be drawn ahead."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, states: int, first: int, count: int) -> Ints:
        """The states of `count` rounds from round `first`. A shorter call must give a prefix of a longer one."""


@dataclass(frozen=True)
class Uniform(Oblivious):
    def draw(self, rng: np.random.Generator, states: int, first: int, count: int) -> Ints:
        return rng.integers(states, size=count, dtype=np.int32)


@dataclass(frozen=True)
class Weighted(Oblivious):
    weights: tuple[float, ...]

    def draw(self, rng: np.random.Generator, states: int, first: int, count: int) -> Ints:
        return rng.choice(states, size=count, p=np.divide(self.weights, sum(self.weights)))


@dataclass(frozen=True)
class Cyclic(Oblivious):
    def draw(self, rng: np.random.Generator, states: int, first: int, count: int) -> Ints:
        return np.arange(first, first + count) % states


@dataclass(frozen=True, eq=False)
class Given(Oblivious):
    """A given sequence of states, repeated until the horizon."""

    sequence: Ints

    def draw(self, rng: np.random.Generator, states: int, first: int, count: int) -> Ints:
        return self.sequence[np.arange(first, first + count) % len(self.sequence)]


@dataclass(frozen=True)
class Decoy(Oblivious):
    """Shows the last state exactly in the rounds that could start a new phase of mDSEE, and the others uniformly."""

    def draw(self, rng: np.random.Generator, states: int, first: int, count: int) -> Ints:
        t = np.arange(first + 1, first + count + 1)
        return np.where(t & (t + 1), Uniform().draw(rng, max(1, states - 1), first, count), states - 1)


@dataclass(frozen=True)
class Chaser:
    """Repeats the state after a suboptimal joint action, and otherwise moves to the next. The rules play it."""


class Adversary(Protocol):
    """A user's adaptive nature, made for each trial as `Class(means, rng)`. `means` is (states, joint arms)."""

    def choose(self, round: int, last_state: int | None, last_joint_arm: int | None) -> int:
        """The state of this round. The last state and joint arm are None in round 0."""


@dataclass
class Custom:
    """`make` builds one trial's adversary. `choosing` is the round whose states are being chosen now, if any."""

    make: Callable[[Floats, np.random.Generator], Adversary]
    choosing: int | None = field(default=None, compare=False)


class StuckError(BaseException):
    """Raised within a nature that takes too long. Its own `except Exception` must not swallow this."""


class NatureError(Exception):
    """A user's nature failed, or chose a state that the game does not have."""


Nature = Oblivious | Chaser | Custom

NatureName = Literal["uniform", "cyclic", "decoy", "chaser"]
NATURES: dict[NatureName, Nature] = {"uniform": Uniform(), "cyclic": Cyclic(), "decoy": Decoy(), "chaser": Chaser()}
