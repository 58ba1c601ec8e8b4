"""The rules of the game, compiled: placing orders, and playing rounds until one needs a lapsed order.

Whether an order lapses depends only on its owner's own view. Blindness rests on that.
"""

from typing import Any, NamedTuple

import numpy as np

from unspoken.environment.compiling import compiled, inlined
from unspoken.environment.tables import ADDITIVE, BERNOULLI, Book, World
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.orders import (
    ALERT,
    CELL,
    FOREVER,
    HEAD,
    HIGH,
    HIGH_SLOPE,
    LIMIT,
    LOW,
    LOW_SLOPE,
    MODE,
    SILENT,
    UNKNOWN,
    UNTIL,
    VISITS,
)

# What `place` returns.
PLACED, NEEDS_NOISE, BAD_CELL, BAD_ARM, BAD_REPEATS, BAD_SPAN, BAD_MODE, BAD_CORRIDOR, MISSING = range(9)
# What `play` returns, unless it is the trial in which a replayed player left the record.
REACHED, BLOCKED = -1, -2


class _Round(NamedTuple):
    """What stays the same during a round, held apart from the arrays so that it can stay in registers."""

    number: int
    column: Any
    reward_kind: int
    shows_actions: bool
    watched: bool


@compiled
def place(world: World, book: Book, seat: int, table: Ints, corridors: Floats, scratch: Ints) -> tuple[int, int]:
    """Check and file a seat's orders. Returns an outcome, and the cell at fault if there is one."""
    match, owner = book.match[0], book.seats[seat]
    steps, outcome = (table.shape[1] - HEAD) // 2, PLACED
    everyone = (1 << len(world.parts)) - 1
    for row in range(len(table)):
        cell = table[row, CELL]
        if not 0 <= cell < len(book.cells):
            return BAD_CELL, cell
        if table[row, VISITS] < 1 or table[row, UNTIL] <= match["round"]:
            return BAD_SPAN, cell
        if not SILENT <= table[row, MODE] <= ALERT or not 0 <= table[row, UNKNOWN] <= everyone:
            return BAD_MODE, cell
        length = 0
        while length < steps and table[row, HEAD + steps + length] > 0:
            joint_arm = table[row, HEAD + length]
            if not 0 <= joint_arm < len(world.scale):
                return BAD_ARM, cell
            step = book.steps[cell, seat, length]
            step["joint_arm"], step["part"] = joint_arm, world.parts[owner["player"], joint_arm]
            step["repeats"] = min(table[row, HEAD + steps + length], FOREVER)
            earlier = scratch[joint_arm]
            if earlier >= length or table[row, HEAD + earlier] != joint_arm:
                scratch[joint_arm] = length
            step["tally"] = scratch[joint_arm]
            if len(corridors) and not _set_guard(book.guards[cell, seat, length], corridors[row, length]):
                return BAD_CORRIDOR, cell
            length += 1
        if length == 0:
            return BAD_REPEATS, cell

        order = book.orders[cell, seat]
        match["idle"] -= order["ends"] == 0
        lockstep = match["round"] >= match["lockstep_from"]
        order["ends"] = book.cells[cell]["visits"] + (1 if lockstep else min(table[row, VISITS], FOREVER))
        book.cells[cell]["quiet_until"] = 0
        order["until"] = min(table[row, UNTIL], FOREVER if lockstep else match["lockstep_from"])
        order["length"] = length
        order["unknown"], order["mode"] = table[row, UNKNOWN] & ~(1 << owner["player"]), table[row, MODE]
        order["guarded"] = len(corridors) > 0
        order["states_others"] = order["unknown"] | (1 << owner["player"]) != everyone
        _enter_step(order, book.steps[cell, seat, 0], 0)
        owner["expiry"] = min(owner["expiry"], order["until"])
        trial = cell // match["states"]
        if order["mode"] != SILENT and not world.drawn[owner["stream"], trial]:
            outcome = NEEDS_NOISE
    if owner["due"]:
        for trial in range(len(book.trials)):
            cell = _current_cell(world, match, trial)
            if book.orders[cell, seat]["ends"] == 0:
                return MISSING, cell
        owner["due"] = False
    return outcome, 0


