"""Learns clusters that nobody is told, in problem C. It is this project's, and its regret is measured, not proved."""

import math

import numpy as np

from unspoken.agents import Briefing, Play, Script, pull
from unspoken.agents.algorithms.latent.votes import Votes
from unspoken.agents.estimators import ClippedMeans, Clustering, standard_error

FIRST_CYCLES = 3  # before which no outlier is clipped
PERIOD_DIVISOR = 6  # a period adds a sixth to the cycles so far
OWN_MARGIN = 0.5  # standard errors by which a state's own mean must agree that a slot is beaten
SPOILT = 4  # standard errors of a shortfall that shows another player's deviation
CHECK = 32  # visits


class AgnosticC(Script):
    """Players cycle through the joint arms, and close those that are beaten. Each pools states by its own sorting.

    They need not sort alike, since rewards keep them in step: one who finds a slot beaten deviates in it for a period,
    and the others see its rewards fall.
    """

    problem = "C"
    settles = True

    def __init__(self, briefing: Briefing) -> None:
        self.clustering, self.votes = Clustering(briefing), Votes.if_worthwhile(self)

    def play(self, state: int) -> Play:
        count = self.joint_arms.count
        visits = (yield from self.votes.trust(state)) if self.votes else 0
        while True:
            joint_arm, bar, cycles = yield from self.learn(state)
            visits += cycles * count
            while True:  # players who ended on different arms see that at the same check, and start over together
                check = count << ((visits + CHECK) // count).bit_length()
                yield pull(joint_arm, check - CHECK - visits, quiet=True)
                seen, visits = (yield pull(joint_arm, CHECK)), check
                if seen.rewards.sum() < self.least(bar, CHECK):
                    break

    def learn(self, state: int) -> Play:
        """A cycle has a slot for each joint arm, and a closed slot is filled with the first that is open.

        Returns the last one open, the mean that it should at least have, and the cycles played.
        """
        slots, rewards = np.arange(self.joint_arms.count), ClippedMeans(self)
        sabotage = self.joint_arms.deviate(slots, self.briefing.player)
        is_open, beaten = slots >= 0, slots < 0
        counts, totals, earlier = np.zeros((3, len(slots)))  # the first two leave out periods that were spoilt
        cycles, bar = 0, -math.inf
        while np.count_nonzero(is_open) > 1:
            times, first = max(FIRST_CYCLES - cycles, cycles // PERIOD_DIVISOR, 1), is_open.argmax()
            cycle = np.where(beaten, sabotage, np.where(is_open, slots, first))
            yield pull(cycle, times, into=rewards, labels=np.where(is_open, slots, -1), signal=beaten.any())
            cycles += times
            recent = rewards.means * cycles - earlier
            earlier += recent
            is_open &= ~beaten & (recent >= self.least(bar, times))
            if not is_open.any():  # each has objected to another's favourite
                return first, bar, cycles
            counts, totals = counts + times * is_open, totals + recent * is_open
            belief = self.clustering.place(state, counts, means := totals / np.maximum(counts, 1))
            bar = (belief.means - belief.errors)[is_open].max()
            beaten = is_open & (belief.upper < bar) & (means < bar - OWN_MARGIN * standard_error(self.briefing, cycles))
        return is_open.argmax(), bar, cycles

    def least(self, bar: float, count: int) -> float:
        """The sum below which so many rewards were spoilt. Too few say nothing, as one outlier could explain them."""
        return count * (bar - SPOILT * standard_error(self.briefing, count)) if count >= FIRST_CYCLES else -math.inf
