"""Plays a `GroupAgent`."""

from collections.abc import Sequence

import numpy as np

from unspoken.agents.grouped import GroupAgent, Observations, Request
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.messages import Wake
from unspoken.protocol.orders import Orders, pack_orders
from unspoken.protocol.problems import PROBLEMS

_I32, _I64 = np.dtype("<i4"), np.dtype("<i8")


class GroupAdapter:
    """`recorded` collects (trial, name, value). No one trial is to blame for an exception."""

    trial = -1

    def __init__(self, briefings: Sequence[Briefing], agent: GroupAgent) -> None:
        self._agent, self._joint_arms = agent, JointArms(briefings[0].arms).count
        self._problem = PROBLEMS[briefings[0].problem]
        self.recorded: list[tuple[int, str, float]] = agent.__dict__.setdefault("_recorded", [])

    def learn(self, wake: Wake) -> None:
        self._agent.observe(Observations(wake, self._problem, self._joint_arms))

    def order(self, wake: Wake) -> tuple[int, bytes, bytes]:
        cells, visits = np.frombuffer(wake.cells, _I64), np.frombuffer(wake.visits, _I64)
        orders = self._agent.decide(Request(wake.round, np.frombuffer(wake.states, _I32), cells, visits))
        if not isinstance(orders, Orders):
            raise TypeError(f"decide must return Orders, not {type(orders).__name__}")
        return pack_orders(orders)
