"""The compiled rules of play: rounds go by until one needs a lapsed order.

Whether an order lapses depends only on its owner's own view. Blindness rests on that.
Indices are unsigned where it matters, which spares numba its checks for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np

from unspoken.environment.engine.tables import ADDITIVE, BERNOULLI, NEVER, Book, World
from unspoken.protocol.arrays import Ints
from unspoken.protocol.orders import ALERT, FOREVER, SILENT, STAMP

# What `play` returns, unless it is the trial in which a replayed player left the record.
REACHED, BLOCKED = -1, -2


class _Visit(NamedTuple):
    """One round of one trial."""

    trial: Any
    column: Any  # the round's place in the block
    cell: Any
    joint_arm: Any


class _Settings(NamedTuple):
    """Copies of what never changes in a match, which can stay in registers."""

    reward_kind: int
    shows_actions: bool
    watched: bool


def play(world: World, book: Book, stop: int) -> int:
    """Play rounds before `stop`, within the block. On BLOCKED, the slots that must be woken are marked due."""
    match = book.match[0]
    states, replayed, chaser = np.uint64(match["states"]), match["replayed"], match["chaser"]
    settings = _Settings(match["reward_kind"], match["shows_actions"], match["watched"])
    while match["round"] < stop:
        if match["expiry"] <= match["round"]:
            _expire(book)
        if match["idle"] and _is_blocked(world, book):
            _call_for_orders(world, book)
            return BLOCKED
        column = np.uint64(match["round"] - match["block_start"])
        for trial in range(np.uint64(len(book.trials))):
            cell = trial * states + world.states[trial, column] if states > 1 else trial
            here = book.cells[cell]
            steady, joint_arm = here["visits"] < here["steady_until"], np.uint64(here["coming"])
            if replayed:
                recorded = np.uint64(world.actions[trial, column])
                if joint_arm != np.uint64(world.parts[np.uint64(book.slots[0]["player"]), recorded]):
                    return np.int64(trial)  # type: ignore[return-value]
                steady, joint_arm = steady and recorded == here["played"], recorded
            world.actions[trial, column] = joint_arm
            here["visits"] += 1
            if not steady:
                _visit(world, book, settings, _Visit(trial, column, cell, joint_arm))
            elif here["observed"]:
                _visit_steadily(world, book, settings, _Visit(trial, column, cell, joint_arm))
            score = book.trials[trial]
            score["regret"] += here["gap"]
            score["optimal"] += here["optimal"]
            score["disagreements"] += here["disagreed"]
            if chaser:
                following = world.states[trial, column] + np.uint64(here["optimal"])
                world.states[trial, column + np.uint64(1)] = following % states
        match["round"] += 1
    return REACHED


def reward(world: World, kind: int, cluster: int, joint_arm: int, mean: float, draw: float) -> Any:
    if kind == ADDITIVE:
        return mean + world.scale[joint_arm] * draw
    if kind == BERNOULLI:
        return 1.0 if draw < mean else 0.0
    start, count = world.sample_spans[cluster, joint_arm, 0], world.sample_spans[cluster, joint_arm, 1]
    return world.samples[start + int(draw * count)]


def current_cell(world: World, match: Any, trial: int) -> Any:
    column = np.uint64(match["round"] - match["block_start"])
    return np.uint64(trial) * np.uint64(match["states"]) + world.states[np.uint64(trial), column]


def enter_step(here: Any, order: Any, step: Any, number: Any) -> None:
    here["coming"] += step["part"] - order["part"]
    here["steady_until"] = 0
    order["step"], order["intended"], order["part"] = number, step["joint_arm"], step["part"]
    order["changes"] = min(order["ends"], here["visits"] + step["repeats"]) if order["length"] > 1 else order["ends"]


def _visit(world: World, book: Book, settings: _Settings, visit: _Visit) -> None:
    """Show each slot its view of the visit, and advance its order."""
    trial, column, cell, joint_arm = visit
    here, cluster = book.cells[cell], world.clusters[cell]
    visits, mean = here["visits"], world.means[trial, cluster, joint_arm]
    disagreed, observed, states_others, steady_until = False, False, False, np.uint32(NEVER)
    for slot in range(np.uint64(len(book.slots))):
        order = book.orders[cell, slot]
        different = order["intended"] != joint_arm
        surprised = different and _stated_otherwise(world.parts, order, joint_arm)
        disagreed |= surprised
        states_others |= order["states_others"]
        steady_until = min(steady_until, order["changes"])
        if settings.watched:
            intention = book.intentions[slot, trial, column]
            intention["joint_arm"], intention["unknown"] = order["intended"], order["unknown"]
            steady_until = np.uint32(1)

        lapses = False
        if order["mode"] != SILENT:
            observed, owner = True, book.slots[slot]
            if different and settings.shows_actions:
                book.differences[slot, owner["differences"], 0] = owner["pending"]
                book.differences[slot, owner["differences"], 1] = joint_arm
                owner["differences"] += np.uint64(1)
                lapses, steady_until = surprised and order["mode"] == ALERT, np.uint32(1)
            earned = _report(world, book, settings, visit, slot, mean)
            if order["has_corridors"]:
                sums = book.corridors[cell, slot, book.steps[cell, slot, order["step"]]["first_alike"]]
                lapses |= _leaves(book.corridors[cell, slot, order["step"]], sums, earned)
                steady_until = np.uint32(1)

        if lapses or visits == order["ends"]:
            _lapse(book, slot, cell, book.match[0]["round"] + 1)
        elif visits == order["changes"]:
            following = np.uint32(order["step"] + 1 if order["step"] + 1 < order["length"] else 0)
            enter_step(here, order, book.steps[cell, slot, following], following)

    gap = world.best[trial, cluster] - mean
    here["steady_until"], here["played"], here["mean"], here["gap"] = steady_until - 1, joint_arm, mean, gap
    here["optimal"], here["disagreed"], here["observed"] = gap == 0, disagreed, observed
    score = book.trials[trial]
    score["states_others"] |= states_others
    if disagreed and score["disagreements"] == 0:
        score["first_disagreement"] = book.match[0]["round"]


def _visit_steadily(world: World, book: Book, settings: _Settings, visit: _Visit) -> None:
    for slot in range(np.uint64(len(book.slots))):
        if book.orders[visit.cell, slot]["mode"] != SILENT:
            _report(world, book, settings, visit, slot, book.cells[visit.cell]["mean"])


def _report(world: World, book: Book, settings: _Settings, visit: _Visit, slot: Any, mean: float) -> Any:
    """Add the visit to the slot's next wake, and return its reward."""
    trial, column, cell, joint_arm = visit
    owner = book.slots[slot]
    draw, place = world.noise[owner["stream"], trial, column], owner["pending"]
    earned = reward(world, settings.reward_kind, world.clusters[cell], joint_arm, mean, draw)
    book.keys[slot, place] = cell * np.uint64(len(world.scale)) + book.orders[cell, slot]["intended"]
    book.rewards[slot, place], owner["pending"] = earned, place + np.uint64(1)
    return earned


