"""Plays scripts: turns each pull into standing orders, and resumes its generator when it has ended."""

import heapq
import inspect
from array import array
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from unspoken.agents.errors import PullError
from unspoken.agents.pulls import Pull, collides, someone_deviates
from unspoken.agents.runtime.adapters.order_table import OrderTable
from unspoken.agents.runtime.adapters.reports import Cell, Reports
from unspoken.agents.script import Script
from unspoken.agents.tally import Tables, Tally
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.messages import Wake
from unspoken.protocol.orders import FOREVER, STAMP
from unspoken.protocol.problems import PROBLEMS

# Of pulls that end as one round begins, that which the last visit ended comes first.
_BY_ROUND, _LOW = STAMP // 2, STAMP - 1
_ROUGH_VISITS = 8
_EMPTY_PULLS = 50_000  # in a row, beside those of states that have missed some rounds that they waited for


class ScriptAdapter:
    """`trial` is that of the script that ran last, and `recorded` collects (trial, name, value, round)."""

    def __init__(
        self, briefings: Sequence[Briefing], kind: type[Script], params: Callable[[int], dict[str, Any]]
    ) -> None:
        self.briefings, self._kind, self._params = briefings, kind, params
        briefing = briefings[0]
        self.joint_arms, self.cell_count = JointArms(briefing.arms), len(briefings) * briefing.states
        self.trial = self._round = 0
        self.recorded: list[tuple[int, str, float, int]] = []
        self.cells: list[Cell] = []
        self.tables = Tables(briefings)
        problem = PROBLEMS[briefing.problem]
        self._alert = someone_deviates if problem.shows_actions else collides if problem.senses else None
        self._reports = Reports(self.cells, self.cell_count, self.joint_arms, briefing.player, problem)
        self._orders = OrderTable(briefing, self.cell_count)
        self._rounds, self._player, self._count = briefing.rounds, briefing.player, self.joint_arms.count

    def record(self, name: str, value: float) -> None:
        self.recorded.append((self.trial, name, value, max(0, self._round - 1)))

    def learn(self, wake: Wake) -> None:
        self.trial = -1
        self._reports.take(wake)

    def order(self, wake: Wake) -> tuple[int, bytes, bytes]:
        cells, add, last = self.cells, self._orders.add, self._rounds - 1
        clocks: Sequence[int] = array("q", wake.clocks) or [wake.round] * len(self.briefings)
        if not cells:
            self.start(self.briefings[0].states)
        numbers = array("q", wake.cells)
        if self.tables.live:
            self._reports.foretell(numbers)
        # Each is one number, which sorts by round, by what ended the pull, and by cell.
        ends = []
        for number, stamp in zip(numbers, array("q", wake.visits), strict=True):
            cell = cells[number]
            self.trial, pull, visits = cell.trial, cell.pull, stamp & _LOW
            visited, cell.visits = visits > cell.visits, visits
            if visited and (
                visits - cell.began >= pull.visits or cell.alarm or (pull.events and _event_happened(cell, pull))
            ):
                ends.append(stamp - visits + number)
            elif pull.deadline <= (now := clocks[cell.trial]) and pull.deadline <= last:
                ends.append(pull.deadline * STAMP + _BY_ROUND + number)
            else:
                add(cell, pull, now)
        heapq.heapify(ends)
        empty = 0
        while ends:
            end = heapq.heappop(ends)
            round, number = end // STAMP, end & _BY_ROUND - 1
            cell = cells[number]
            pull, now = self.resume(cell, round), clocks[cell.trial]
            if pull.visits and (pull.deadline > now or pull.deadline > last):
                add(cell, pull, now)
                empty = 0
                continue
            heapq.heappush(ends, (max(round, pull.deadline) if pull.visits else round) * STAMP + _BY_ROUND + number)
            if (empty := empty + 1) > _EMPTY_PULLS + 100 * len(numbers):
                _raise_in(cell, "it yields pull after pull that plays nothing: `times` is 0, or the round has begun")
        return self._orders.packed(wanted=wake.round <= last)

    def start(self, states: int) -> None:
        """Make the scripts, and the generators of their first `states` states."""
        for trial, briefing in enumerate(self.briefings):
            self.trial = trial
            script = self._kind.__new__(self._kind)
            vars(script).update(briefing=briefing, joint_arms=self.joint_arms, _record=self.record, _tables=self.tables)
            script.__init__(briefing, **self._params(self.trial))  # type: ignore[misc]
            for state in range(states):
                cell = Cell(self.trial * briefing.states + state, self.trial, state)
                self.tables.running = cell.number
                cell.generator = _generator(script.play(state))
                self.cells.append(cell)
            self.tables.running = None

    def resume(self, cell: Cell, round: int) -> Pull:
        """Tell a cell's generator how its pull went, and take its next."""
        self.tables.running, self.trial, self._round = cell.number, cell.trial, round
        try:
            pull = cell.generator.send(self._reports.end(cell, round))  # type: ignore[arg-type]
        except StopIteration as stop:
            pull = _for_good(stop.value, cell.state)
        usual = type(pull) is Pull and not pull.own and pull.lowest >= 0 and pull.highest < self._count
        if not usual or pull.alert not in (None, self._alert):
            self._check_arms(cell, pull)
        if pull.into is not None:
            _check_tally(cell, pull)
        if pull.roughly and pull.visits >= _ROUGH_VISITS and cell.visits:
            pull = _ending_with_others(pull, round, cell.visits)
        cell.pull, cell.began = pull, cell.visits
        if pull.alert or not pull.quiet:
            self._reports.begin(cell, pull)
        return pull

    def _check_arms(self, cell: Cell, pull: Any) -> None:
        if type(pull) is not Pull:
            advice = "Write `yield from` to play a phase" if inspect.isgenerator(pull) else "Write yield pull(...)"
            _raise_in(cell, f"`play` yielded {pull!r:.100}, which is not a pull. {advice}")
        count = self.joint_arms.arms[self._player] if pull.own else self._count
        if pull.lowest < 0 or pull.highest >= count:
            arms = f"player {self._player}'s own arms" if pull.own else "the joint arms"
            wrong = pull.lowest if pull.lowest < 0 else pull.highest
            verb = "pulls" if inspect.getgeneratorstate(cell.generator) == inspect.GEN_SUSPENDED else "returns"
            _raise_in(cell, f"illegal arm: `play` {verb} {wrong}, but {arms} are the integers 0 to {count - 1}")
        if pull.alert is someone_deviates and pull.own:
            _raise_in(cell, "`someone_deviates` needs a pull that names whole joint arms")
        if pull.alert not in (None, self._alert):
            advice = (
                '"B" or "full"'
                if pull.alert is someone_deviates
                else '"full-sensing" or "collision-sensing", in a collision game'
            )
            _raise_in(cell, f"`{pull.alert.value}` cannot be seen in problem {self.briefings[0].problem}. Use {advice}")


