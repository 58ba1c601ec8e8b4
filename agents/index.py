"""An index policy: a formula, from which the library works out how long each choice will stand."""

from abc import ABC, abstractmethod
from typing import ClassVar

from unspoken.protocol.arrays import Floats
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.joint_arms import JointArms


class Index(ABC):
    """In each state it plays every joint arm once, in order, and then the largest index, the lowest on a tie.

    `__init__(briefing, **params)` is optional.
    """

    problem: ClassVar[str] = "A"
    groupable: ClassVar[bool] = True
    in_step: ClassVar[bool] = True
    """Unset this if the index differs between players who have the same rewards."""

    # These are there before any constructor runs.
    briefing: Briefing
    joint_arms: JointArms

    def __init__(self, briefing: Briefing) -> None:
        self.briefing = briefing

    @abstractmethod
    def index(self, means: Floats, counts: Floats, visits: Floats) -> Floats:
        """Element by element: the index of an arm with this mean and count, in a state that has had these visits.

        It must not fall as `means` or `visits` rise, nor rise with `counts`.
        """
