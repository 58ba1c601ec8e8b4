"""Joint arms, numbered in lexicographic order with player 0 as the most significant digit."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

from unspoken.protocol.arrays import Ints

Numbers = TypeVar("Numbers", int, Ints)


class JointArms:
    """Converts between the number of a joint arm and the players' own arms."""

    def __init__(self, arms: Sequence[int]) -> None:
        self.arms = tuple(arms)
        self.count = math.prod(arms)
        self.strides = tuple(math.prod(arms[player + 1 :]) for player in range(len(arms)))

    def split(self, joint_arm: int) -> tuple[int, ...]:
        return tuple([joint_arm // stride % arms for stride, arms in zip(self.strides, self.arms, strict=True)])

    def join(self, own_arms: Sequence[int]) -> int:
        return sum(arm * stride for arm, stride in zip(own_arms, self.strides, strict=True))

    def part(self, joint_arms: Numbers, player: int) -> Numbers:
        """The player's own arm in each joint arm."""
        return joint_arms // self.strides[player] % self.arms[player]

    def deviate(self, joint_arms: Numbers, player: int, shift: Any = 1) -> Numbers:
        """The joint arms that result when this player alone moves its arm cyclically."""
        own = self.part(joint_arms, player)
        moved: Numbers = joint_arms + ((own + shift) % self.arms[player] - own) * self.strides[player]
        return moved

    def others(self, player: int) -> int:
        """The bit mask of every other player, for `Orders.unknown`."""
        return (1 << len(self.arms)) - 1 - (1 << player)
