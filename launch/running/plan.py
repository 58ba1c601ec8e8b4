"""Cuts the trials that remain into groups, as they are needed."""

import dataclasses
import math
from array import array
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from unspoken.launch.running.task import Ending, Task

_MAX_TRIALS = 1000
_MAX_TABLE = 2**19  # trials × states × joint arms, which is what a player's tables grow with
_MAX_CELLS = 2**15  # trials × states, each of which may have a generator
_MAX_BLOCK_BYTES = 2**26
# Trial-rounds that usually take about a minute, under standing orders and with a decision every round.
_MINUTE, _SLOW_MINUTE = 3 * 10**8, 5 * 10**6

Key = tuple[int, int]  # a point and a team


class Plan:
    """`wholes` has a task with all the trials of each point and team, and `done` those of them that are finished.

    The groups in `again` have lost their record, and are played once more just as they were.
    """

    def __init__(
        self,
        wholes: Sequence[Task],
        jobs: int,
        done: Mapping[Key, Collection[int]],
        again: Mapping[Key, Iterable[Sequence[int]]],
    ) -> None:
        self._waiting: deque[Task] = deque()
        self._sizes: dict[Key, int] = {}
        self._latest: dict[Key, Task] = {}  # what has been learnt of each team's speed
        self._failed: set[int] = set()
        sharing = math.ceil(jobs / sum(bool(whole.trials) for whole in wholes))
        for whole in wholes:
            key = whole.point, whole.team
            self._waiting += (dataclasses.replace(whole, trials=tuple(trials)) for trials in again.get(key, ()))
            finished = set(done.get(key, ()))
            left = memoryview(array("q", (t for t in whole.trials if t not in finished))) if finished else whole.trials
            if len(left):
                task = dataclasses.replace(whole, trials=left, divisible=True)
                self._waiting.append(task)
                self._sizes[key] = group_size(task, sharing)
                paced = not (task.options.group_size or task.options.in_process)
                self._latest[key] = dataclasses.replace(task, divisible=paced)

    def __iter__(self) -> Iterator[Task]:
        """The work that is waiting, not yet cut into groups."""
        return iter(self._waiting)

    def next_task(self) -> Task | None:
        """None while nothing is waiting. More may come once a group has been given up."""
        while self._waiting:
            task = self._waiting.popleft()
            if task.team in self._failed:
                continue
            if not task.divisible:
                return task
            key, count = (task.point, task.team), len(task.trials)
            size = count // math.ceil(count / self._sizes[key])
            if size < count:
                self._waiting.appendleft(dataclasses.replace(task, trials=task.trials[size:]))
            return dataclasses.replace(self._latest[key], trials=tuple(task.trials[:size]))
        return None

    def ended(self, task: Task, ending: Ending) -> None:
        key = task.point, task.team
        if ending.failure:
            self._failed.add(task.team)
        elif attempt := ending.given_up:
            self._waiting.appendleft(task)
            if attempt.advice < self._sizes[key] and self._latest[key].divisible:
                self._sizes[key], self._latest[key] = attempt.advice, dataclasses.replace(task, attempt=attempt)
        elif ending.no_faster and task.attempt:
            self._sizes[key] = task.attempt.size
            self._latest[key] = dataclasses.replace(task, divisible=False, attempt=None)


def group_size(task: Task, jobs: int) -> int:
    """The size to start with, where `jobs` are to share the task's trials."""
    game, roster, trials = task.game, task.roster, len(task.trials)
    if not roster.groupable:
        return 1
    tables = max(game.states, game.clusters) * max(game.joint_arms, game.clusters)
    fits = min(
        _MAX_TRIALS,
        _MAX_CELLS // game.states,
        _MAX_TABLE // tables,
        _MAX_BLOCK_BYTES // game.block_bytes(roster.information.problem),
    )
    if task.options.group_size:
        return max(1, min(fits, trials, task.options.group_size))
    slow = task.goes_round_by_round
    minute = _SLOW_MINUTE if slow else _MINUTE
    # Below about ten trials, a smaller group makes as many exchanges and so finishes no sooner.
    groups = math.ceil(trials / max(1, min(fits, max(10, minute // game.rounds))))
    # Another group costs half a second to start, so only longer runs are split to keep every job busy.
    if task.work > minute // (10 if roster.settles else 50 if slow or game.states > 1 else 25):
        busy = max(1, min(jobs, trials // (10 if slow or roster.in_step else 5)))
        groups = math.ceil(groups / busy) * busy
    return math.ceil(trials / groups)
