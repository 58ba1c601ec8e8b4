"""Plays an `Index`: the leader is held while a bound on its index stays above a bound on every rival's."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from unspoken.agents.grouped import GroupAgent, Observations, Request
from unspoken.agents.index import Index
from unspoken.agents.parameters import RefusalError
from unspoken.agents.runtime.formula import Formula
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import COUNT, CURVED_FIELDS, LOW, LOW_SLOPE, OPEN, TOTAL, Orders

_SPANS = np.array([0, *(3.0 ** np.arange(12))])  # visits to look ahead
_ELEMENTS_AT_ONCE = 2**17
_OWN_TO_A_TRIAL = ("cluster_means", "shared_seed", "private_seed")


class _PerTrialError(BaseException):
    """The policy has read what differs between trials, so one instance cannot serve them all."""


class _CommonBriefing(Briefing):
    def __getattribute__(self, name: str) -> Any:
        if name in _OWN_TO_A_TRIAL or name == "__dict__":
            raise _PerTrialError
        return super().__getattribute__(name)


class IndexAgent(GroupAgent):
    def __init__(
        self, briefings: Sequence[Briefing], kind: type[Index], params: Callable[[int], dict[str, Any]]
    ) -> None:
        super().__init__(briefings)
        self._kind, self._params = kind, params
        self._counts, self._totals = np.zeros((2, self.cell_count, self.joint_arms.count))
        self._rewards = math.inf, -math.inf  # the least and the greatest so far
        self._formulas: dict[int | None, Formula] = {}
        self._audited: dict[int | None, int] = {}
        self._per_trial = False

    def observe(self, seen: Observations) -> None:
        np.add.at(self._counts.ravel(), seen.keys, 1.0)
        np.add.at(self._totals.ravel(), seen.keys, seen.rewards)
        rewards = seen.rewards
        self._rewards = (
            min(self._rewards[0], rewards.item(rewards.argmin())),
            max(self._rewards[1], rewards.item(rewards.argmax())),
        )

    def decide(self, request: Request) -> Orders:
        cells, visits, count = request.cells, request.visits, self.joint_arms.count
        if count == 1:
            return Orders(cells, np.zeros_like(cells))
        if request.round and visits.item(visits.argmin()) >= count:
            leaders, spans, corridors = self._hold(cells, visits)
            return Orders(cells, leaders, visits=spans, corridors=corridors)
        steps, ready = min(count, self.max_steps), visits >= count
        joint_arms, spans = (visits[:, None] + np.arange(steps)) % count, np.minimum(count - visits, steps)
        if ready.any():
            joint_arms[ready, 0], spans[ready] = self._hold(cells[ready], visits[ready])[0], 1
        return Orders(cells, joint_arms, visits=spans)

    def _hold(self, cells: Ints, visits: Ints) -> tuple[Ints, Ints, Floats]:
        """Each cell's leader, and the visits and the corridor of its order."""
        size = max(1, _ELEMENTS_AT_ONCE // (len(_SPANS) * self.joint_arms.count))
        if not self._per_trial and len(cells) <= size:
            try:
                return self._hold_some(None, cells, visits)
            except _PerTrialError:
                self._per_trial = True
        trials = self.trials_of(cells)
        leaders, spans, corridors = np.empty_like(cells), np.empty_like(cells), np.empty((len(cells), CURVED_FIELDS))
        for trial in np.unique(trials).tolist() if self._per_trial else [None]:
            rows = np.arange(len(cells)) if trial is None else (trials == trial).nonzero()[0]
            for part in np.array_split(rows, math.ceil(len(rows) / size)):
                found = (
                    self._hold(cells[part], visits[part])
                    if trial is None
                    else self._hold_some(trial, cells[part], visits[part])
                )
                leaders[part], spans[part], corridors[part] = found
        return leaders, spans, corridors

    def _hold_some(self, trial: int | None, cells: Ints, visits: Ints) -> tuple[Ints, Ints, Floats]:
        formula = self._formulas.get(trial) or self._formulas.setdefault(trial, Formula(self._make(trial)))
        counts, totals, rows = self._counts.take(cells, axis=0), self._totals.take(cells, axis=0), np.arange(len(cells))
        means = totals / counts
        most = visits.item(oldest := visits.argmax())
        if 2 * most > (audited := self._audited.get(trial, self.joint_arms.count)) < self.briefing.rounds:
            reach = min(3 * most, self.briefing.rounds)
            formula.audit(means[oldest], counts[oldest], range(audited, reach), self._rewards)
            audited = self._audited[trial] = reach
        spans = _SPANS[: max(2, _SPANS.searchsorted(min(most, audited - most), "right"))]

        # (cells, spans, arms): a rival's index can only rise with the visits.
        arguments = means[:, None], counts[:, None], (visits[:, None] + spans)[:, :, None]
        later = formula(*arguments)
        formula.check_rising("visits", later, arguments, axis=1)
        leaders = later[:, 0].argmax(axis=1)
        self._check_defined(later[rows, 0, leaders], means[rows, leaders], counts[rows, leaders], visits)
        later[rows, :, leaders] = -np.inf

        # (cells, spans): the leader's mean may fall about as far as noise would take it within the span.
        mean, count = means[rows, leaders][:, None], counts[rows, leaders][:, None]
        drops = np.maximum.accumulate(1.5 * self.briefing.sigma * np.sqrt(spans) / (count + spans), axis=1)
        floors = np.maximum(mean - drops, self._rewards[0])
        arguments = floors, count + spans, visits[:, None] + (spans > 0)
        least = formula(*arguments)
        safe = np.logical_and.accumulate(least > later.max(axis=2), axis=1)
        formula.check_rising("counts", least[:, 1:], tuple(argument[:, 1:] for argument in arguments), axis=1)
        longest = safe[:, 1:].sum(axis=1)

        corridors = np.empty((len(cells), CURVED_FIELDS))
        corridors[:] = OPEN
        floor = floors[rows, longest]
        corridors[:, LOW] = corridors[:, LOW_SLOPE] = floor + 1e-15 * abs(floor) * (floor > self._rewards[0])
        corridors[:, COUNT], corridors[:, TOTAL] = count[:, 0], totals[rows, leaders]
        return leaders, spans[longest].astype(np.int64) + 1, corridors

    def _make(self, trial: int | None) -> Index:
        briefing = _CommonBriefing(**vars(self.briefing)) if trial is None else self.briefings[trial]
        policy = self._kind.__new__(self._kind)
        vars(policy).update(briefing=briefing, joint_arms=self.joint_arms)
        policy.__init__(briefing, **self._params(trial or 0))  # type: ignore[misc]
        return policy

    @staticmethod
    def _check_defined(values: Floats, *arguments: Any) -> None:
        if math.isnan(values.item(row := values.argmax())):
            raise RefusalError(f"its index({', '.join(f'{argument[row]:.6g}' for argument in arguments)}) is NaN")
