"""The grouped interface: one object for each player and group of trials, which answers with standing orders."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.orders import Orders, max_steps


class Observations:
    """The visits that this player's orders reported, oldest first. Arrays are (visits,) and read-only.

    `keys` index a flat table of shape (cells, joint arms), at the joint arm that was intended. `differences` is
    (count, 2): the place of each visit on which another joint arm was seen to be played, and that joint arm. It is
    None where the problem does not show joint actions.
    """

    def __init__(self, keys: Ints, rewards: Floats, differences: Ints | None, joint_arms: int) -> None:
        self.keys, self.rewards, self.differences = keys, rewards, differences
        self._joint_arms = joint_arms

    @property
    def cells(self) -> Ints:
        return self.keys // self._joint_arms

    @property
    def intended(self) -> Ints:
        return self.keys - self.cells * self._joint_arms

    @property
    def played(self) -> Ints | None:
        """The joint arms really played, or None where the problem does not show them."""
        if self.differences is None:
            return None
        played = self.intended
        played[self.differences[:, 0]] = self.differences[:, 1]
        return played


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
        trials = np.arange(len(self.briefings)) if trials is None else np.array(trials, ndmin=1)
        values = np.full(trials.shape, values, float)
        entries = zip(trials.tolist(), [name] * len(trials), values.tolist(), strict=True)
        self.__dict__.setdefault("_recorded", []).extend(entries)

    def trials_of(self, cells: Ints) -> Ints:
        return cells // self.briefing.states

    def keys_of(self, cells: Ints, joint_arms: Ints) -> Ints:
        """Indices into a flat table of shape (cells, joint arms)."""
        return cells * self.joint_arms.count + joint_arms
