"""Runs plain agents on the grouped interface, with orders for one visit."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from unspoken.agents.agent import Agent, Observation
from unspoken.agents.grouped import GroupAgent, Observations, Request
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import Orders


class IllegalArmError(Exception):
    """An agent's `act` returned something that is not one of its arms."""


class Adapter(GroupAgent):
    """`trial` is the trial whose agent ran last, for blaming an exception."""

    def __init__(self, briefings: Sequence[Briefing], make: Callable[[Briefing], Agent]) -> None:
        super().__init__(briefings)
        self.trial, self._round = 0, 0
        self._make = make
        self._agents: list[Agent] = []
        self._player = self.briefing.player
        self._others = self.joint_arms.others(self._player)
        self._first_cells = np.arange(len(briefings)) * self.briefing.states

    def observe(self, seen: Observations) -> None:
        states, joint = self.briefing.states, self.joint_arms
        stride, arms = joint.strides[self._player], joint.arms[self._player]
        played = dict(seen.differences.tolist()) if seen.differences is not None else None
        for place, (key, reward) in enumerate(zip(seen.keys.tolist(), seen.rewards.tolist(), strict=True)):
            cell, intended = divmod(key, joint.count)
            self.trial, state = divmod(cell, states)
            joint_action = None if played is None else joint.split(played.get(place, intended))
            agent = self._agents[self.trial]
            agent.observe(Observation(self._round, state, intended // stride % arms, reward, joint_action))
            if "_recorded" in agent.__dict__:
                self._collect(agent)

    def decide(self, request: Request) -> Orders:
        self._round = request.round
        joint_arms, unknown = [], []
        for self.trial, state in enumerate(request.states.tolist()):
            if request.round == 0:
                self._agents.append(self._make(self.briefings[self.trial]))
            agent = self._agents[self.trial]
            joint_arm, mask = self._read(agent.act(state))
            joint_arms.append(joint_arm)
            unknown.append(mask)
            if "_recorded" in agent.__dict__:
                self._collect(agent)
        return Orders(self._first_cells + request.states, np.array(joint_arms), visits=1, unknown=np.array(unknown))

    def _collect(self, agent: Agent) -> None:
        entries = [(self.trial, name, value) for name, value in agent.__dict__.pop("_recorded")]
        self.__dict__.setdefault("_recorded", []).extend(entries)

    def _read(self, action: Any) -> tuple[int, int]:
        """The intended joint arm, and the mask of players whose coordinate it leaves unknown."""
        joint = self.joint_arms
        if not isinstance(action, (tuple, list)) and not (isinstance(action, np.ndarray) and action.ndim):
            return self._term(action, action, self._player), self._others
        if len(action) != len(joint.arms):
            raise IllegalArmError(f"act returned {action!r}, but a joint arm has {len(joint.arms)} coordinates")
        joint_arm = unknown = 0
        for player, arm in enumerate(action):
            if arm is None and player != self._player:
                unknown |= 1 << player
            else:
                joint_arm += self._term(action, arm, player)
        return joint_arm, unknown

    def _term(self, action: Any, arm: Any, player: int) -> int:
        arms = self.joint_arms.arms[player]
        try:
            if 0 <= (number := operator.index(arm)) < arms:
                return number * self.joint_arms.strides[player]
        except TypeError:
            pass
        raise IllegalArmError(
            f"illegal arm: act returned {action!r}, but player {player}'s arms are the integers 0 to {arms - 1}"
        )
