"""Plays a `VectorAgent`, with orders of one visit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from unspoken.agents.errors import IllegalArmError, RefusalError
from unspoken.agents.grouped import GroupAgent, Observations, Request
from unspoken.agents.runtime.adapters.common_briefing import CommonBriefing, PerTrialError
from unspoken.agents.vector import TrialRandom, VectorAgent
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import OBSERVE, SIGNAL, Orders


class VectorGroup(GroupAgent):
    def __init__(self, briefings: Sequence[Briefing], kind: type[VectorAgent], params: dict[str, Any]) -> None:
        super().__init__(briefings)
        self._agent, briefing = kind.__new__(kind), CommonBriefing(**vars(self.briefing))
        self._first_cells = np.arange(len(briefings)) * briefing.states
        vars(self._agent).update(
            briefing=briefing,
            briefings=briefings,
            joint_arms=self.joint_arms,
            trials=np.arange(len(briefings)),
            round=0,
            random=TrialRandom([each.private_seed for each in briefings]),
            _recorded=vars(self).setdefault("_recorded", []),
        )
        with _common_only():
            self._agent.__init__(briefing, **params)  # type: ignore[misc]

    def observe(self, seen: Observations) -> None:
        with _common_only():
            self._agent.observe(seen)

    def decide(self, request: Request) -> Orders:
        self._agent.round, count = request.round, self.joint_arms.count
        with _common_only():
            arms = np.asarray(self._agent.act(request.states))
        if arms.dtype.kind not in "iu" or arms.shape != request.states.shape:
            raise IllegalArmError(
                f"act must return an integer for each of {len(request.states)} trials, "
                f"and it returned {arms.dtype} of shape {arms.shape}"
            )
        if len(wrong := arms[(arms < 0) | (arms >= count)]):
            raise IllegalArmError(f"illegal arm: act returned {wrong[0]}, but the joint arms are 0 to {count - 1}")
        return Orders(
            self._first_cells + request.states,
            arms,
            visits=1,
            mode=OBSERVE + SIGNAL * vars(self._agent).pop("_signalling", False),
        )


@contextmanager
def _common_only() -> Iterator[None]:
    try:
        yield
    except PerTrialError as error:
        raise RefusalError(
            f"its briefing's `{error}` differs between trials. `self.briefings` has each trial's own, "
            "and `self.random` draws from their private seeds"
        ) from None
