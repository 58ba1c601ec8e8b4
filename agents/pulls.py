"""What a script yields, what can end it early, and what the script is told."""

import enum
import functools
import itertools
import operator
from array import array
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from unspoken.agents.errors import PullError
from unspoken.agents.tally import Tally
from unspoken.protocol.arrays import Bools, Floats, Ints
from unspoken.protocol.orders import FOREVER

Arms = int | np.integer[Any] | Iterable[int] | Ints
Corridor = tuple[float, ...]


class Event:
    """Something about a tally, looked at after each visit of a pull that feeds it."""

    tally: Tally

    def happened(self, turn: int) -> bool:
        """`turn` is the place in the pull's list of the joint arm that comes next."""
        raise NotImplementedError

    def hold(self, joint_arms: Sequence[int], turn: int) -> tuple[int, list[Corridor] | None]:
        """For how many visits it cannot happen before the last, while rewards keep to a corridor for each step.

        `joint_arms` is the cycle from the next visit on. Steps past the end of the corridors have none.
        """
        raise NotImplementedError


class RoundBegins(int):
    """A round's number, as an event."""


def round_begins(round: int) -> RoundBegins:
    """An event: the game reaches this round, whichever state it shows."""
    return RoundBegins(min(_whole("round", round), FOREVER))


class Alert(enum.Enum):
    DEVIATION = "someone_deviates"
    COLLISION = "collides"


someone_deviates = Alert.DEVIATION
"""An event: another joint arm is played than the one named. That visit's reward is not fed to an estimator."""
collides = Alert.COLLISION
"""An event: the player sees that another picked its arm. That visit's reward is not fed to an estimator."""

Until = Event | RoundBegins | Alert


class Pull:
    """Play a joint arm, or a list of them in turn, `times` times over: once, or with `until` as long as it takes.

    repeats: the visits in a row for each joint arm of the list.
    until: an event, or a list of events. The first to happen ends the pull.
    into: an estimator that takes the rewards, which are then not kept.
    labels: for each joint arm of the list, the estimator's arm that its rewards count for, or -1 for none.
    rewards: unset it to keep only the joint arms played, or the collisions.
    quiet: be told nothing, which is fastest.
    roughly: it may end up to about half its length early, in a round that many states share, which saves exchanges.
    signal: the pull may surprise others on purpose, so its disagreements are counted as signals.
    """

    # A game can make millions of pulls, so each sets only what differs from these.
    period, deadline = 1, FOREVER  # the visits of one pass, and the round that ends it
    own = False
    alert: Alert | None = None
    events: tuple[Event, ...] = ()
    repeats: "array[int] | None" = None
    labels: "array[int] | None" = None

    def __init__(
        self,
        arms: Arms,
        times: int | None = None,
        *,
        repeats: Arms | None = None,
        until: Until | Sequence[Until] | None = None,
        into: Tally | None = None,
        labels: Arms | None = None,
        rewards: bool = True,
        quiet: bool = False,
        signal: bool = False,
        roughly: bool = False,
    ) -> None:
        self.into, self.rewards, self.quiet, self.signal = into, rewards, quiet, signal
        self.roughly = roughly
        self.arms: Sequence[int]
        if type(arms) is int:
            self.arms, self.lowest, self.highest = (arms,), arms, arms
        else:
            self.arms, self.lowest, self.highest = _cycle(arms)
            self.period = len(self.arms)
        if repeats is not None:
            self._repeat(repeats)
        if labels is not None:
            self.labels = self._matching("labels", labels)
            if into is None or repeats is not None:
                raise PullError("`labels` needs `into`, and no `repeats`")
        if type(until) is RoundBegins:
            self.deadline = until
        elif until is not None:
            self._watch(until if isinstance(until, (list, tuple)) else (until,))
        if times is None:
            self.visits = self.period if until is None else FOREVER
        else:
            self.visits = self.period * (times if type(times) is int and times >= 0 else _whole("times", times))

    def __iter__(self) -> NoReturn:
        raise PullError("a pull takes a plain `yield`; `yield from` is for a generator")

    def _matching(self, name: str, values: Arms) -> "array[int]":
        numbers = _integers(name, values)
        if isinstance(values, (int, np.integer)):
            return numbers * len(self.arms)
        if len(numbers) != len(self.arms):
            raise PullError(f"the pull's lists are of unequal length: {len(self.arms)} arms, and {len(numbers)} {name}")
        return numbers

    def _repeat(self, repeats: Arms) -> None:
        self.repeats = counts = self._matching("repeats", repeats)
        if type(repeats) is int:
            self.period, fewest = repeats * len(counts), repeats
        else:
            self.period, fewest = sum(listed := counts.tolist()), min(listed)
        if fewest < 0:
            raise PullError(f"`repeats` cannot be negative, as {fewest} is")
        if not fewest and self.period:
            self.arms = array("q", itertools.compress(self.arms, counts))
            self.repeats = array("q", filter(None, counts))

    def _watch(self, events: Sequence[Until]) -> None:
        for event in events:
            if type(event) is RoundBegins:
                if event < self.deadline:
                    self.deadline = event
            elif type(event) is Alert:
                self.alert = event
            elif not isinstance(event, Event):
                raise PullError(
                    f"`until` takes events, such as round_begins(100) or intervals.leaves(arm, 0.5), not {event!r}"
                )
            elif event.tally is not self.into:
                raise PullError("a pull can wait only on the estimator that it feeds. Give that as `into`")
            else:
                self.events += (event,)


