"""This project's algorithm for heavy tails in problem C."""

import math

import numpy as np

from unspoken.agents import FOREVER, Briefing, Play, Script, pull_own
from unspoken.agents.estimators import Bets
from unspoken.agents.parameters import number

# In cycles of a leg. Reviews come often because a slot that only some players have dropped is costly until all have.
FIRST_REVIEW, LEAST_INTERVAL, INTERVAL_DIVISOR = 4, 2, 16


class Relay(Script):
    """Players drop poor joint arms in private, and settle on their own arms one after another.

    A leg cycles through one slot for each joint arm of the players who have yet to settle. A player plays its part of
    the slots that it still holds, and fills the others with its part of the first slot that it holds. So the best slot
    is played truly for as long as all hold it, and no slot can look better than that one, whatever is played in it.
    """

    problem = "C"
    settles = True

    def __init__(self, briefing: Briefing, gamma: float = 1.4, patience: float = 4) -> None:
        self.gamma, self.patience = number("gamma", gamma, 0.01, 10), number("patience", patience, 0.01, 1e6)

    def play(self, state: int) -> Play:
        """There is a leg for each player with several arms. The last never ends, and no other takes over half of what
        is left."""
        briefing, own_arm = self.briefing, 0
        movers = [player for player, arms in enumerate(briefing.arms) if arms > 1]
        visits_left = briefing.rounds // briefing.states
        for player in movers[: movers.index(briefing.player) + 1] if briefing.player in movers else ():
            slots = math.prod(briefing.arms[player:])
            cycles = max(1, min(math.ceil(self.patience * math.sqrt(briefing.rounds)), visits_left // (2 * slots)))
            own_arm = yield from self.play_leg(slots, FOREVER if player == movers[-1] else cycles)
            visits_left -= cycles * slots
        return pull_own(own_arm)

    def play_leg(self, count: int, length: int) -> Play:
        """Play `length` cycles of `count` slots, and return this player's arm in the one with the best estimate."""
        bets, slots, held = Bets(self, self.gamma, arms=count), np.arange(count), np.ones(count, bool)
        own_arms = self.joint_arms.part(slots, self.briefing.player)
        cycles, review, favourite = 0, FIRST_REVIEW, 0
        while cycles < length and np.count_nonzero(own_arms[held] != own_arms[favourite]):
            # The first slot held is one that players mostly agree on. The last player has nobody to agree with.
            filler = own_arms[favourite if length == FOREVER else held.argmax()]
            times = min(review, length) - cycles
            yield pull_own(np.where(held, own_arms, filler), times, into=bets, labels=np.where(held, slots, -1))
            estimates = np.where(held, bets.estimates, -np.inf)
            favourite = int(estimates.argmax())
            held &= bets.upper >= estimates[favourite]
            held[favourite] = True
            cycles += times
            review = cycles + max(LEAST_INTERVAL, cycles // INTERVAL_DIVISOR)
        yield pull_own(own_arms[favourite], (length - cycles) * count, quiet=True)
        return own_arms[favourite]
