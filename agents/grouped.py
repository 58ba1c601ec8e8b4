"""The grouped interface: one object for each player and group of trials, which answers with standing orders."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from unspoken.protocol.arrays import Bools, Floats, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.messages import Wake
from unspoken.protocol.orders import Orders, max_steps
from unspoken.protocol.problems import Problem

_I32, _F64 = np.dtype("<i4"), np.dtype("<f8")


class Observations:
    """The visits that this player's orders reported, oldest first. Arrays are (visits,) and read-only.

    `keys` index a flat table of shape (cells, joint arms), at the joint arm that was intended. `differences` is
    (count, 2): the place of each visit on which another joint arm was seen to be played, and that joint arm. It is
    None where the problem does not show joint actions.
    """

    def __init__(self, wake: Wake, problem: Problem, joint_arms: int) -> None:
        self.keys: Ints = np.frombuffer(wake.keys, _I32).astype(np.intp)
        self.rewards: Floats = np.frombuffer(wake.rewards, _F64)
        self._wake, self._problem, self._joint_arms = wake, problem, joint_arms

    @property
    def signals(self) -> Ints:
        """(count, 2): the place of each visit that was seen to differ from its order, and how."""
        return np.frombuffer(self._wake.differences, _I32).reshape(-1, 2)

    @property
    def differences(self) -> Ints | None:
        return self.signals if self._problem.shows_actions else None

    @property
    def cells(self) -> Ints:
        return self.keys // self._joint_arms

    @property
    def intended(self) -> Ints:
        return self.keys - self.cells * self._joint_arms

    @property
    def played(self) -> Ints | None:
        """The joint arms really played, or None where the problem does not show them."""
        if (differences := self.differences) is None:
            return None
        played = self.intended
        played[differences[:, 0]] = differences[:, 1]
        return played

    @property
    def collided(self) -> Bools | None:
        """Whether each visit was seen to be a collision, or None where the problem never shows one."""
        if not self._problem.senses:
            return None
        collided = np.zeros(len(self.keys), bool)
        collided[self.signals[:, 0]] = True
        return collided

    @property
    def draws(self) -> Floats | None:
        """What the arms drew, collision or not, or None where the problem does not show that."""
        if not self._problem.shows_draws:
            return None
        draws = self.rewards.copy()
        draws[self.signals[:, 0]] = np.frombuffer(self._wake.draws, _F64)
        return draws


class Request(NamedTuple):
    """A call for orders, at the start of `round`.

    states: (trials,). This round's state in each trial.
    cells: (lapsed,). The cells whose orders have lapsed. Those that this round visits must get a new one.
    visits: (lapsed,). How often each has been visited since the trial began.
    """

    round: int
    states: Ints
    cells: Ints
    visits: Ints


class GroupAgent(ABC):
    """Plays one player's part in several trials at once, with tables over cells: cell = trial × states + state.

    An order may be cut short, so `decide` must be right whenever it is called. Trials must not learn from each other.
    """

    problem: ClassVar[str] = "C"
    groupable: ClassVar[bool] = True
    settles: ClassVar[bool] = False
    """Set this if most rounds pass under silent orders. The agent then gets larger groups."""
    assumes_normal_noise: ClassVar[bool] = False
    """With this set it is refused under other noise, unless its team states `sigma`."""

    def __init__(self, briefings: Sequence[Briefing]) -> None:
        self.briefings = briefings
        self.briefing = briefings[0]
        """Trials differ only in their seeds and cluster means, so the first briefing speaks for the rest."""
        self.joint_arms = JointArms(self.briefing.arms)
        self.cell_count = len(briefings) * self.briefing.states
        self.max_steps = max_steps(self.cell_count)

    @abstractmethod
    def observe(self, seen: Observations) -> None:
        """Learn from reported visits. They always arrive before the next request."""

    @abstractmethod
    def decide(self, request: Request) -> Orders:
        """Return orders that lapse no later than the decision could change."""

    def record(self, name: str, values: ArrayLike, trials: ArrayLike | None = None) -> None:
        """Log a number for each of some trials of the group (by default all), for `metrics.csv`."""
        record_values(
            self, name, values, np.arange(len(self.briefings)) if trials is None else np.array(trials, ndmin=1)
        )

    def trials_of(self, cells: Ints) -> Ints:
        return cells // self.briefing.states

    def keys_of(self, cells: Ints, joint_arms: Ints) -> Ints:
        """Indices into a flat table of shape (cells, joint arms)."""
        return cells * self.joint_arms.count + joint_arms


def record_values(agent: object, name: str, values: ArrayLike, trials: Ints) -> None:
    entries = zip(trials.tolist(), [name] * len(trials), np.full(trials.shape, values, float).tolist(), strict=True)
    vars(agent).setdefault("_recorded", []).extend(entries)
