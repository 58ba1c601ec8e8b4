"""The plain interface: one object for each player and trial, asked for an arm every round."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from unspoken.protocol.briefing import Briefing


class Observation(NamedTuple):
    """What a player saw in one round. Each of the last three is None where the problem does not show it.

    `draw` is what its arm drew in a collision game, which is also its reward unless it `collided`.
    """

    round: int
    state: int
    arm: int
    reward: float
    joint_action: tuple[int, ...] | None
    collided: bool | None = None
    draw: float | None = None


class Agent(ABC):
    """Subclass this, and name it in an experiment as "file.py:Class". A team's `params` arrive as keywords."""

    problem: ClassVar[str] = "C"
    """The information model for teams that name none. The default reveals the least."""

    groupable: ClassVar[bool] = False
    """Set this if the agent uses no global state. Trials then share a process, which is much faster."""

    def __init__(self, briefing: Briefing) -> None:
        self.briefing = briefing

    @abstractmethod
    def act(self, state: int) -> int | Sequence[int | None]:
        """Return this player's arm, or the joint arm that it intends, with None for coordinates it does not know."""

    def observe(self, observation: Observation) -> None:  # noqa: B027 - an agent need not learn
        """Learn from the round just played."""

    def record(self, name: str, value: float) -> None:
        """Log a number for `metrics.csv`."""
        # Subclasses need not call this class's constructor.
        self.__dict__.setdefault("_recorded", []).append((name, float(value)))

    def signal(self) -> None:
        """Call this in `act` if the action may surprise others on purpose. A disagreement then counts as a signal."""
        self.__dict__["_signalling"] = True
