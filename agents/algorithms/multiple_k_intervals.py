"""Algorithms 1 and 2 of the latent paper: each state tests its admissible clusters in turn, by their best arms."""

from collections.abc import Sequence

import numpy as np

from unspoken.agents.algorithms.admissibility import Admissibility
from unspoken.agents.algorithms.elimination import Elimination, Review, Turns
from unspoken.agents.grouped import Observations, Request
from unspoken.protocol.arrays import Bools, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import Orders


class MultipleKIntervals(Elimination):
    settles = True

    def __init__(self, briefings: Sequence[Briefing]) -> None:
        self.test = Admissibility(briefings)
        super().__init__(briefings, self.test.best_arms)
        self._sharers = np.array([np.bincount(arms)[arms] for arms in self.tests])  # clusters with the same best arm

    def learn(self, seen: Observations, sabotaged: Ints) -> None:
        played = seen.played if len(sabotaged) else None
        self.test.estimator.add(seen.keys if played is None else self.keys_of(seen.cells, played), seen.rewards)

    def decide(self, request: Request) -> Orders:
        self._failing = self.test.objections(request.cells) > 0
        return super().decide(request)

    def failing(self, turns: Turns) -> Bools:
        """(cells, width): whether the cluster of each coming turn fails now."""
        failing: Bools = self._failing[np.arange(len(turns.cells))[:, None], turns.options]
        return failing

    def review(self, turns: Turns, joint_arms: Ints) -> Review:
        failing, trials = self.failing(turns), self.trials_of(turns.cells)[:, None]
        if failing[:, 0].all():
            return Review(failing[:, 0], 1)
        # The corridors keep every cluster that passes now inside the interval of each arm in the cycle.
        means = self.test.by_arm[trials[:, :, None], joint_arms[:, :, None], turns.options[:, None, :]]
        floor = np.where(failing[:, None, :], -np.inf, means).max(axis=2)
        ceiling = np.where(failing[:, None, :], np.inf, means).min(axis=2)
        samples, corridors = self.test.estimator.hold(self.keys_of(turns.cells[:, None], joint_arms), floor, ceiling)
        passes = (samples // self._sharers[trials, turns.options[:, : joint_arms.shape[1]]]).min(axis=1)
        visits = np.maximum(passes * turns.remaining, samples.min(axis=1))
        # A cluster that fails now may pass again by its turn, so it is judged then.
        visits = np.where(failing.any(axis=1), np.minimum(visits, failing.argmax(axis=1)), visits)
        return Review(failing[:, 0], visits, corridors)


class MultipleKIntervalsA(MultipleKIntervals):
    """Tests clusters in turn. A common reward lets every player remove a failing one at the same moment."""

    problem = "A"
    signals = False

    def remove_unsignalled(self, turns: Turns) -> Turns:
        failing = self.failing(turns)
        if not np.count_nonzero(failing):
            return turns
        cells, options, remaining = turns
        rows, live = np.arange(len(cells)), self.places < remaining[:, None]
        # Unless clusters share it, the last turn's joint arm is not pulled sooner, so a failure on it will stand.
        last = self.trials_of(cells), options[rows, remaining - 1]
        doomed = self.test.outside(cells, self.tests[last]) & (self._sharers[last] == 1)[:, None]
        kept = live & ~(doomed[rows[:, None], options] | np.logical_and.accumulate(failing, axis=1))
        kept[rows, remaining - 1] |= ~kept.any(axis=1)  # the last option is never removed
        remaining = kept.sum(axis=1)
        places = (~kept).argsort(axis=1, kind="stable")[rows[:, None], self.places % remaining[:, None]]
        return Turns(cells, options[rows[:, None], places], remaining)


class MultipleKIntervalsB(MultipleKIntervals):
    """Tests clusters in turn. A player for whom one fails sabotages its turn, and everyone removes it."""

    problem = "B"