def _stated_otherwise(parts: Ints, order: Any, joint_arm: int) -> bool:
    """Whether a coordinate that the order states was not the one played."""
    if not order["states_others"]:
        return False
    for player in range(np.uint64(len(parts))):
        if not order["unknown"] >> player & 1 and parts[player, order["intended"]] != parts[player, joint_arm]:
            return True
    return False


def _leaves(corridor: Any, sums: Any, earned: float) -> Any:
    earlier = sums["count"]
    sums["count"] += 1
    sums["total"] += earned
    low, high = corridor["low"] + corridor["low_slope"] * earlier, corridor["high"] + corridor["high_slope"] * earlier
    # A corridor that widens can be judged by an earlier bend, until that says no.
    if corridor["low_curve"] > 0 or corridor["high_curve"] < 0 or _is_outside(corridor, sums["total"], low, high):
        corridor["bend"] = sums["count"] ** corridor["power"]
        if _is_outside(corridor, sums["total"], low, high):
            return True
    return abs(earned) > corridor["limit"]


def _is_outside(corridor: Any, total: float, low: float, high: float) -> Any:
    return (total < low + corridor["low_curve"] * corridor["bend"]) | (
        total > high + corridor["high_curve"] * corridor["bend"]
    )


def _lapse(book: Book, slot: Any, cell: Any, round: Any) -> None:
    book.orders[cell, slot]["ends"], book.orders[cell, slot]["lapsed_at"] = 0, round
    book.cells[cell]["idle"] += 1
    book.match[0]["idle"] += 1
    _enqueue(book, slot, cell)


def _enqueue(book: Book, slot: Any, cell: Any) -> None:
    order, owner = book.orders[cell, slot], book.slots[slot]
    if not order["queued"]:
        order["queued"] = True
        book.queue[slot, owner["queued"]] = cell
        owner["queued"] += 1


def _expire(book: Book) -> None:
    match = book.match[0]
    match["expiry"] = FOREVER
    for cell in range(np.uint64(len(book.cells))):
        for slot in range(np.uint64(len(book.slots))):
            order = book.orders[cell, slot]
            if order["ends"] and order["until"] <= match["round"]:
                _lapse(book, slot, cell, match["round"])
            elif order["ends"]:
                match["expiry"] = min(match["expiry"], order["until"])


def _is_blocked(world: World, book: Book) -> bool:
    for trial in range(len(book.trials)):  # noqa: SIM110 - numba has no generators
        if book.cells[current_cell(world, book.match[0], trial)]["idle"]:
            return True
    return False


def _call_for_orders(world: World, book: Book) -> None:
    """Mark the slots whose orders this round needs, and list all the lapsed cells of each."""
    match = book.match[0]
    for trial in range(len(book.trials)):
        cell = current_cell(world, match, trial)
        book.current_states[trial] = world.states[trial, match["round"] - match["block_start"]]
        for slot in range(np.uint64(len(book.slots))):
            if book.orders[cell, slot]["ends"] == 0:
                _enqueue(book, slot, cell)
                book.slots[slot]["due"] = True
    for slot in range(len(book.slots)):
        owner = book.slots[slot]
        if not owner["due"]:
            continue
        owner["lapsed"] = 0
        for place in range(owner["queued"]):
            queued = book.queue[slot, place]
            book.orders[queued, slot]["queued"] = False
            if book.orders[queued, slot]["ends"] == 0:
                book.lapsed[slot, owner["lapsed"]] = queued
                stamp = STAMP * book.orders[queued, slot]["timed"] * np.int64(book.orders[queued, slot]["lapsed_at"])
                book.lapsed_visits[slot, owner["lapsed"]] = book.cells[queued]["visits"] + stamp
                owner["lapsed"] += 1
        owner["queued"] = 0
