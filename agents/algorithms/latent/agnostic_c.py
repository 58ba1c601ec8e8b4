"""Learns clusters that nobody is told, in problem C. It is this project's, and its regret is measured, not proved."""

import math
from typing import Any

import numpy as np

from unspoken.agents import Briefing, Play, Script, pull
from unspoken.agents.algorithms.latent.votes import Votes
from unspoken.agents.estimators import ClippedMeans, Clustering, standard_error

FIRST_CYCLES = 3  # before which no outlier is clipped
LEAST_CYCLES, PERIOD_DIVISOR = 4, 3  # a period adds a third to the cycles so far
SPOILT = 4  # standard errors of a shortfall that shows another player's deviation
CHECK = 32  # visits


class AgnosticC(Script):
    """Players cycle through the joint arms, and close those that are beaten. Each pools states by its own sorting.

    They need not sort alike, since rewards keep them in step: one who finds a slot beaten deviates in it for a period,
    and the others see its rewards fall.
    """

    problem = "C"

    def __init__(self, briefing: Briefing) -> None:
        self.clustering, self.votes = Clustering(briefing), Votes.if_worthwhile(self)

    def play(self, state: int) -> Play:
        count = self.joint_arms.count
        visits = (yield from self.votes.trust(state)) if self.votes else 0
        while True:
            joint_arm, bar, visits = yield from self.learn(state, visits)
            while True:  # players who ended on different arms see that at the same check, and start over together
                check = count * 4 ** math.ceil(((visits + CHECK) // count).bit_length() / 2)
                yield pull(joint_arm, check - CHECK - visits, quiet=True)
                seen, visits = (yield pull(joint_arm, CHECK)), check
                if self.spoilt(seen.rewards.sum(), CHECK, bar):
                    break

    def learn(self, state: int, visits: int) -> Play:
        """A cycle has a slot for each joint arm, and a closed slot is filled with the first that is open.

        Returns the last one open, the mean that it should at least have, and the state's visits by then.
        """
        count, rewards, began, bar = self.joint_arms.count, ClippedMeans(self), visits, -math.inf
        slots = np.arange(count)
        sabotage = self.joint_arms.deviate(slots, self.briefing.player)
        is_open, beaten, counts, means = slots >= 0, slots < 0, np.zeros(count), np.zeros(count)
        while np.count_nonzero(is_open) > 1:
            first, turns = is_open.argmax(), (slots + visits) % count
            cycle = np.where(beaten, sabotage, np.where(is_open, slots, first))[turns]
            times = max(LEAST_CYCLES, (visits - began) // count // PERIOD_DIVISOR) if visits > began else FIRST_CYCLES
            labels = np.where(is_open, slots, -1)[turns]
            seen = yield pull(
                cycle, times, into=rewards, labels=labels, signal=bool(np.count_nonzero(beaten)), roughly=visits > began
            )
            visits += seen.visits
            new_counts, new_means = rewards.counts, rewards.means
            is_open &= ~(beaten | self.spoilt(new_counts * new_means - counts * means, new_counts - counts, bar))
            if not np.count_nonzero(is_open):  # each has objected to another's favourite
                return first, bar, visits
            counts, means = np.where(is_open, new_counts, counts), np.where(is_open, new_means, means)
            belief = self.clustering.place(state, counts, means)
            bar = (belief.means - belief.errors)[is_open].max()
            beaten = is_open & (belief.upper < bar)
            if np.count_nonzero(beaten):
                # That spoils a slot for a period, which late in the game may cost more than a near tie does.
                shares = np.where(slots == first, 1 + count - np.count_nonzero(is_open), 1) / count
                gains = (bar - belief.means) * shares * visits * (self.briefing.rounds / seen.round - 1)
                beaten &= gains > times * (bar - belief.means.sum() / count)
        return is_open.argmax(), bar, visits

    def spoilt(self, totals: Any, counts: Any, bar: float) -> Any:
        """Whether rewards fall far short of a mean. Too few say nothing, as one outlier could explain them."""
        enough = np.maximum(counts, FIRST_CYCLES)
        return (counts == enough) & (totals / enough < bar - SPOILT * standard_error(self.briefing, enough))
