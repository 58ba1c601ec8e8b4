"""The arrays that the compiled rules read and write.

A *slot* is the place of a player in these tables. A run has every player in its own slot. A replay has one in
slot 0, and so has a team in step, all of whose players give the same orders.
"""

from typing import Any, NamedTuple

import numpy as np

from unspoken.protocol.arrays import Floats, Ints, Records

ADDITIVE, BERNOULLI, RESAMPLED = range(3)
NO_SIGNAL = -1
NEVER = 2**32 - 1  # a count of visits


def _record(**fields: str) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


MATCH = _record(
    round="i8",  # of the clock that is furthest behind
    block_start="i8",
    states="i8",
    idle="i8",  # lapsed orders, over all slots
    fault="i8",  # the cell of an order that was refused
    reward_kind="i8",
    lockstep_from="i8",  # from this round on, every order is cut to one visit
    everyone="i8",  # the mask of all the coordinates that an order names
    shows_signals="?",
    shows_draws="?",
    chaser="?",
    replayed="?",  # joint actions are read from the record
    watched="?",  # intentions are kept
)
CLOCK = _record(
    round="i8",
    expiry="i8",  # no order expires before this round
    sampled="i8",  # how many of the curves' rounds it has reached
    blocked="?",  # its round needs an order
)
SLOT = _record(
    player="i8",
    own="i8",  # its bit among those coordinates
    word="u8",  # of the action, that its arm goes into
    stream="u8",  # of noise; a common reward is one stream for all
    pending="u8",  # visits not yet reported
    differences="u8",
    queued="i8",  # lapsed cells not yet announced
    lapsed="i8",  # those to announce in this wake
    due="?",
)
TRIAL = _record(regret="f8", optimal="i8", disagreements="i8", signals="i8", first_disagreement="i8", states_others="?")
ORDER = _record(
    ends="u4",  # the cell's count of visits at which it lapses; 0 once it has
    changes="u4",  # the count at which it lapses or moves to its next step
    until="i4",
    lapsed_at="u4",  # the first round that it no longer covered
    length="u4",
    step="u4",
    intended="u4",
    part="i4",  # this player's term in its word of the action
    unknown="u4",
    arm="u4",  # this and the mean are those of the last visit's `View`
    mean="f8",
    mode="i1",
    timed="?",
    signals="?",
    has_corridors="?",
    states_others="?",
    queued="?",
)
CELL = _record(
    visits="u4",
    steady_until="u4",  # before this count no order can change, so a visit repeats the last but for its rewards
    idle="u1",  # lapsed orders
    # The rest describe the last visit.
    observed="?",
    optimal="?",
    disagreed="?",
    gap="f8",
)
STEP = _record(
    joint_arm="u4",
    part="i4",
    repeats="u4",
    first_alike="u4",  # the first step with this joint arm, which keeps the count and total for all of them
)
CORRIDOR = _record(
    **dict.fromkeys(("low", "low_slope", "high", "high_slope", "limit", "count", "total"), "f8"),
    **dict.fromkeys(("low_curve", "high_curve", "power"), "f8"),
    bend="f8",  # count^power, as it was when last needed
)
INTENTION = _record(joint_arm="i4", unknown="i4", signals="?")


class World(NamedTuple):
    """The hidden side of a group of trials, and the current block of rounds."""

    parts: Ints  # (players, joint arms): each player's term in its word of the action
    game: Any  # the arrays of one kind of game: see game_interface.py
    states: Ints  # (trials, block + 1); an adaptive nature fills in the next round's
    noise: Floats  # (streams, trials, block × lanes)
    drawn: Ints  # (streams, trials): whether the block's noise is there; silent orders need none
    actions: Ints  # (trials, block, words)

    def arrays(self) -> tuple[Any, ...]:
        return self.parts, *self.game, *self[2:]


class Visit(NamedTuple):
    """One round of one trial."""

    trial: Any
    column: Any  # the round's place in the block
    cell: Any


class View(NamedTuple):
    """What a visit holds for one player."""

    arm: Any  # whose draw it gets
    mean: float  # of that draw
    paid: bool  # whether the draw is its reward, and not 0
    signal: int  # what some problems show of how the visit differed from the order, or NO_SIGNAL
    surprised: bool  # whether that ends an order on alert


class Book(NamedTuple):
    """The standing orders and all that play changes."""

    match: Records  # (1,) MATCH
    clocks: Records  # (1,) CLOCK for all trials, or (trials,) where there is one slot
    slots: Records  # (slots,) SLOT
    trials: Records  # (trials,) TRIAL
    curve_rounds: Ints  # (points,), of which the last ends the game
    curves: Records  # (trials, points) TRIAL, as it stood at each of those
    cells: Records  # (cells,) CELL
    picks: Ints  # (cells, words): the action of the next visit, which is the sum of the orders' parts
    orders: Records  # (cells, slots) ORDER
    steps: Records  # (cells, slots, steps) STEP
    corridors: Records  # (cells, slots, steps) CORRIDOR
    first_steps: Ints  # (joint arms,): scratch, for finding a step's `first_alike`
    queue: Ints  # (slots, cells)
    keys: Ints  # (slots, capacity): this and the next six are the fields of the next wake
    rewards: Floats  # (slots, capacity)
    differences: Ints  # (slots, capacity, 2)
    draws: Floats  # (slots, capacity), where the problem shows them
    current_states: Ints  # (trials,)
    lapsed: Ints  # (slots, cells)
    lapsed_visits: Ints  # (slots, cells)
    intentions: Records  # (slots, trials, block) INTENTION, when watched


def open_book(
    world: World,
    states: int,
    slots: int,
    clocks: int,
    curve_rounds: list[int],
    capacity: int,
    watched: bool,
    draws: bool,
) -> Book:
    """A book in which no cell has an order yet. A wake can report up to `capacity` visits."""
    trials, block, words = world.actions.shape
    cells = trials * states
    book = Book(
        match=np.zeros(1, MATCH),
        clocks=np.zeros(clocks, CLOCK),
        slots=np.zeros(slots, SLOT),
        trials=np.zeros(trials, TRIAL),
        curve_rounds=np.array(curve_rounds, np.int64),
        curves=np.zeros((trials, len(curve_rounds)), TRIAL),
        cells=np.zeros(cells, CELL),
        picks=np.zeros((cells, words), np.int32),
        orders=np.zeros((cells, slots), ORDER),
        steps=np.zeros((cells, slots, 1), STEP),
        corridors=np.zeros((cells, slots, 1), CORRIDOR),
        first_steps=np.zeros(world.parts.shape[1], np.int64),
        queue=np.tile(np.arange(cells), (slots, 1)),
        keys=np.zeros((slots, capacity), np.int32),
        rewards=np.zeros((slots, capacity), np.float64),
        differences=np.zeros((slots, capacity, 2), np.int32),
        draws=np.zeros((slots, capacity * draws), np.float64),
        current_states=np.zeros(trials, np.int32),
        lapsed=np.zeros((slots, cells), np.int64),
        lapsed_visits=np.zeros((slots, cells), np.int64),
        intentions=np.zeros((slots, trials, block * watched), INTENTION),
    )
    book.match["idle"], book.cells["idle"] = cells * slots, slots
    book.slots["queued"], book.orders["queued"] = cells, True
    book.trials["first_disagreement"] = -1
    return book


class Block(NamedTuple):
    """`actions` is (trials, rounds, words). `states` is (trials, rounds), or None where the seed alone gives them."""

    actions: Ints
    states: Ints | None
