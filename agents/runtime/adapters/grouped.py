"""Plays a `GroupAgent`."""

from collections.abc import Sequence

import numpy as np

from unspoken.agents.grouped import GroupAgent, Observations, Request
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.messages import Wake
from unspoken.protocol.orders import Orders, pack_orders
from unspoken.protocol.problems import PROBLEMS

_I32, _I64, _F64 = np.dtype("<i4"), np.dtype("<i8"), np.dtype("<f8")


class GroupAdapter:
    """`recorded` collects (trial, name, value). No one trial is to blame for an exception."""

    trial = -1

    def __init__(self, briefings: Sequence[Briefing], agent: GroupAgent) -> None:
        self._agent, self._joint_arms = agent, JointArms(briefings[0].arms).count
        self._shows_actions = PROBLEMS[briefings[0].problem].shows_actions
        self.recorded: list[tuple[int, str, float]] = agent.__dict__.setdefault("_recorded", [])

    def learn(self, wake: Wake) -> None:
        keys, rewards = np.frombuffer(wake.keys, _I32).astype(np.intp), np.frombuffer(wake.rewards, _F64)
        differences = np.frombuffer(wake.differences, _I32).reshape(-1, 2) if self._shows_actions else None
        self._agent.observe(Observations(keys, rewards, differences, self._joint_arms))

    def order(self, wake: Wake) -> tuple[int, bytes, bytes]:
        cells, visits = np.frombuffer(wake.cells, _I64), np.frombuffer(wake.visits, _I64)
        orders = self._agent.decide(Request(wake.round, np.frombuffer(wake.states, _I32), cells, visits))
        if not isinstance(orders, Orders):
            raise TypeError(f"decide must return Orders, not {type(orders).__name__}")
        return pack_orders(orders)
