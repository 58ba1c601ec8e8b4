"""Cuts the trials that remain into groups."""

import math
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from unspoken.environment.game import Game
from unspoken.environment.nature import Custom
from unspoken.environment.tables import BLOCK
from unspoken.launch.players.roster import Roster
from unspoken.launch.running.options import Options
from unspoken.protocol.problems import PROBLEMS

if TYPE_CHECKING:
    from unspoken.launch.experiments.study import Study

_MAX_TRIALS = 1000
_MAX_TABLE = 2**19  # trials × states × joint arms, which is what a player's tables grow with
_MAX_BLOCK_BYTES = 2**26
# Trial-rounds that take about a minute, under standing orders and with a decision every round.
_MINUTE, _SLOW_MINUTE = 3 * 10**8, 4 * 10**6


@dataclass(frozen=True)
class Task:
    """One team playing one group of trials. `hidden` are the paths that its players must not read."""

    point: int
    team: int
    trials: tuple[int, ...]
    game: Game
    roster: Roster
    seed: str
    options: Options
    hidden: frozenset[Path]

    @property
    def name(self) -> str:
        return f"point-{self.point}-team-{self.team}-trials-{self.trials[0]}-{self.trials[-1]}"

    @property
    def work(self) -> int:
        return len(self.trials) * self.game.rounds


def job_count(options: Options) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return 1 if options.in_process else options.jobs or min(cores, 8)


def plan(
    study: "Study",
    rosters: list[list[Roster]],
    options: Options,
    done: Mapping[tuple[int, int], Collection[int]],
    hidden: frozenset[Path],
) -> list[Task]:
    """`done` has the finished trials of each (point, team)."""
    tasks = []
    jobs_each = math.ceil(job_count(options) / sum(map(len, rosters)))
    for place, (point, teams) in enumerate(zip(study.points, rosters, strict=True)):
        for index, roster in enumerate(teams):
            finished = set(done.get((place, index), ()))
            trials = [trial for trial in range(point.experiment.trials) if trial not in finished]
            groups = _group_count(point.game, roster, options, len(trials), jobs_each)
            for group in range(groups):
                share = tuple(trials[len(trials) * group // groups : len(trials) * (group + 1) // groups])
                tasks.append(Task(place, index, share, point.game, roster, point.seed, options, hidden))
    return tasks


def _group_count(game: Game, roster: Roster, options: Options, trials: int, jobs: int) -> int:
    if not roster.groupable or not trials:
        return trials
    tables = max(game.states, game.clusters) * max(game.joint_arms, game.clusters)
    streams = 1 if PROBLEMS[roster.information.problem].common_reward else game.players
    fits = min(_MAX_TRIALS, _MAX_TABLE // tables, _MAX_BLOCK_BYTES // (min(BLOCK, game.rounds) * (8 * streams + 6)))
    if options.group_size:
        return math.ceil(trials / max(1, min(fits, options.group_size)))
    slow = roster.decides_every_round or options.lockstep or isinstance(game.nature, Custom)
    minute = _SLOW_MINUTE if slow else _MINUTE
    # Below about ten trials, a smaller group makes as many exchanges and so finishes no sooner.
    groups = math.ceil(trials / max(1, min(fits, max(10, minute // game.rounds))))
    # Another group costs half a second to start, so only longer runs are split to keep every job busy.
    if trials * game.rounds > minute // (10 if roster.settles else 50):
        busy = max(1, min(jobs, trials // (10 if slow else 5)))
        groups = math.ceil(groups / busy) * busy
    return min(groups, trials)
