"""Every team's regret so far, for the charts of a served run."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unspoken.environment.match import Match
from unspoken.launch.running.task import Task
from unspoken.launch.storage.saved_run import SavedRun
from unspoken.protocol.arrays import Floats


class Curve(NamedTuple):
    """`points` are (round, mean regret). `team` is a place in the experiment, which gives the curve its colour."""

    team: int
    name: str
    problem: str
    points: list[tuple[int, float]]
    playing: bool
    trials: int = 1


class Standings:
    """A team has the mean of its finished trials, and another curve for those in play. Other threads may read it."""

    def __init__(self) -> None:
        self._totals: dict[tuple[int, int], tuple[Floats, int]] = {}  # summed regret and trials, by point and team
        self._finished: dict[tuple[int, int], Curve] = {}
        self._task: Task | None = None
        self._points: list[tuple[int, float]] = []

    def take_saved(self, saved: SavedRun) -> None:
        for series in saved:
            key = series.point, saved.team_number(series.team)
            self._add(key, series.team, series.problem, series.rounds.tolist(), series.regret)

    def begin_group(self, task: Task) -> None:
        self._task, self._points = task, []

    def note(self, match: Match) -> None:
        """A round has been played since the last call."""
        task = self._task
        assert task
        if match.finished:
            outcome, roster, self._points = match.outcome(), task.roster, []
            self._add((task.point, task.team), roster.name, roster.information.problem, outcome.rounds, outcome.regret)
        elif not self._points or (match.round - self._points[-1][0]) * 200 >= match.round:
            self._points.append((match.round, float(match.book.trials["regret"].mean())))

    def curves(self) -> list[Curve]:
        """Those of the sweep point in play."""
        if not (task := self._task):
            return []
        curves = [curve for (point, _), curve in sorted(self._finished.copy().items()) if point == task.point]
        points, roster = list(self._points), task.roster
        playing = Curve(task.team, roster.name, roster.information.problem, points, True, len(task.trials))
        return curves + [playing] * bool(points)

    def _add(self, key: tuple[int, int], name: str, problem: str, rounds: Sequence[int], regret: Floats) -> None:
        total, trials = self._totals.get(key, (np.zeros(len(rounds)), 0))
        total, trials = self._totals[key] = total + regret.sum(axis=0), trials + len(regret)
        points = list(zip(rounds, (total / trials).tolist(), strict=True))
        self._finished[key] = Curve(key[1], name, problem, points, False, trials)
