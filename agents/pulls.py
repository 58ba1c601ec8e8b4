"""What a script yields, what can end it early, and what the script is told."""

import operator
from array import array
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.orders import FOREVER

if TYPE_CHECKING:
    from unspoken.agents.estimators.tally import Tally

Arms = int | np.integer[Any] | Iterable[int] | Ints
Corridor = tuple[float, ...]


class PullError(ValueError):
    """A script asked for something that cannot be played."""


class Event:
    """Something about a tally, looked at after each visit of a pull that feeds it."""

    tally: "Tally"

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


class SomeoneDeviates:
    def __repr__(self) -> str:
        return "someone_deviates"


someone_deviates = SomeoneDeviates()
"""An event: another joint arm is played than the one named. That visit's reward is not fed to an estimator."""

Until = Event | RoundBegins | SomeoneDeviates


class Pull:
    """See `pull`. `period` is the visits of one pass, and `visits` those of the whole pull."""

    __slots__ = (
        "alert",
        "arms",
        "deadline",
        "events",
        "into",
        "labels",
        "own",
        "period",
        "quiet",
        "repeats",
        "rewards",
        "visits",
    )

    def __init__(
        self,
        arms: Arms,
        times: int | None = None,
        *,
        repeats: Arms | None = None,
        until: Until | Sequence[Until] | None = None,
        into: "Tally | None" = None,
        labels: Arms | None = None,
        rewards: bool = True,
        quiet: bool = False,
    ) -> None:
        """Play a joint arm, or a list of them in turn, `times` times over: once, or with `until` as long as it takes.

        repeats: the visits in a row for each joint arm of the list.
        until: an event, or a list of events. The first to happen ends the pull.
        into: an estimator that takes the rewards, which are then not kept.
        labels: for each joint arm of the list, the estimator's arm that its rewards count for, or -1 for none.
        rewards: unset it to keep only the joint arms played.
        quiet: be told nothing, which is fastest.
        """
        self.arms = array("q", (arms,)) if type(arms) is int else _integers("arms", arms)
        self.into, self.rewards, self.quiet, self.own = into, rewards, quiet, False
        self.period, self.alert, self.deadline = len(self.arms), False, FOREVER
        self.repeats: array[int] | None = None
        self.labels = None if labels is None else self._matching("labels", labels)
        self.events: tuple[Event, ...] = ()
        if not self.period:
            raise PullError("a pull needs at least one arm, and this list is empty")
        if repeats is not None:
            self._repeat(repeats)
        if until is not None:
            self._watch(until if isinstance(until, (list, tuple)) else (until,))
        if times is None:
            self.visits = self.period if until is None else FOREVER
        else:
            self.visits = self.period * (times if type(times) is int and times >= 0 else _whole("times", times))
        if (into is not None and quiet) or (labels is not None and (into is None or repeats is not None)):
            raise PullError("a quiet pull cannot feed an estimator, and `labels` needs `into` and no `repeats`")

    def _matching(self, name: str, values: Arms) -> "array[int]":
        numbers = _integers(name, values)
        if isinstance(values, (int, np.integer)):
            return numbers * len(self.arms)
        if len(numbers) != len(self.arms):
            raise PullError(f"the pull's lists are of unequal length: {len(self.arms)} arms, and {len(numbers)} {name}")
        return numbers

    def _repeat(self, repeats: Arms) -> None:
        self.repeats = counts = self._matching("repeats", repeats)
        self.period, fewest = sum(counts), min(counts)
        if fewest < 0:
            raise PullError(f"`repeats` cannot be negative, as {fewest} is")
        if not fewest and self.period:
            self.arms = array("q", [arm for arm, count in zip(self.arms, counts, strict=True) if count])
            self.repeats = array("q", filter(None, counts))

    def _watch(self, events: Sequence[Until]) -> None:
        for event in events:
            if type(event) is RoundBegins:
                self.deadline = min(self.deadline, event)
            elif event is someone_deviates:
                self.alert = True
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


class Seen:
    """What a pull showed.

    visits: how many it lasted.
    round: the round that began as it ended.
    rewards, played: (times, joint arms), where an arm that repeats has a column for each visit. After an event, the
        last row is filled up with NaN and -1. Each is None where it was not kept, or the problem hides it.
    deviation: the visit that ended it, if that was by `someone_deviates`.
    """

    __slots__ = ("deviation", "played", "rewards", "round", "visits")

    def __init__(self, visits: int, round: int, deviation: Deviation | None) -> None:
        self.visits, self.round, self.deviation = visits, round, deviation
        self.rewards: Floats = None  # type: ignore[assignment]
        self.played: Ints = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"Seen({', '.join(f'{name}={getattr(self, name)!r}' for name in self.__slots__)})"


def _whole(name: str, value: Any) -> int:
    try:
        number = int(value) if isinstance(value, (float, np.floating)) and value % 1 == 0 else operator.index(value)
        if number >= 0:
            return number
    except TypeError:
        pass
    raise PullError(f"`{name}` must be a whole number that is not negative, not {value!r}")


def _integers(name: str, values: Any) -> "array[int]":
    if isinstance(values, (np.ndarray, np.generic)):
        if values.dtype.kind in "iu" and values.ndim <= 1:
            return array("q", values.astype(np.int64, copy=False).tobytes())
    elif isinstance(values, tuple) and name == "arms":
        raise PullError(
            f"the tuple {values!r} could be one joint arm or several. For one, write "
            "self.joint_arms.join(...) to get its number; for several, use a list"
        )
    elif not isinstance(values, (set, frozenset, dict, str, bytes)):
        try:
            return array("q", (values,) if isinstance(values, int) else values)
        except (TypeError, OverflowError):
            pass
    raise PullError(f"a pull's {name} must be an integer or a flat list of integers, not {values!r:.200}")
