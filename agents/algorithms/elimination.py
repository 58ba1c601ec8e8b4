"""The shape of the elimination algorithms: test the remaining options in turn, and signal a removal by deviating."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from unspoken.agents.grouped import GroupAgent, Observations, Request
from unspoken.agents.parameters import require_joint_actions
from unspoken.protocol.arrays import Bools, Floats, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import ALERT, FOREVER, OBSERVE, SILENT, Orders


class Turns(NamedTuple):
    """The coming turns of some cells.

    options: (cells, width), the next to be tested first. Past `remaining` (cells,) the cycle repeats.
    """

    cells: Ints
    options: Ints
    remaining: Ints


class Review(NamedTuple):
    """Whether each cell's next option fails; if not, for how many visits none can, inside these corridors."""

    fails: Bools
    visits: Ints | int
    corridors: Floats | None = None


class Elimination(GroupAgent):
    """An option is a joint arm or a cluster. `tests` (trials, options) is the joint arm that tests each.

    The last option is never removed. Where removals are signalled, it records their number as `removals`.
    """

    signals: ClassVar[bool] = True

    def __init__(self, briefings: Sequence[Briefing], tests: Ints) -> None:
        super().__init__(briefings)
        if self.signals:
            require_joint_actions(self.briefing)
            self.record("removals", 0)
        self.tests = tests
        self._only_follows = self.signals and self.briefing.arms[self.briefing.player] == 1
        self.places = np.arange(tests.shape[1])  # in a cycle
        self._cycle = np.tile(self.places.astype(np.int16), (self.cell_count, 1))
        self._remaining = np.full(self.cell_count, tests.shape[1])
        self._visits = np.zeros(self.cell_count, np.int64)
        self._deviating, self._sabotaged = np.zeros((2, self.cell_count), bool)
        self._removals = np.zeros(len(briefings), np.int64)

    @abstractmethod
    def learn(self, seen: Observations, sabotaged: Ints) -> None:
        """Update the statistics. `sabotaged` has the places of the visits on which some player deviated."""

    @abstractmethod
    def review(self, turns: Turns, joint_arms: Ints) -> Review:
        """`joint_arms` (cells, steps) test the first options of `turns`. An order never runs past its steps."""

    def remove_unsignalled(self, turns: Turns) -> Turns:
        """Remove options that every player is known to reject."""
        return turns

    def observe(self, seen: Observations) -> None:
        sabotaged = seen.differences[:, 0] if self.signals and seen.differences is not None else seen.keys[:0]
        if np.count_nonzero(self._deviating):
            deviations = self._deviating[seen.cells]
            deviations[sabotaged] = True
            sabotaged = deviations.nonzero()[0]
        if len(sabotaged):
            cells = seen.keys[sabotaged] // self.joint_arms.count
            self._sabotaged[cells], self._deviating[cells], trials = True, False, self.trials_of(cells)
            np.add.at(self._removals, trials, 1)
            self.record("removals", self._removals[trials], trials)
        self.learn(seen, sabotaged)

    def decide(self, request: Request) -> Orders:
        cells = request.cells
        turns = Turns(cells, self._cycle[cells], self._remaining[cells])
        # A sabotage lapses every player's order, so it was the last visit, and its option comes last in the cycle.
        turns = self.remove_unsignalled(
            self._advance(turns, request.visits - self._visits[cells], self._sabotaged[cells])
        )
        self._cycle[cells], self._remaining[cells] = turns.options, turns.remaining
        self._visits[cells], self._sabotaged[cells] = request.visits, False

        width = turns.remaining.max()
        steps, several = min(width, self.max_steps), turns.remaining > 1
        joint_arms = self.tests[self.trials_of(cells)[:, None], turns.options[:, :steps]]
        if width == 1 or self._only_follows:
            review = Review(np.zeros(len(cells), bool), FOREVER)
        else:
            review = self.review(Turns(cells, turns.options[:, :width], turns.remaining), joint_arms)
        visits = np.where(several, review.visits, FOREVER)
        if steps < width:
            visits = np.where(turns.remaining > steps, np.minimum(visits, steps), visits)
        deviating = self._deviating[cells] = review.fails & several
        if np.count_nonzero(deviating):
            joint_arms[deviating, 0] = self.joint_arms.deviate(joint_arms[deviating, 0], self.briefing.player)
            visits[deviating] = 1
        reached = min(steps, visits.max())  # with many options, most orders stop long before their cycle does
        return Orders(
            cells,
            joint_arms[:, :reached],
            self.places[:reached] < turns.remaining[:, None],
            visits,
            mode=np.where(several, ALERT if self.signals else OBSERVE, SILENT),
            corridors=None if review.corridors is None else review.corridors[:, :reached],
        )

    def _advance(self, turns: Turns, visits: Ints, removed: Bools) -> Turns:
        """Move each cycle on by some visits, and where `removed`, drop the last option passed."""
        remaining = turns.remaining - removed
        places = (visits[:, None] + self.places % remaining[:, None]) % turns.remaining[:, None]
        return Turns(turns.cells, turns.options[np.arange(len(places))[:, None], places], remaining)
