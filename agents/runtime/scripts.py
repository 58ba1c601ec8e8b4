"""Plays scripts: turns each pull into standing orders, and resumes its generator when it has ended."""

import heapq
import inspect
import weakref
from array import array
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from unspoken.agents.estimators.tally import Table, Tally
from unspoken.agents.pulls import Pull, PullError
from unspoken.agents.runtime.order_table import OrderTable
from unspoken.agents.runtime.reports import Cell, Reports
from unspoken.agents.script import Script
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.messages import Wake
from unspoken.protocol.orders import FOREVER, STAMP
from unspoken.protocol.problems import PROBLEMS

# Of pulls that end as one round begins, that which the last visit ended comes first.
_BY_VISIT, _BY_ROUND = range(2)
_MAX_EMPTY_PULLS = 100_000


class ScriptAdapter:
    """`trial` is that of the script that ran last, and `recorded` collects (trial, name, value, round)."""

    def __init__(
        self, briefings: Sequence[Briefing], kind: type[Script], params: Callable[[int], dict[str, Any]]
    ) -> None:
        self.briefings, self._kind, self._params = briefings, kind, params
        briefing = briefings[0]
        self.joint_arms, self.cell_count = JointArms(briefing.arms), len(briefings) * briefing.states
        self.trial, self._date = 0, 0
        self.recorded: list[tuple[int, str, float, int]] = []
        self.cells: list[Cell] = []
        self.running: Cell | None = None
        self.tables: weakref.WeakValueDictionary[Hashable, Table] = weakref.WeakValueDictionary()
        self._shows_actions = PROBLEMS[briefing.problem].shows_actions
        self._reports = Reports(self.cells, self.cell_count, self.joint_arms, briefing.player, self._shows_actions)
        self._orders = OrderTable(briefing, self.cell_count)
        self._rounds, self._player = briefing.rounds, briefing.player

    def record(self, name: str, value: float) -> None:
        self.recorded.append((self.trial, name, value, self._date))

    def learn(self, wake: Wake) -> None:
        self.trial = -1
        self._reports.take(wake)

    def order(self, wake: Wake) -> tuple[int, bytes, bytes]:
        now, cells, orders = wake.round, self.cells, self._orders
        if not cells:
            self.start(self.briefings[0].states)
        numbers, ends = array("q", wake.cells), []
        self._reports.foretell(numbers)
        for number, stamp in zip(numbers, array("q", wake.visits), strict=True):
            cell = cells[number]
            self.trial, pull = cell.trial, cell.pull
            if pull is None:
                ends.append((0, _BY_ROUND, number))
                continue
            round, visits = divmod(stamp, STAMP)
            visited, cell.visits = visits > cell.visits, visits
            if visited and (visits - cell.began >= pull.visits or cell.deviation or _event_happened(cell, pull)):
                ends.append((round, _BY_VISIT, number))
            elif pull.deadline <= now and pull.deadline < self._rounds:
                ends.append((pull.deadline, _BY_ROUND, number))
            else:
                orders.add(cell, now)
        heapq.heapify(ends)
        while ends:
            round, _, number = heapq.heappop(ends)
            cell = cells[number]
            pull = self.resume(cell, round)
            if not pull.visits or (pull.deadline <= now and pull.deadline < self._rounds):
                heapq.heappush(ends, (max(round, pull.deadline) if pull.visits else round, _BY_ROUND, number))
            else:
                orders.add(cell, now)
        return orders.packed(wanted=now < self._rounds)

    def start(self, states: int) -> None:
        """Make the scripts, and the generators of their first `states` states."""
        for trial, briefing in enumerate(self.briefings):
            self.trial = trial
            script = self._kind.__new__(self._kind)
            vars(script).update(briefing=briefing, joint_arms=self.joint_arms, _adapter=self)
            script.__init__(briefing, **self._params(self.trial))  # type: ignore[misc]
            for state in range(states):
                self.running = cell = Cell(self.trial * briefing.states + state, self.trial, state)
                cell.generator = _generator(script.play(state))
                self.cells.append(cell)
            self.running = None

    def resume(self, cell: Cell, round: int) -> Pull:
        """Tell a cell's generator how its pull went, and take its next."""
        self.running, self.trial, self._date = cell, cell.trial, round - 1 if round else 0
        seen = None if cell.pull is None else self._reports.end(cell, round)
        cell.idle = cell.idle + 1 if seen and not seen.visits and round == cell.round else 0
        try:
            try:
                pull = self._checked(cell, cell.generator.send(seen))  # type: ignore[arg-type]
            except PullError as error:
                if cell.generator.gi_frame is not None:  # type: ignore[attr-defined]
                    cell.generator.throw(error.with_traceback(None))  # to show the line that yielded it
                raise
        except StopIteration as stop:
            pull = self._checked(cell, _for_good(stop.value, cell.state))
        cell.pull, cell.began, cell.round = pull, cell.visits, round
        self._reports.begin(cell, pull)
        return pull

    def _checked(self, cell: Cell, pull: Any) -> Pull:
        if type(pull) is not Pull:
            advice = "Write `yield from` to play a phase" if inspect.isgenerator(pull) else "Write yield pull(...)"
            raise PullError(f"`play` yielded {pull!r:.100}, which is not a pull. {advice}")
        count = self.joint_arms.arms[self._player] if pull.own else self.joint_arms.count
        if not _within(pull.arms, 0, count):
            named = f"player {self._player}'s own arms" if pull.own else "the joint arms"
            wrong = next(arm for arm in pull.arms if not 0 <= arm < count)
            raise PullError(f"illegal arm: it pulls {wrong}, but {named} are the integers 0 to {count - 1}")
        if pull.alert and (pull.own or not self._shows_actions):
            reason = "names only its own arms" if pull.own else f"plays problem {self.briefings[0].problem}"
            raise PullError(f"a pull that {reason} cannot see that someone deviates")
        if pull.into is not None:
            if not isinstance(pull.into, Tally):
                raise PullError(f"`into` takes an estimator such as Intervals(self), not {pull.into!r:.100}")
            if pull.into.cell != cell.number:
                raise PullError("an estimator can be fed only in the state whose `play` made it")
            arms = pull.into.arms
            if (pull.labels or arms < count) and not _within(pull.labels or pull.arms, -1, arms):
                raise PullError(f"the estimator that it feeds has only the arms 0 to {arms - 1}")
        if cell.idle > _MAX_EMPTY_PULLS:
            raise PullError("it yields pull after pull that plays nothing: `times` is 0, or the round has begun")
        return pull


def _event_happened(cell: Cell, pull: Pull) -> bool:
    for event in pull.events:  # noqa: SIM110 - a loop is several times quicker
        if event.happened((cell.visits - cell.began) % pull.period):
            return True
    return False


def _within(numbers: "array[int]", low: int, high: int) -> bool:
    if len(numbers) == 1:
        return low <= numbers[0] < high
    if len(numbers) < 100:
        return low <= min(numbers) and max(numbers) < high
    values = np.frombuffer(numbers, np.int64)
    return bool(low <= values.min() and values.max() < high)


def _generator(result: Any) -> Any:
    """A `play` with no `yield` in it decides at once."""
    return result if inspect.isgenerator(result) else _returning(result)


def _returning(result: Any) -> Any:
    return result
    yield


def _for_good(result: Any, state: int) -> Pull:
    if result is None:
        raise PullError(
            f"`play` ended with nothing in state {state}, before the game did. Return the joint arm to play for good"
        )
    pull = Pull(
        result.arms if type(result) is Pull else result, FOREVER, repeats=getattr(result, "repeats", None), quiet=True
    )
    pull.own = type(result) is Pull and result.own
    if not pull.period:
        raise PullError(f"`play` returned a pull with no repeats in state {state}")
    return pull
