"""A script's estimators. Each is one state's share of a table that takes in a whole group's rewards at once."""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from unspoken.agents.errors import PullError
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing

_KEYS_AT_ONCE = 2**16


class Table(ABC):
    """A key is cell × joint arms + a joint arm. `bytes_per_key` is about the memory that one takes."""

    bytes_per_key = 0

    def __init__(self, joint_arms: int) -> None:
        self.joint_arms = joint_arms
        self.expected: dict[Tally, None] = {}
        """Those that have been fed all that they will be before they are next read."""

    @abstractmethod
    def feed(self, keys: Ints, rewards: Floats) -> None:
        """Take in rewards, oldest first."""

    def with_others(self, tally: "Tally") -> list[Any]:
        """The tally, and some that are about to be read too."""
        self.expected.pop(tally, None)
        others = []
        for _ in range(min(len(self.expected), _KEYS_AT_ONCE // self.joint_arms)):
            others.append(self.expected.popitem()[0])
        return [tally, *others]


class Tables:
    """The tables of one group. `running` is the cell whose generator is running, if any."""

    def __init__(self, briefings: Sequence[Briefing]) -> None:
        self.running: int | None = None
        self.live: weakref.WeakValueDictionary[Hashable, Table] = weakref.WeakValueDictionary()
        self._briefings, self._made = briefings, [0] * (len(briefings) * briefings[0].states)

    def share(self, cell: int, kind: Hashable, make: Callable[[Sequence[Briefing]], Table]) -> Table:
        """The n-th tallies that the cells make share a table, if they are of one kind."""
        name = kind, self._made[cell]
        self._made[cell] += 1
        return self.live.get(name) or self.live.setdefault(name, make(self._briefings))


class Tally:
    """What a pull can feed. `figures` are those worked out since it was last fed, if any."""

    table: Any

    def __init__(
        self, script: object, kind: Hashable, make: Callable[[Sequence[Briefing]], Table], arms: int | None = None
    ) -> None:
        """`make` builds a table for tallies of this `kind` from the group's briefings."""
        tables: Tables | None = getattr(script, "_tables", None)
        if tables is None or tables.running is None:
            raise PullError(f"{type(self).__name__} belongs to one state, so make it within `play`, from `self`")
        self.cell: int = tables.running
        self.table = tables.share(self.cell, kind, make)
        self.first_key: int = self.cell * self.table.joint_arms
        self.arms: int = self.table.joint_arms if arms is None else arms
        if not 1 <= self.arms <= self.table.joint_arms:
            raise PullError(f"an estimator can have 1 to {self.table.joint_arms} arms, and not {arms}")
        self.busy = False
        self.figures: Any = None

    def begin(self, joint_arms: Sequence[int] | None) -> None:
        """A pull is about to feed it, on these joint arms unless it has own arms or labels."""
        self.busy = True

    def expect(self) -> None:
        """Its order has lapsed, so it is about to be read."""
        self.figures = self.table.expected[self] = None

    def put_away(self) -> None:
        """Its figures are about to go stale."""
        self.figures = None
        self.table.expected.pop(self, None)

    def own(self, values: Any) -> Any:
        """Its part of an array over the table's keys."""
        self.check_idle()
        return values[self.first_key : self.first_key + self.arms].copy()

    def check_idle(self) -> None:
        if self.busy:
            raise PullError(
                f"another state's pull is still feeding this {type(self).__name__}. Have that state's own generator "
                "copy what the others need into `self`"
            )
