"""This project's algorithm for heavy tails in problem C."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unspoken.agents.estimators.betting import BettingBounds, betting_level
from unspoken.agents.grouped import GroupAgent, Observations, Request
from unspoken.agents.keys import distinct, ranks
from unspoken.agents.parameters import number, require_room
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import FOREVER, OBSERVE, SILENT, Orders

# In cycles of a leg. Reviews come often because a slot that only some players have dropped is costly until all have.
_FIRST_REVIEW, _LEAST_INTERVAL, _INTERVAL_DIVISOR = 4, 2, 16


class Leg(NamedTuple):
    """The visits from `start` to `end`, which cycle through `slots` slots. After them, `player` keeps one arm."""

    player: int
    slots: int
    start: int
    end: int


def legs(briefing: Briefing, patience: float) -> list[Leg]:
    """One for each player with several arms. The last never ends, and no other takes over half of what is left."""
    players = [player for player, arms in enumerate(briefing.arms) if arms > 1]
    schedule, start = [], 0
    for player in players:
        slots = math.prod(briefing.arms[player:])
        room = (briefing.rounds // briefing.states - start) // (2 * slots)
        cycles = max(1, min(math.ceil(patience * math.sqrt(briefing.rounds)), room))
        schedule.append(Leg(player, slots, start, FOREVER if player == players[-1] else start + cycles * slots))
        start = schedule[-1].end
    return schedule


class Relay(GroupAgent):
    """Players drop poor joint arms in private, and settle on their own arms one after another.

    A leg cycles through one slot for each joint arm of the players who have yet to settle. A player plays its part of
    the slots that it still holds, and fills the others with its part of the first slot that it holds. So the best slot
    is played truly for as long as all hold it, and no slot can look better than that one, whatever is played in it.
    """

    problem = "C"
    settles = True

    def __init__(self, briefings: Sequence[Briefing], gamma: float = 1.4, patience: float = 4) -> None:
        super().__init__(briefings)
        briefing = self.briefing
        require_room(self.cell_count * self.joint_arms.count)
        gamma, schedule = number("gamma", gamma, 0.01, 10), legs(briefing, number("patience", patience, 0.01, 1e6))
        moves = briefing.arms[briefing.player] > 1
        self._views = [_LegView(self, leg, gamma) for leg in schedule if moves and leg.player <= briefing.player]
        self._starts = np.array([0, *(view.leg.end for view in self._views)])
        """Of the legs in which this player learns, and then of the rest of the game."""
        self._leg, self._visits = np.zeros((2, self.cell_count), np.int64)

    def observe(self, seen: Observations) -> None:
        # An order states only this player's arm, so a visit's slot follows from its count.
        cells = seen.cells
        visits, current = self._visits[cells] + ranks(cells), self._leg[cells]
        np.add.at(self._visits, cells, 1)
        for index in range(current.min(), current.max() + 1):
            within = current == index
            self._views[index].learn(cells[within], visits[within], seen.rewards[within])

    def decide(self, request: Request) -> Orders:
        cells, visits, player = request.cells, request.visits, self.briefing.player
        current = self._starts.searchsorted(visits, "right") - 1
        self._leg[cells], self._visits[cells] = current, visits
        steps = self._views[current.min()].leg.slots if current.min() < len(self._views) else 1
        own_arms, repeats = np.zeros((2, len(cells), steps), np.int64)
        repeats[:, 0] = 1  # all that a player needs once it plays a single arm
        ends, learning = np.full(len(cells), FOREVER), np.zeros(len(cells), bool)
        for index in distinct(current).tolist() if self._views else ():
            rows = (current == index).nonzero()[0]
            view = self._views[min(index, len(self._views) - 1)]
            view.review(cells[rows], visits[rows])
            if index == len(self._views):  # its own leg is over
                own_arms[rows, 0] = view.own_arms[view.favourite[cells[rows]]]
            else:
                own_arms[rows, : view.leg.slots] = view.cycle(cells[rows], visits[rows])
                learning[rows] = view.due[cells[rows]] < FOREVER
                ends[rows] = np.minimum(view.due[cells[rows]], view.leg.end)
                repeats[rows, : view.leg.slots] |= learning[rows, None]
        joint_arms, mode = own_arms * self.joint_arms.strides[player], np.where(learning, OBSERVE, SILENT)
        return Orders(cells, joint_arms, repeats, ends - visits, unknown=self.joint_arms.others(player), mode=mode)


class _LegView:
    """One player's view of one leg, in every cell."""

    def __init__(self, agent: GroupAgent, leg: Leg, gamma: float) -> None:
        self.leg, self._briefing, self._gamma = leg, agent.briefing, gamma
        cells = agent.cell_count
        self._slots = np.arange(leg.slots)
        self.own_arms = agent.joint_arms.part(self._slots, agent.briefing.player)
        self._bounds = BettingBounds(cells * leg.slots, agent.briefing.epsilon, agent.briefing.v)
        self._held = np.ones((cells, leg.slots), bool)
        self.favourite = np.zeros(cells, np.int64)
        self.due = np.full(cells, min(leg.start + _FIRST_REVIEW * leg.slots, leg.end))
        """The visit of each cell's next review, or FOREVER once the slots held agree on this player's arm."""

    def learn(self, cells: Ints, visits: Ints, rewards: Floats) -> None:
        keys = cells * self.leg.slots + (visits - self.leg.start) % self.leg.slots
        held = self._held.take(keys)
        self._bounds.add(keys[held], rewards[held])

    def review(self, cells: Ints, visits: Ints) -> None:
        """Where a review is due, drop the slots whose upper bound lies below the best estimate."""
        due = visits == self.due[cells]
        if not due.any():
            return
        leg, cells, visits = self.leg, cells[due], visits[due]
        cycles, held = (visits - leg.start) // leg.slots, self._held[cells]
        rows, slots = held.nonzero()
        keys, pulls = cells[rows] * leg.slots + slots, cycles[rows]
        level = self._gamma * betting_level(self._briefing.rounds, leg.slots, pulls)
        estimates = np.full(held.shape, -np.inf)
        estimates[held], upper = self._bounds.estimate_and_upper(keys, pulls, level)
        favourite = self.favourite[cells] = estimates.argmax(axis=1)
        held[rows, slots] = upper >= estimates.max(axis=1)[rows]
        held[np.arange(len(cells)), favourite] = True
        self._held[cells] = held
        undecided = (held & (self.own_arms != self.own_arms[favourite, None])).any(axis=1)
        following = visits + leg.slots * np.maximum(_LEAST_INTERVAL, cycles // _INTERVAL_DIVISOR)
        self.due[cells] = np.where(undecided, np.minimum(following, leg.end), FOREVER)

    def cycle(self, cells: Ints, visits: Ints) -> Ints:
        """This player's arms (cells, slots), from the slot of each cell's next visit on."""
        held = self._held[cells]
        # The first slot held is one that players mostly agree on. The last player has nobody to agree with.
        filler = self.favourite[cells] if self.leg.end == FOREVER else held.argmax(axis=1)
        slots = (visits[:, None] - self.leg.start + self._slots) % self.leg.slots
        return self.own_arms[np.where(np.take_along_axis(held, slots, axis=1), slots, filler[:, None])]
