"""SIC-MMAB (Boursier and Perchet, 2019), with the first phase and the radius of its author's code."""

import itertools
import math

import numpy as np

from unspoken.agents import Briefing, Play, Script, pull
from unspoken.agents.collisions import Phase, in_turn, opening, receive, send
from unspoken.agents.estimators import Intervals
from unspoken.agents.parameters import log_horizon, require_sensing
from unspoken.protocol.arrays import Ints


class SICMMAB(Script):
    """Players explore in step, send each other their totals through collisions, and so accept and reject arms alike."""

    problem = "collision-sensing"
    settles = True
    assumes_unit_means = True

    def __init__(self, briefing: Briefing) -> None:
        require_sensing(briefing)

    def play(self, state: int) -> Play:
        briefing, arms = self.briefing, self.joint_arms.count
        rank, players = yield from opening(arms, briefing.rounds, np.random.default_rng(briefing.private_seed))
        own, active, samples = Intervals(self), np.arange(arms), 0
        sent, pooled = np.zeros((2, arms), int)
        for phase in itertools.count(math.ceil(math.log2(players)) + 1):
            yield pull(in_turn(active, rank), 2**phase, into=own)
            # What rounding leaves out of one phase's total goes into the next.
            news = np.clip(np.rint(own.means * own.counts - sent)[active], 0, 2 ** (phase + 1) - 1).astype(int)
            sent[active] += news
            pooled[active] += yield from self.talk(news, phase + 1, active[:players], rank)
            samples += players * 2**phase

            means = pooled[active] / samples
            radius = 2 * briefing.sigma * math.sqrt(2 * log_horizon(briefing.rounds) / samples)
            ordered = np.sort(means)[::-1]
            accepted = means - radius > (ordered[players] + radius if len(active) > players else -math.inf)
            rejected = means + radius < ordered[players - 1] - radius
            if rank < accepted.sum():
                return active[accepted][rank]
            rank, players = rank - int(accepted.sum()), players - int(accepted.sum())
            active = active[~accepted & ~rejected]
            self.record("active arms", len(active))

    def talk(self, news: Ints, bits: int, homes: Ints, rank: int) -> Phase[Ints]:
        """Each player sends its news to each other in turn. Returns the sum of everyone's."""
        total = news.copy()
        for sender, receiver in itertools.permutations(range(len(homes)), 2):
            if rank == sender:
                yield from send(news, bits, homes[rank], homes[receiver])
            elif rank == receiver:
                total += yield from receive(len(news), bits, homes[rank])
            else:
                yield pull(homes[rank], len(news) * bits, quiet=True)
        return total
