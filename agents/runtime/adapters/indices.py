"""Plays an `Index`: the leader is held while a bound on its index stays above a bound on every rival's."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from unspoken.agents.grouped import GroupAgent, Observations, Request
from unspoken.agents.index import Index
from unspoken.agents.runtime.adapters.common_briefing import CommonBriefing, PerTrialError
from unspoken.agents.runtime.adapters.formula import Formula
from unspoken.agents.runtime.adapters.index_corridors import STRETCHES, Arms, hold_leaders, leaders_of
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import CURVED_FIELDS, OPEN, Orders
from unspoken.protocol.problems import COLLISION_PROBLEMS

_ELEMENTS_AT_ONCE = 2**16
_CROWD = 8
_PATIENCE = 15  # once holds were not worth proving, the requests that pass before they are tried again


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
        self._per_trial, self._untried = False, 0
        # Players who share their arms would collide for ever if all numbered them alike.
        self._arms: Ints | None = None
        if self.briefing.problem in COLLISION_PROBLEMS:
            generators = (np.random.default_rng(briefing.private_seed) for briefing in briefings)
            self._arms = np.array([rng.permutation(self.joint_arms.count) for rng in generators])
            self._own_keys = self.keys_of(np.arange(len(briefings))[:, None], self._arms).argsort(axis=None)

    def observe(self, seen: Observations) -> None:
        keys = seen.keys if self._arms is None else self._own_keys[seen.keys]
        np.add.at(self._counts.ravel(), keys, 1.0)
        np.add.at(self._totals.ravel(), keys, seen.rewards)
        rewards = seen.rewards
        self._rewards = (
            min(self._rewards[0], rewards.item(rewards.argmin())),
            max(self._rewards[1], rewards.item(rewards.argmax())),
        )

    def decide(self, request: Request) -> Orders:
        with np.errstate(all="ignore"):  # an index may be infinite, or NaN where it cannot matter
            orders = self._orders(request)
        if self._arms is None:
            return orders
        return orders._replace(
            joint_arms=self._arms[orders.cells[:, None], orders.joint_arms.reshape(len(orders.cells), -1)]
        )

    def _orders(self, request: Request) -> Orders:
        cells, visits, count = request.cells, request.visits, self.joint_arms.count
        if count == 1:
            return Orders(cells, np.zeros_like(cells))
        if visits.item(visits.argmin()) >= count:
            leaders, spans, corridors = self._hold(cells, visits)
            return Orders(cells, leaders, visits=spans, corridors=corridors)
        steps, ready = min(count, self.max_steps), visits >= count
        joint_arms, spans = (visits[:, None] + np.arange(steps)) % count, np.minimum(count - visits, steps)
        if ready.any():
            joint_arms[ready, 0], spans[ready] = self._hold(cells[ready], visits[ready])[0], 1
        return Orders(cells, joint_arms, visits=spans)

    def _hold(self, cells: Ints, visits: Ints) -> tuple[Ints, Ints | int, Floats | None]:
        """Each cell's leader, and the visits and the corridor of its order."""
        size = max(1, _ELEMENTS_AT_ONCE // (STRETCHES * self.joint_arms.count))
        if not self._per_trial and len(cells) <= size:
            try:
                return self._hold_some(None, cells, visits)
            except PerTrialError:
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
                leaders[part], spans[part], corridors[part] = *found[:2], OPEN if found[2] is None else found[2]
        return leaders, spans, corridors

    def _hold_some(self, trial: int | None, cells: Ints, visits: Ints) -> tuple[Ints, Ints | int, Floats | None]:
        formula = self._formulas.get(trial) or self._formulas.setdefault(trial, Formula(self._make(trial)))
        counts, totals = self._counts.take(cells, axis=0), self._totals.take(cells, axis=0)
        arms = Arms(counts, totals, totals / counts, visits[:, None] + 0.0, self._rewards)
        most = visits.item(oldest := visits.argmax())
        if 2 * most > (audited := self._audited.get(trial, self.joint_arms.count)) < self.briefing.rounds:
            reach = min(3 * most, self.briefing.rounds)
            formula.audit(arms.means[oldest], counts[oldest], range(audited, reach), self._rewards)
            audited = self._audited[trial] = reach
        crowded = self.briefing.states >= _CROWD and len(cells) >= _CROWD
        if crowded and self._untried:
            self._untried -= 1
            return leaders_of(formula, arms)[0], 1, None
        held = hold_leaders(formula, arms, self.briefing.sigma, min(most, audited - most), crowded)
        self._untried = _PATIENCE if held[2] is None else 0
        return held

    def _make(self, trial: int | None) -> Index:
        briefing = CommonBriefing(**vars(self.briefing)) if trial is None else self.briefings[trial]
        policy = self._kind.__new__(self._kind)
        vars(policy).update(briefing=briefing, joint_arms=self.joint_arms)
        policy.__init__(briefing, **self._params(trial or 0))  # type: ignore[misc]
        return policy
