"""A script's estimators. Each is one state's share of a table that takes in a whole group's rewards at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

from unspoken.agents.pulls import Pull, PullError
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing

if TYPE_CHECKING:
    from unspoken.agents.script import Script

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


class Tally:
    """What a pull can feed. `figures` are those worked out since it was last fed, if any."""

    table: Any

    def __init__(
        self, script: "Script", kind: Hashable, make: Callable[[Sequence[Briefing]], Table], arms: int | None = None
    ) -> None:
        """Tallies of one `kind` share a table, which `make` builds from the group's briefings."""
        adapter = getattr(script, "_adapter", None)
        if adapter is None or adapter.running is None:
            raise PullError(f"{type(self).__name__} belongs to one state, so make it within `play`, from `self`")
        cell = adapter.running
        name, cell.layers = (kind, cell.layers), cell.layers + 1
        self.table = adapter.tables.get(name) or adapter.tables.setdefault(name, make(adapter.briefings))
        self.cell: int = cell.number
        self.first_key: int = cell.number * self.table.joint_arms
        self.arms: int = self.table.joint_arms if arms is None else arms
        if not 1 <= self.arms <= self.table.joint_arms:
            raise PullError(f"an estimator can have 1 to {self.table.joint_arms} arms, and not {arms}")
        self.busy = False
        self.figures: Any = None

    def begin(self, pull: Pull) -> None:
        """A pull is about to feed it."""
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