def _ending_with_others(pull: Pull, round: int, visits: int) -> Pull:
    """The same, until a round number just before the state, at its pace so far, would have had the pull's visits."""
    length = pull.visits * round // visits
    grain = 1 << (length // 6).bit_length()
    rounded = object.__new__(Pull)  # a script may yield one pull twice
    vars(rounded).update(vars(pull), deadline=min(pull.deadline, (round + length - grain // 2) // grain * grain))
    return rounded


def _check_tally(cell: Cell, pull: Pull) -> None:
    tally, labels = pull.into, pull.labels
    if not isinstance(tally, Tally):
        _raise_in(cell, f"`into` takes an estimator such as Intervals(self), not {tally!r:.100}")
    if tally.cell != cell.number:
        _raise_in(cell, "an estimator can be fed only in the state whose `play` made it")
    if pull.quiet:
        _raise_in(cell, "a quiet pull is told nothing, so it cannot feed an estimator")
    if (min(labels) < -1 or max(labels) >= tally.arms) if labels else pull.highest >= tally.arms:
        _raise_in(cell, f"the estimator that it feeds has only the arms 0 to {tally.arms - 1}")


def _raise_in(cell: Cell, mistake: str) -> NoReturn:
    """Within the generator, so that the traceback shows the line that yielded."""
    cell.generator.throw(PullError(mistake))
    raise PullError(mistake)


def _event_happened(cell: Cell, pull: Pull) -> bool:
    return any(event.happened((cell.visits - cell.began) % pull.period) for event in pull.events)


def _generator(result: Any) -> Any:
    """A `play` with no `yield` in it decides at once."""
    if result is None:
        raise PullError("`play` has no `yield` and returns nothing. A pull is played only by `yield pull(...)`")
    return result if inspect.isgenerator(result) else _returning(result)


def _returning(result: Any) -> Any:
    return result
    yield


def _for_good(result: Any, state: int) -> Pull:
    if result is None:
        raise PullError(
            f"`play` ended with nothing in state {state}, before the game did. Return the joint arm to play for good"
        )
    if type(result) is not Pull:
        return Pull(result, FOREVER, quiet=True)
    pull = Pull(list(result.arms), FOREVER, repeats=result.repeats, quiet=True)
    pull.own = result.own
    if not pull.period:
        raise PullError(f"`play` returned a pull with no repeats in state {state}")
    return pull
