"""DPE1 (Wang, Proutiere, Ariu, Jedra and Russo, 2020)."""

import math

import numpy as np

from unspoken.agents import Briefing, Play, Script, collides, pull
from unspoken.agents.collisions import Phase, find_rank, in_turn
from unspoken.agents.estimators import bernoulli_kl
from unspoken.agents.parameters import require_sensing

IDLE_GROWTH = 0.005  # with nothing to explore, the leader looks again once time has grown by this share


class DPE1(Script):
    """All take turns on a list of M arms. One leader explores, and announces each change of the list by collisions."""

    problem = "collision-sensing"
    assumes_spare_arm = True

    def __init__(self, briefing: Briefing) -> None:
        require_sensing(briefing)
        self.arms, self.rng = self.joint_arms.count, np.random.default_rng(briefing.private_seed)

    def play(self, state: int) -> Play:
        rank, players = yield from find_rank((yield from self.take_chair()), self.arms)
        yield from self.follow(rank, list(range(players))) if rank else self.lead(list(range(players)))

    def take_chair(self) -> Phase[int]:
        """Blocks of K + 1 rounds. Those with no chair yet wait on the last arm, where each of the others looks once."""
        last, chair = self.arms - 1, None
        while True:
            arm = int(self.rng.integers(last)) if chair is None else chair
            if not (yield pull(arm, rewards=False)).collided.any():
                chair = arm
            seen = yield pull(
                [last if chair in (None, turn) else arm for turn in range(self.arms)], rewards=False, signal=True
            )
            if not seen.collided.any():
                return arm

    def lead(self, listed: list[int]) -> Play:
        (counts, totals), bounded, now = np.zeros((2, self.arms)), True, 0
        while True:
            means = totals / np.maximum(counts, 1)
            others = [arm for arm in range(self.arms) if arm not in listed]
            weakest, rival = min(listed, key=means.item), max(others, key=means.item)
            if means[rival] > means[weakest] and counts[rival]:
                yield from self.announce(listed, weakest, rival)
                listed[listed.index(weakest)] = rival
                continue
            level = math.log(max(now, 3)) + 4 * math.log(math.log(max(now, 3)))
            normal = (means - means[weakest]) ** 2 / (2 * self.briefing.sigma**2)
            plausible = counts * (bernoulli_kl(means, means[weakest]) if bounded else normal) <= level
            promising, turns = [arm for arm in others if plausible[arm]], list(listed)
            if now and promising and self.rng.random() < 0.5:
                turns[listed.index(weakest)] = promising[self.rng.integers(len(promising))]
            seen = yield pull(turns, 1 if promising else 1 + min(int(IDLE_GROWTH * now / len(turns)), 4096))
            counts[turns] += len(seen.rewards)
            totals[turns] += seen.rewards.sum(axis=0)
            bounded, now = bounded and abs(seen.rewards - 0.5).max() <= 0.5, seen.round

    def announce(self, listed: list[int], leaving: int, joining: int) -> Phase[None]:
        """It holds an arm through three passes, so that each follower meets it once in each."""
        if len(listed) > 1:
            yield pull(
                [listed[0], leaving, joining], repeats=[len(listed), len(listed), self.arms], quiet=True, signal=True
            )

    def follow(self, rank: int, listed: list[int]) -> Play:
        while True:
            turns, sweep = in_turn(listed, rank), in_turn(range(self.arms), rank)
            seen = yield pull(turns, quiet=True, until=collides)
            if seen.visits % len(turns):
                yield pull(turns[seen.visits % len(turns) :], quiet=True)
            leaving = turns[(yield pull(turns, rewards=False)).collided.argmax()]
            listed[listed.index(leaving)] = sweep[(yield pull(sweep, rewards=False)).collided.argmax()]