pull = Pull


def pull_own(arms: Arms, times: int | None = None, **options: Any) -> Pull:
    """As `pull`, but it names this player's own arms, and says nothing of the others'."""
    made = Pull(arms, times, **options)
    made.own = True
    return made


class Deviation(NamedTuple):
    """The joint arm that was really played, and this player's reward for it."""

    joint_arm: int
    reward: float


class Collision(NamedTuple):
    """`draw` is the reward that was lost, where the problem shows it."""

    draw: float | None


class Seen:
    """What a pull showed.

    visits: how many it lasted.
    round: the round that began as it ended.
    rewards, played, collided, draws: (times, joint arms), where an arm that repeats has a column for each visit. After
        an event, the last row is filled up with NaN, -1 or False. Each is None where it was not kept, or is hidden.
    deviation, collision: the visit that ended it, if that was by `someone_deviates` or `collides`.
    """

    rewards: Floats = None  # type: ignore[assignment]
    played: Ints = None  # type: ignore[assignment]
    collided: Bools = None  # type: ignore[assignment]
    draws: Floats = None  # type: ignore[assignment]
    deviation: Deviation | None = None
    collision: Collision | None = None
    visits: int
    round: int

    def __repr__(self) -> str:
        return f"Seen({', '.join(f'{name}={getattr(self, name)!r}' for name in Seen.__annotations__)})"


def _whole(name: str, value: Any) -> int:
    try:
        number = int(value) if isinstance(value, (float, np.floating)) and value % 1 == 0 else operator.index(value)
        if number >= 0:
            return number
    except TypeError:
        pass
    raise PullError(f"`{name}` must be a whole number that is not negative, not {value!r}")


def _cycle(arms: Any) -> tuple["array[int]", int, int]:
    """The arms, the lowest and the highest."""
    if type(arms) is range:
        return _counted(arms)
    numbers = _integers("arms", arms)
    if len(numbers) > 100:
        values = np.frombuffer(numbers, np.int64)
        return numbers, values.item(values.argmin()), values.item(values.argmax())
    if not (listed := numbers.tolist()):
        raise PullError("a pull needs at least one arm, and this list is empty")
    return numbers, min(listed), max(listed)


@functools.lru_cache(64)
def _counted(arms: range) -> tuple["array[int]", int, int]:
    return _cycle(list(arms))


def _integers(name: str, values: Any) -> "array[int]":
    try:
        if type(values) is list:
            return array("q", values)
        if isinstance(values, (np.ndarray, np.generic)):
            if values.dtype.kind in "iu" and values.ndim <= 1:
                return array("q", values.astype(np.int64, copy=False).tobytes())
        elif isinstance(values, tuple) and name == "arms":
            raise PullError(
                f"the tuple {values!r} could be one joint arm or several. For one, write "
                "self.joint_arms.join(...) to get its number; for several, use a list"
            )
        elif not isinstance(values, (set, frozenset, dict, str, bytes)):
            return array("q", (values,) if isinstance(values, int) else values)
    except (TypeError, OverflowError):
        pass
    raise PullError(f"a pull's {name} must be an integer or a flat list of integers, not {values!r:.200}")
