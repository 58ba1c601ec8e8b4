"""Algorithm 3 of the heavy-tailed paper, and the same with the plain mean. Each state keeps its own clock."""

import bisect
import math
from collections.abc import Iterator, Sequence

import numpy as np

from unspoken.agents.algorithms.explore_then_commit import ExploreThenCommit, Phase
from unspoken.agents.estimators.choice import plain_mean, robust_estimator
from unspoken.agents.estimators.estimator import Estimator
from unspoken.agents.grouped import Observations, Request
from unspoken.agents.keys import ranks
from unspoken.agents.parameters import log_horizon, number, one_of
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import FOREVER


def doubling_phases(joint_arms: int, rounds: int, growth: float) -> Iterator[tuple[int, int, int]]:
    """(start, pulls in a row, visits spent exploring) for each phase. Phase λ pulls each joint arm λ^growth times.

    The next phase starts at the first power-of-two round after this one's exploration, rounds counted from 1.
    """
    start, phase = 0, 1
    while start < rounds:
        pulls = math.ceil(phase**growth)
        yield start, pulls, pulls * joint_arms
        start, phase = 2 ** (start + pulls * joint_arms).bit_length() - 1, phase + 1


def anytime_phases(joint_arms: int, rounds: int) -> Iterator[tuple[int, int, int]]:
    """The same, where round t explores while fewer than N·⌈⌈ln t⌉·ln t⌉ rounds have. A phase is one pass."""

    def passes_due(round: int) -> int:
        return math.ceil(math.ceil(log_horizon(round + 1)) * log_horizon(round + 1))

    start = passes = 0
    while start < rounds:
        yield start, 1, joint_arms
        passes += 1
        start = bisect.bisect_right(range(rounds), passes, min(start + joint_arms, rounds), key=passes_due)


class DSEE(ExploreThenCommit):
    """Commits to its own largest upper bound, the lowest joint arm on a tie."""

    def __init__(self, briefings: Sequence[Briefing], estimator: Estimator, growth: float, schedule: str) -> None:
        super().__init__(briefings)
        self.estimator, growth = estimator, number("growth", growth, 0, 10)
        self._anytime = one_of("schedule", schedule, ("doubling", "anytime")) == "anytime"
        size = self.joint_arms.count, self.briefing.rounds
        phases = anytime_phases(*size) if self._anytime else doubling_phases(*size, growth)
        self._starts, self._pulls, self._explorations = np.array(list(phases)).T
        self._lengths = np.diff(self._starts, append=FOREVER)
        self._favourites, self._chosen_in = np.full((2, self.cell_count), -1)

    def observe(self, seen: Observations) -> None:
        keys, levels = seen.keys, None
        if self._anytime:
            levels = self._level(self._starts[self.estimator.count[keys] + ranks(keys)] + seen.intended)
        self.estimator.absorb(keys, seen.rewards, levels)

    def phase(self, request: Request) -> Phase:
        phase = self._phase_of(request.visits)
        return Phase(
            request.visits - self._starts[phase], self._pulls[phase], self._explorations[phase], self._lengths[phase]
        )

    def favourite(self, cells: Ints, visits: Ints) -> Ints:
        stale = self._chosen_in[cells] != self._phase_of(visits)
        if stale.any():
            keys = self.keys_of(cells[stale, None], np.arange(self.joint_arms.count))
            level = self._level(visits[stale])[:, None] if self._anytime else self.estimator.level
            self._favourites[cells[stale]] = self.estimator.interval(keys, level).upper.argmax(axis=1)
            self._chosen_in[cells[stale]] = self._phase_of(visits[stale])
        favourites: Ints = self._favourites[cells]
        return favourites

    def _phase_of(self, visits: Ints) -> Ints:
        phases: Ints = self._starts.searchsorted(visits, side="right") - 1
        return phases

    def _level(self, rounds: Ints) -> Floats:
        """gamma · ln t, in place of gamma · ln T."""
        return self.estimator.level / log_horizon(self.briefing.rounds) * np.log(np.maximum(rounds + 1, 2))


class MHTDSEE(DSEE):
    """Explores on a fixed schedule, and in between commits to its own largest robust upper bound."""

    def __init__(
        self,
        briefings: Sequence[Briefing],
        estimator: str = "catoni",
        gamma: float = 2,
        growth: float = 2,
        schedule: str = "doubling",
        mean_bound: float | None = None,
        c: float | None = None,
    ) -> None:
        super().__init__(briefings, robust_estimator(briefings, estimator, gamma, mean_bound, c), growth, schedule)


class MDSEE(DSEE):
    """`mht-dsee` with the plain mean."""

    def __init__(self, briefings: Sequence[Briefing], growth: float = 2, schedule: str = "doubling") -> None:
        super().__init__(briefings, plain_mean(briefings), growth, schedule)
