"""Takes the visits that wakes report to where each cell's pull wants them: an estimator, or the script itself."""

from collections.abc import Iterable
from types import EllipsisType

import numpy as np

from unspoken.agents.grouped import Observations
from unspoken.agents.keys import ranks
from unspoken.agents.pulls import Collision, Deviation, Pull, Seen, round_begins
from unspoken.agents.script import Play
from unspoken.agents.tally import Table
from unspoken.protocol.arrays import Ints
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.messages import Wake
from unspoken.protocol.problems import Problem

_FILLERS = {"rewards": np.nan, "draws": np.nan, "played": -1, "collided": False}
_NOT_STARTED = Pull(0, until=round_begins(0))


class Cell:
    """One state of one trial. Its pull started when it had had `began` of its `visits`."""

    __slots__ = ("alarm", "began", "generator", "kept", "number", "pull", "state", "table", "trial", "visits")
    generator: Play

    def __init__(self, number: int, trial: int, state: int) -> None:
        self.number, self.trial, self.state = number, trial, state
        self.began = self.visits = 0
        self.pull = _NOT_STARTED
        self.table: Table | None = None
        self.alarm: Deviation | Collision | None = None
        self.kept: dict[str, list[np.ndarray]] = {}  # by the names of `Seen`


class Reports:
    def __init__(self, cells: list[Cell], count: int, joint_arms: JointArms, player: int, problem: Problem) -> None:
        self._cells, self._joint_arms, self._problem = cells, joint_arms.count, problem
        signals = ["played"] * problem.shows_actions + ["collided"] * problem.senses
        self._shown = {False: signals, True: [*signals, "rewards", *["draws"] * problem.shows_draws]}
        self._stride, self._own, self._any_own = joint_arms.strides[player], np.zeros(count, bool), False
        self._routes = np.zeros(count, np.intp)  # the identity of each cell's table, or 0 for none
        self._only_table: Table | EllipsisType | None = ...  # while there has been one route
        self._one_route, self._any_kept = True, False
        self._any_alert = False
        self._labels: Ints | None = None
        self._heard, self._periods = np.zeros((2, count), np.int64)  # a period of 0 means no labels

    def begin(self, cell: Cell, pull: Pull) -> None:
        """For a pull that reports."""
        number, into = cell.number, pull.into
        self._any_alert |= pull.alert is not None
        if into is not None:
            into.begin(None if pull.own or pull.labels else pull.arms)
            if pull.own or self._any_own:
                self._own[number], self._any_own = pull.own and not pull.labels, True
        elif not pull.quiet:
            self._any_kept = True
            cell.kept = {name: [] for name in self._shown[bool(pull.rewards)]}
        table = None if into is None else into.table
        if table is not cell.table:
            cell.table, self._routes[number] = table, id(table) if table else 0
        if table is not self._only_table:
            self._one_route, self._only_table = self._only_table is ..., table
        if pull.labels or self._labels is not None:
            self._label(number, pull)

    def foretell(self, numbers: Iterable[int]) -> None:
        """These cells' estimators are about to be read, which their tables can then do for all at once."""
        for number in numbers:
            if (tally := self._cells[number].pull.into) is not None:
                tally.expect()

    def end(self, cell: Cell, round: int) -> Seen | None:
        pull, seen = cell.pull, Seen()
        seen.visits, seen.round = cell.visits - cell.began, round
        if cell.alarm:
            setattr(seen, "deviation" if isinstance(cell.alarm, Deviation) else "collision", cell.alarm)
            cell.alarm = None
        if pull.into is not None:
            pull.into.busy = False
        elif pull is _NOT_STARTED:
            return None
        elif not pull.quiet:
            for name, parts in cell.kept.items():
                setattr(seen, name, _rows(parts, seen.visits, pull.period, _FILLERS[name]))
            cell.kept = {}
        return seen

    def take(self, wake: Wake) -> None:
        seen = Observations(wake, self._problem, self._joint_arms)
        keys, rewards = seen.keys, seen.rewards
        alarms = self._note_alarms(seen) if self._any_alert and wake.differences else []
        if self._one_route and not (self._any_kept or self._any_own or self._labels is not None):
            if isinstance(table := self._only_table, Table) and len(keys) > len(alarms):
                table.feed(*((np.delete(keys, alarms), np.delete(rewards, alarms)) if alarms else (keys, rewards)))
            return
        cells = keys // self._joint_arms
        routes = self._routes.take(cells)
        if self._any_kept and np.count_nonzero(routes) < len(routes):
            self._keep(seen, cells, routes == 0)
        if self._any_own:
            firsts = cells * self._joint_arms
            np.copyto(keys, firsts + (keys - firsts) // self._stride, where=self._own.take(cells))
        if self._labels is not None:
            self._relabel(cells, keys, routes)
        routes[alarms] = 0
        while np.count_nonzero(routes):
            first = routes.argmax()
            target, chosen = self._cells[cells[first]].table, routes == routes[first]
            assert target is not None
            target.feed(keys[chosen], rewards[chosen])
            routes[chosen] = 0

    def _note_alarms(self, seen: Observations) -> list[int]:
        """The places of the visits that end a pull on alert."""
        signals, draws, places = seen.signals, seen.draws, []
        numbers = (seen.keys[signals[:, 0]] // self._joint_arms).tolist()
        if alert := {number for number in set(numbers) if self._cells[number].pull.alert}:
            for number, (place, signal) in zip(numbers, signals.tolist(), strict=True):
                if number in alert:
                    self._cells[number].alarm = (
                        Deviation(signal, seen.rewards.item(place))
                        if self._problem.shows_actions
                        else Collision(None if draws is None else draws.item(place))
                    )
                    places.append(place)
        return places

    def _keep(self, seen: Observations, cells: Ints, chosen: np.ndarray) -> None:
        sizes = np.bincount(cells[chosen])
        places = chosen.nonzero()[0]
        places = places[cells[places].astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")]
        columns, start = {name: getattr(seen, name) for name in self._shown[True]}, 0
        if "played" in columns:
            columns["played"] = columns["played"].astype(np.int16)  # a long pull keeps many
        for number in sizes.nonzero()[0].tolist():
            own, start = places[start : start + sizes.item(number)], start + sizes.item(number)
            for name, parts in self._cells[number].kept.items():
                parts.append(columns[name].take(own))

    def _label(self, number: int, pull: Pull) -> None:
        labels = pull.labels or ()
        if self._labels is None:
            self._labels = np.zeros((len(self._routes), 0), np.int32)
        if len(labels) > self._labels.shape[1]:
            self._labels = np.pad(self._labels, ((0, 0), (0, len(labels) - self._labels.shape[1])))
        self._labels[number, : len(labels)], self._periods[number], self._heard[number] = labels, len(labels), 0

    def _relabel(self, cells: Ints, keys: Ints, routes: Ints) -> None:
        """An order names only the joint arm, so a visit's place in the cycle follows from counting."""
        assert self._labels is not None
        periods = self._periods.take(cells)
        turns = (self._heard.take(cells) + ranks(cells)) % np.maximum(periods, 1)
        self._heard += np.bincount(cells, minlength=len(self._heard))
        labels = self._labels.take(cells * self._labels.shape[1] + turns)
        np.copyto(keys, cells * self._joint_arms + labels, where=periods > 0)
        routes[(labels < 0) & (periods > 0)] = 0


def _rows(parts: list[np.ndarray], visits: int, period: int, filler: float) -> np.ndarray:
    padding = np.full(-visits % (period or 1), filler)
    return np.concatenate([*parts, padding]).reshape(-(-visits // (period or 1)), period)
