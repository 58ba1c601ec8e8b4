"""Phases that scripts for collision games share. Play one with `yield from`."""

import math
from collections.abc import Generator, Sequence
from typing import TypeVar

import numpy as np

from unspoken.agents.pulls import Pull, Seen, pull, round_begins
from unspoken.protocol.arrays import Ints
from unspoken.protocol.matching import best_matching

__all__ = ["best_matching", "find_chair", "find_rank", "in_turn", "opening", "receive", "send"]

Result = TypeVar("Result")
Phase = Generator[Pull, Seen, Result]


def in_turn(arms: Sequence[int] | Ints, start: int) -> Ints:
    """The cycle of these arms, from the one at `start`. Players with distinct starts never collide."""
    return np.roll(arms, -start)


def find_chair(arms: Sequence[int] | Ints, rng: np.random.Generator, deadline: float = math.inf) -> Phase[int]:
    """Pick among these arms at random until a round has no collision, or round `deadline` begins. Returns the last."""
    while True:
        seen = yield pull(arm := int(arms[int(rng.integers(len(arms)))]), rewards=False)
        if not seen.collided.any() or seen.round >= deadline:
            return arm


def find_rank(chair: int, arms: int) -> Phase[tuple[int, int]]:
    """For players on distinct chairs, in 2K rounds: wait for 2·chair, and then move up an arm each round.

    Every pair meets once, while the one on the higher chair waits. Returns this one's rank, and the number of players.
    """
    waiting = yield pull(chair, 2 * chair, rewards=False)
    moving = yield pull((chair + 1 + np.arange(2 * (arms - chair))) % arms, rewards=False, signal=True)
    players = min(1 + int(waiting.collided.sum() + moving.collided.sum()), arms)
    return min(int(waiting.collided.sum()), players - 1), players


def opening(arms: int, rounds: int, rng: np.random.Generator) -> Phase[tuple[int, int]]:
    """From round 0: look for a chair for ⌈K·e·ln T⌉ rounds, and then `find_rank`."""
    deadline = math.ceil(arms * math.e * math.log(max(rounds, 2)))
    chair = yield from find_chair(range(arms), rng, deadline)
    yield pull(chair, quiet=True, until=round_begins(deadline))
    return (yield from find_rank(chair, arms))


def send(numbers: Sequence[int] | Ints, bits: int, home: int, receiver: int) -> Phase[None]:
    """Each number's bits, lowest first. A 1 is a visit to the `receiver`'s arm, and a 0 is staying at `home`."""
    ones = np.asarray(numbers)[:, None] >> np.arange(bits) & 1
    yield pull(np.where(ones, receiver, home).ravel(), quiet=True, signal=True)


def receive(count: int, bits: int, home: int) -> Phase[Ints]:
    """The `count` numbers that another player is sending."""
    seen = yield pull(home, count * bits, rewards=False)
    numbers: Ints = seen.collided.reshape(count, bits) @ (1 << np.arange(bits))
    return numbers