@compiled
def play(world: World, book: Book, stop: int) -> int:
    """Play rounds before `stop`, within the block. On BLOCKED, the seats that must be woken are marked due."""
    match = book.match[0]
    states, scripted, chaser = np.uint64(match["states"]), match["scripted"], match["chaser"]
    while match["round"] < stop:
        _expire(book)
        if match["idle"] and _mark_due(world, book):
            return BLOCKED
        # Unsigned indices spare numba its checks for negative ones.
        column = np.uint64(match["round"] - match["block_start"])
        now = _Round(match["round"], column, match["reward_kind"], match["shows_actions"], match["watched"])
        for trial in range(np.uint64(len(book.trials))):
            cell = trial * states + world.states[trial, column]
            here = book.cells[cell]
            quiet = here["visits"] < here["quiet_until"]
            joint_arm = np.uint64(here["joint_arm"] if quiet else _joint_arm(book, cell))
            if not scripted:
                world.actions[trial, column] = joint_arm
            elif joint_arm != world.actions[trial, column] or not quiet:
                if _joint_arm(book, cell) != world.parts[book.seats[0]["player"], world.actions[trial, column]]:
                    return np.int64(trial)  # type: ignore[return-value]
                joint_arm, quiet = np.uint64(world.actions[trial, column]), False
            here["visits"] += 1
            if not quiet:
                _visit(world, book, now, trial, cell, joint_arm)
            optimal = _score(world, book, now, trial, cell, joint_arm)
            if chaser:
                world.states[trial, np.int64(column) + 1] = (world.states[trial, column] + np.uint64(optimal)) % states
        match["round"] += 1
    return REACHED


@compiled
def take_lapsed(book: Book, seat: int, lapsed: Ints) -> int:
    """Move the seat's queue into `lapsed`, as rows of cells and of their visits so far. Returns how many."""
    count = 0
    for place_in_queue in range(book.seats[seat]["queued"]):
        cell = book.queue[seat, place_in_queue]
        order = book.orders[cell, seat]
        order["queued"] = False
        if order["ends"] == 0:
            lapsed[0, count], lapsed[1, count] = cell, book.cells[cell]["visits"]
            count += 1
    book.seats[seat]["queued"] = 0
    return count


@inlined
def reward(world: World, kind: int, trial: int, cluster: int, joint_arm: int, draw: float) -> Any:
    mean = world.means[trial, cluster, joint_arm]
    if kind == ADDITIVE:
        return mean + world.scale[joint_arm] * draw
    if kind == BERNOULLI:
        return 1.0 if draw < mean else 0.0
    start, count = world.sample_spans[cluster, joint_arm, 0], world.sample_spans[cluster, joint_arm, 1]
    return world.samples[start + int(draw * count)]


@inlined
def _joint_arm(book: Book, cell: Any) -> Any:
    joint_arm = np.uint32(0)
    for seat in range(np.uint64(len(book.seats))):
        joint_arm = np.uint32(joint_arm + book.orders[cell, seat]["part"])
    return joint_arm


@inlined
def _score(world: World, book: Book, now: _Round, trial: Any, cell: Any, joint_arm: Any) -> Any:
    """Returns whether the joint arm was optimal."""
    score, cluster = book.trials[trial], world.clusters[cell]
    gap = world.best[trial, cluster] - world.means[trial, cluster, joint_arm]
    score["regret"] += gap
    score["optimal"] += gap == 0
    score["disagreements"] += book.cells[cell]["disagreed"]
    return gap == 0


