"""BEACON (Shi, Xiong, Shen and Yang, 2021). The leader learns only what the followers send it through collisions."""

import math

import numpy as np

from unspoken.agents import Briefing, Play, Script, collides, pull
from unspoken.agents.collisions import Phase, best_matching, in_turn, opening, receive, send
from unspoken.agents.estimators import Intervals
from unspoken.agents.parameters import require_sensing
from unspoken.protocol.arrays import Ints


def orders(pulls: Ints) -> Ints:
    """p = ⌊log₂ pulls⌋. A mean is estimated from the first 2^p samples."""
    return np.log2(pulls).astype(int)


def resolution(order: Ints) -> Ints:
    """A mean is rounded up to ⌈1 + p/2⌉ bits, which is this many steps."""
    return 2 ** (1 + (order + 1) // 2)


class Beacon(Script):
    """For per-player means. A leader gathers changes in everyone's estimates, and assigns an optimistic matching."""

    problem = "collision-sensing"
    assumes_unit_means = True

    def __init__(self, briefing: Briefing) -> None:
        require_sensing(briefing)
        self.arms = self.joint_arms.count
        self.arm_bits = self.arms.bit_length()

    def play(self, state: int) -> Play:
        rng = np.random.default_rng(self.briefing.private_seed)
        self.rank, self.players = yield from opening(self.arms, self.briefing.rounds, rng)
        self.own = Intervals(self)
        seen = yield pull(in_turn(range(self.arms), self.rank), into=self.own)
        self.estimates = self.own.means
        yield from self.follow() if self.rank else self.lead(seen.round)

    def lead(self, now: int) -> Play:
        shape = self.players, self.arms
        matching: Ints = np.arange(self.players)
        pulls, told, means = np.ones(shape, int), np.full(shape, -1), np.zeros(shape)
        began = None
        while True:
            for player, arm in enumerate(matching[1:], 1):
                called = (yield pull(arm, quiet=True, signal=True)).round - 1  # the collision stops the follower
                pulls[player, arm] += 0 if began is None else called - began
                for grown in np.flatnonzero(orders(pulls[player]) > told[player]):
                    change = yield from self.receive_change(matching[0])
                    means[player, grown] += change / resolution(orders(pulls[player, grown]))
            pulls[0], means[0] = self.own.counts, self.estimates
            told = orders(pulls)

            bonus = 2 * self.briefing.sigma * np.sqrt(3 * math.log(now) / 2 ** (told + 1))
            chosen = best_matching(means + bonus)
            for player, arm in enumerate(matching[1:], 1):
                yield pull(arm, quiet=True, signal=True)
                yield from send(chosen[[player, 0]], self.arm_bits, matching[0], arm)
            matching, began = chosen, (yield pull(0, 0)).round
            now = began + 2 ** int(told[np.arange(self.players), matching].min())
            yield from self.sample(matching[0], now - began)

    def follow(self) -> Play:
        home, leader, told, sent = self.rank, 0, np.full(self.arms, -1), np.zeros(self.arms)
        yield pull(home, quiet=True, until=collides)
        while True:
            order = orders(self.own.counts)
            for grown in np.flatnonzero(order > told):
                steps = resolution(order[grown])
                level = math.ceil(min(max(self.estimates[grown], 0), 1) * steps)
                yield from self.send_change(level - round(sent[grown] * steps), home, leader)
                sent[grown] = level / steps
            told = order

            yield pull(home, quiet=True, until=collides)
            chosen = yield from receive(2, self.arm_bits, home)
            yield pull(home, (self.players - 1 - self.rank) * (1 + 2 * self.arm_bits), quiet=True)
            home, leader = chosen % self.arms
            yield from self.sample(home, math.inf)

    def sample(self, arm: int, rounds: float) -> Phase[None]:
        """Pull the arm for these rounds or until a collision, and refresh its estimate at each power of two."""
        while rounds:
            pulls = int(self.own.counts[arm])
            due = 2 ** pulls.bit_length()
            seen = yield pull(arm, int(min(due - pulls, rounds)), into=self.own, until=collides)
            if self.own.counts[arm] == due:
                self.estimates[arm] = self.own.means[arm]
            rounds = 0 if seen.collision else rounds - seen.visits

    def send_change(self, change: int, home: int, leader: int) -> Phase[None]:
        """The sign is the lowest bit. Each bit follows a 1, and a 0 in that place ends the number."""
        code = 2 * abs(change) + (change < 0)
        bits = [bit for place in range(code.bit_length()) for bit in (1, code >> place & 1)]
        yield from send([*bits, 0], 1, home, leader)

    def receive_change(self, home: int) -> Phase[int]:
        code, place, (more,) = 0, 0, (yield from receive(1, 1, home))
        while more and place < 64:
            bit, more = yield from receive(2, 1, home)
            code, place = code + (int(bit) << place), place + 1
        return -(code // 2) if code % 2 else code // 2
