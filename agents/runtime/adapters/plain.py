"""Plays a plain `Agent` for each trial."""

import functools
import operator
from array import array
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from unspoken.agents.agent import Agent, Observation
from unspoken.agents.errors import IllegalArmError
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.messages import Wake
from unspoken.protocol.orders import FOREVER, OBSERVE, SIGNAL
from unspoken.protocol.problems import PROBLEMS

_INTEGERS = (int, np.integer)
_NONE: dict[int, Any] = {}


class PlainAdapter:
    """Turns each action into an order for one visit. `trial` is that of the agent that ran last.

    It runs every round on a few numbers, for which numpy would cost more than all the rest.
    """

    def __init__(self, briefings: Sequence[Briefing], make: Callable[[int], Agent]) -> None:
        self.trial, self._make = 0, make
        self.recorded: list[tuple[int, str, float]] = []
        self._agents: list[Agent] = []
        self._joint, self._player, self._states = JointArms(briefings[0].arms), briefings[0].player, briefings[0].states
        self._others = self._joint.others(self._player)
        self._stride, self._arms = self._joint.strides[self._player], self._joint.arms[self._player]
        self._split = functools.lru_cache(4096)(self._joint.split)
        self._problem = PROBLEMS[briefings[0].problem]

    def learn(self, wake: Wake) -> None:
        (_, shows_actions, shows_collisions, shows_draws), count = self._problem, self._joint.count
        signals = lost = _NONE
        if wake.differences:
            pairs = array("i", wake.differences)
            signals = dict(zip(pairs[::2], pairs[1::2], strict=True))
            lost = dict(zip(signals, array("d", wake.draws), strict=False))
        round, rewards = wake.round - 1, array("d", wake.rewards)
        for place, key in enumerate(array("i", wake.keys)):
            self.trial, state = divmod(key // count, self._states)
            agent, intended, reward = self._agents[self.trial], key % count, rewards[place]
            joint_action = self._split(signals.get(place, intended)) if shows_actions else None
            draw = lost.get(place, reward) if shows_draws else None
            collided = place in signals if shows_collisions or draw else None
            arm = intended // self._stride % self._arms
            agent.observe(tuple.__new__(Observation, (round, state, arm, reward, joint_action, collided, draw)))
            if "_recorded" in agent.__dict__:
                self._collect(agent)

    def order(self, wake: Wake) -> tuple[int, bytes, bytes]:
        table: list[int] = []
        for self.trial, state in enumerate(array("i", wake.states)):
            if wake.round == 0:
                self._agents.append(self._make(self.trial))
            agent = self._agents[self.trial]
            joint_arm, unknown = self._read(agent.act(state))
            mode = OBSERVE + SIGNAL * agent.__dict__.pop("_signalling", False)
            table += (self.trial * self._states + state, 1, FOREVER, unknown, mode, joint_arm, 1)
            if "_recorded" in agent.__dict__:
                self._collect(agent)
        return 1, array("q", table).tobytes(), b""

    def _collect(self, agent: Agent) -> None:
        self.recorded += [(self.trial, name, value) for name, value in agent.__dict__.pop("_recorded")]

    def _read(self, action: Any) -> tuple[int, int]:
        """The intended joint arm, and the mask of players whose coordinate it leaves unknown."""
        if isinstance(action, _INTEGERS) and 0 <= action < self._arms:
            return int(action) * self._stride, self._others
        joint = self._joint
        if hasattr(action, "reshape"):  # an array or a scalar of numpy, JAX or torch
            action = action.reshape(-1).tolist()
        if not isinstance(action, (tuple, list)):
            return self._term(action, action, self._player), self._others
        if isinstance(action, list) and len(action) == 1:
            return self._term(action[0], action[0], self._player), self._others
        if len(action) != len(joint.arms):
            raise IllegalArmError(f"act returned {action!r}, but a joint arm has {len(joint.arms)} coordinates")
        joint_arm = unknown = 0
        for player, arm in enumerate(action):
            if type(arm) is int and 0 <= arm < joint.arms[player]:
                joint_arm += arm * joint.strides[player]
            elif arm is None and player != self._player:
                unknown |= 1 << player
            else:
                joint_arm += self._term(action, arm, player)
        return joint_arm, unknown

    def _term(self, action: Any, arm: Any, player: int) -> int:
        arms = self._joint.arms[player]
        try:
            if 0 <= (number := operator.index(arm.item() if hasattr(arm, "item") else arm)) < arms:
                return number * self._joint.strides[player]
        except (TypeError, ValueError, RuntimeError):
            pass
        raise IllegalArmError(
            f"illegal arm: act returned {action!r}, but player {player}'s arms are the integers 0 to {arms - 1}"
        )