@inlined
def _visit(world: World, book: Book, now: _Round, trial: Any, cell: Any, joint_arm: Any) -> None:
    """Show each seat its view of one round of one trial, and advance its order."""
    here, cluster = book.cells[cell], world.clusters[cell]
    disagreed, states_others, quiet_until = False, False, FOREVER
    for seat in range(np.uint64(len(book.seats))):
        order = book.orders[cell, seat]
        different = order["intended"] != np.int64(joint_arm)
        surprised = different and _stated_otherwise(world.parts, order, joint_arm)
        disagreed |= surprised
        states_others |= order["states_others"]
        if now.watched:
            intention = book.intentions[seat, trial, now.column]
            intention["joint_arm"], intention["unknown"] = order["intended"], order["unknown"]

        lapses = order["ends"] == here["visits"]
        quiet = order["mode"] == SILENT and order["length"] == 1 and not now.watched
        quiet_until = min(quiet_until, order["ends"] - 1 if quiet else 0)
        if order["mode"] != SILENT:
            owner = book.seats[seat]
            draw = world.noise[owner["stream"], trial, now.column]
            earned, pending = reward(world, now.reward_kind, trial, cluster, joint_arm, draw), owner["pending"]
            book.keys[seat, pending] = np.int64(cell) * len(world.scale) + order["intended"]
            book.rewards[seat, pending], owner["pending"] = earned, pending + np.uint64(1)
            if different and now.shows_actions:
                book.differences[seat, owner["differences"], 0] = pending
                book.differences[seat, owner["differences"], 1] = joint_arm
                owner["differences"] += np.uint64(1)
                lapses |= surprised and order["mode"] == ALERT
            if order["guarded"]:
                tally = book.guards[cell, seat, book.steps[cell, seat, order["step"]]["tally"]]
                lapses |= _leaves(book.guards[cell, seat, order["step"]], tally, earned)

        if lapses:
            _lapse(book, seat, cell)
        elif order["length"] > 1:
            order["repeats_left"] -= 1
            if order["repeats_left"] == 0:
                following = np.uint32(order["step"] + 1 if order["step"] + 1 < order["length"] else 0)
                _enter_step(order, book.steps[cell, seat, following], following)
    here["quiet_until"], here["joint_arm"], here["disagreed"] = quiet_until, joint_arm, disagreed
    score = book.trials[trial]
    score["states_others"] |= states_others
    if disagreed and score["disagreements"] == 0:
        score["first_disagreement"] = now.number


@inlined
def _current_cell(world: World, match: Any, trial: int) -> Any:
    return trial * match["states"] + world.states[trial, match["round"] - match["block_start"]]


@inlined
def _stated_otherwise(parts: Ints, order: Any, joint_arm: int) -> bool:
    """Whether a coordinate that the order states was not the one played."""
    differs = False
    for player in range(len(parts)):
        differs |= not order["unknown"] >> player & 1 and parts[player, order["intended"]] != parts[player, joint_arm]
    return differs


@inlined
def _enter_step(order: Any, step: Any, number: Any) -> None:
    order["step"], order["repeats_left"] = number, step["repeats"]
    order["intended"], order["part"] = step["joint_arm"], step["part"]


@inlined
def _set_guard(guard: Any, corridor: Floats) -> bool:
    guard["low"], guard["low_slope"], guard["limit"] = corridor[LOW], corridor[LOW_SLOPE], corridor[LIMIT]
    guard["high"], guard["high_slope"] = corridor[HIGH], corridor[HIGH_SLOPE]
    guard["count"] = guard["total"] = 0
    numbers = not (np.isnan(corridor[LOW]) or np.isnan(corridor[HIGH]) or np.isnan(corridor[LIMIT]))
    return bool(numbers and np.isfinite(corridor[LOW_SLOPE]) and np.isfinite(corridor[HIGH_SLOPE]))


@inlined
def _leaves(guard: Any, tally: Any, earned: float) -> Any:
    earlier = tally["count"]
    tally["count"] += 1
    tally["total"] += earned
    low, high = guard["low"] + guard["low_slope"] * earlier, guard["high"] + guard["high_slope"] * earlier
    return (tally["total"] < low) | (tally["total"] > high) | (abs(earned) > guard["limit"])


@inlined
def _lapse(book: Book, seat: int, cell: int) -> None:
    book.orders[cell, seat]["ends"] = book.cells[cell]["quiet_until"] = 0
    book.match[0]["idle"] += 1
    _enqueue(book, seat, cell)


@inlined
def _enqueue(book: Book, seat: int, cell: int) -> None:
    order, owner = book.orders[cell, seat], book.seats[seat]
    if not order["queued"]:
        order["queued"] = True
        book.queue[seat, owner["queued"]] = cell
        owner["queued"] += 1


@inlined
def _expire(book: Book) -> None:
    now = book.match[0]["round"]
    for seat in range(len(book.seats)):
        owner = book.seats[seat]
        if owner["expiry"] > now:
            continue
        owner["expiry"] = FOREVER
        for cell in range(len(book.cells)):
            order = book.orders[cell, seat]
            if order["ends"] and order["until"] <= now:
                _lapse(book, seat, cell)
            elif order["ends"]:
                owner["expiry"] = min(owner["expiry"], order["until"])


@inlined
def _mark_due(world: World, book: Book) -> bool:
    blocked = False
    for trial in range(len(book.trials)):
        cell = _current_cell(world, book.match[0], trial)
        for seat in range(len(book.seats)):
            if book.orders[cell, seat]["ends"] == 0:
                _enqueue(book, seat, cell)
                book.seats[seat]["due"] = blocked = True
    return blocked
