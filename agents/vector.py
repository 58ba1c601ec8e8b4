"""The interface for a rule that decides every round, written in numpy with a row for each trial."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from unspoken.agents.grouped import Observations, record_values
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.joint_arms import JointArms

_DRAWN_AHEAD = 2**11


class TrialRandom:
    """Random numbers with a row for each trial. A row depends only on its own seed and on the calls so far."""

    def __init__(self, seeds: Sequence[int]) -> None:
        self.generators = [np.random.default_rng(seed) for seed in seeds]
        self._ahead = dict.fromkeys(("random", "standard_normal"), np.zeros((len(seeds), 0)))

    def uniform(self, count: int) -> Floats:
        """(trials, count), on [0, 1)."""
        return self._take("random", count)

    def normal(self, count: int) -> Floats:
        return self._take("standard_normal", count)

    def integers(self, high: int) -> Ints:
        """(trials,), from 0 to high − 1."""
        return (self.uniform(1)[:, 0] * high).astype(np.int64)

    def choice(self, allowed: ArrayLike) -> Ints:
        """(trials,): a uniform place among those that are true in each row."""
        allowed = np.asarray(allowed, bool)
        places: Ints = (allowed + self.uniform(allowed.shape[1])).argmax(axis=1)
        return places

    def _take(self, law: str, count: int) -> Floats:
        if self._ahead[law].shape[1] < count:
            self._ahead[law] = np.array([getattr(rng, law)(max(count, _DRAWN_AHEAD)) for rng in self.generators])
        taken, self._ahead[law] = self._ahead[law][:, :count], self._ahead[law][:, count:]
        return taken


class VectorAgent(ABC):
    """One object plays one player's part in a group of trials, which must not learn from each other.

    `__init__(briefing, **params)` is optional. Its briefing has all that the trials have in common.
    """

    problem: ClassVar[str] = "C"
    groupable: ClassVar[bool] = True

    # These are there before any constructor runs.
    briefing: Briefing
    briefings: Sequence[Briefing]
    joint_arms: JointArms
    trials: Ints
    """0, 1, 2, …, so that `table[self.trials, arms]` picks one entry of each row."""
    round: int
    """How many rounds have been played."""
    random: TrialRandom
    """From the private seeds."""

    def __init__(self, briefing: Briefing) -> None:
        self.briefing = briefing

    @abstractmethod
    def act(self, states: Ints) -> ArrayLike:
        """Return a joint arm for each trial, given each one's state."""

    def observe(self, seen: Observations) -> None:  # noqa: B027 - an agent need not learn
        """Learn from the round just played. Each array has an entry for each trial."""

    def record(self, name: str, values: ArrayLike) -> None:
        """Log a number for each trial, for `metrics.csv`."""
        record_values(self, name, values, self.trials)

    def signal(self, where: ArrayLike) -> None:
        """Call this in `act`, with a truth for each trial: whether its action may surprise others on purpose."""
        vars(self)["_signalling"] = np.asarray(where, bool)
