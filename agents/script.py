"""An algorithm as a listing: a generator for each state, which yields what to pull and is told what it saw."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from typing import Any, ClassVar, SupportsFloat

from unspoken.agents.pulls import Pull, Seen
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.joint_arms import JointArms

Play = Generator[Pull, Seen, Any]


class Script(ABC):
    """There is one instance for each player and trial. `__init__(briefing, **params)` is optional."""

    problem: ClassVar[str] = "C"
    """The information model for teams that name none. The default reveals the least."""
    groupable: ClassVar[bool] = True
    """Unset this if it uses global state. Each trial then gets a process of its own."""
    in_step: ClassVar[bool] = False
    """Set this if on a common reward all players yield the same pulls. That is checked, and makes play much faster."""
    settles: ClassVar[bool] = False
    """Set this if most rounds pass under quiet pulls. It then gets larger groups of trials."""
    assumes_normal_noise: ClassVar[bool] = False
    """With this set it is refused under other noise, unless its team states `sigma`."""

    # These are there before any constructor runs.
    briefing: Briefing
    joint_arms: JointArms
    _record: Callable[[str, float], None]

    def __init__(self, briefing: Briefing) -> None:
        self.briefing = briefing

    @abstractmethod
    def play(self, state: int) -> Play:
        """Yield this state's pulls, one after another. Return a joint arm, or a pull, to play it for good.

        A trial's generators may share `self`. They resume in the order in which their pulls ended.
        """

    def record(self, name: str, value: SupportsFloat) -> None:
        """Log a number for `metrics.csv`, as of the round in which the last pull ended."""
        self._record(name, float(value))
