"""The compiled rules for taking orders: each is checked, and filed in the book."""

from typing import Any

import numpy as np

from unspoken.environment.compiling import Integers, Numbers, Tables, compiled
from unspoken.environment.kernel import current_cell, enter_step
from unspoken.environment.tables import Book, World
from unspoken.protocol.orders import (
    ALERT,
    CELL,
    COUNT,
    CURVED_FIELDS,
    FOREVER,
    HEAD,
    HIGH,
    HIGH_CURVE,
    HIGH_SLOPE,
    LIMIT,
    LOW,
    LOW_CURVE,
    LOW_SLOPE,
    MODE,
    POWER,
    SILENT,
    TIMED,
    TOTAL,
    UNKNOWN,
    UNTIL,
    VISITS,
)

PLACED, NEEDS_NOISE, BAD_CELL, BAD_ARM, BAD_REPEATS, BAD_SPAN, BAD_MODE, BAD_CORRIDOR, MISSING = range(9)

FAULTS = {
    BAD_CELL: "an order names a cell that the group does not have",
    BAD_ARM: "an order names an illegal joint arm",
    BAD_REPEATS: "an order's first step has no repeats",
    BAD_SPAN: "an order lapses before it could play a visit",
    BAD_MODE: "an order has an illegal mode or mask of unknown players",
    BAD_CORRIDOR: "a corridor holds NaN or an infinite slope, or an impossible curve",
    MISSING: "the round needs an order that was not given",
}


@compiled
def place(tables: Tables, seat: int, count: int, steps: int, fields: int, table: Integers, corridors: Numbers) -> int:
    """File `count` orders from a reply, whose corridors have this many `fields`.

    After a fault, the match's `fault` is the cell to blame.
    """
    world, book = tables[0]
    match, owner, outcome = book.match[0], book.seats[seat], PLACED
    everyone, own = (1 << len(world.parts)) - 1, 1 << owner["player"]
    lockstep = match["round"] >= match["lockstep_from"]
    for row in range(count):
        start = row * (HEAD + 2 * steps)
        cell = match["fault"] = table[start + CELL]
        visits, until = table[start + VISITS], table[start + UNTIL]
        unknown, mode = table[start + UNKNOWN], table[start + MODE] & ~TIMED
        if not 0 <= cell < len(book.cells):
            return BAD_CELL
        if visits < 1 or until <= match["round"]:
            return BAD_SPAN
        if not SILENT <= mode <= ALERT or not 0 <= unknown <= everyone:
            return BAD_MODE
        here, order = book.cells[cell], book.orders[cell, seat]
        order["guarded"], order["timed"] = False, table[start + MODE] != mode
        fault = _file_cycle(world, book, seat, cell, row, steps, fields, table, corridors)
        if fault != PLACED:
            return fault

        match["idle"] -= order["ends"] == 0
        here["idle"] -= order["ends"] == 0
        order["ends"] = here["visits"] + (1 if lockstep else min(visits, FOREVER))
        order["until"] = min(until, FOREVER if lockstep else match["lockstep_from"])
        order["unknown"], order["mode"] = unknown & ~own, mode
        order["states_others"] = unknown | own != everyone
        enter_step(here, order, book.steps[cell, seat, 0], 0)
        match["expiry"] = min(match["expiry"], order["until"])
        if mode != SILENT and not world.drawn[owner["stream"], cell // match["states"]]:
            outcome = NEEDS_NOISE
    if owner["due"]:
        for trial in range(len(book.trials)):
            match["fault"] = current_cell(world, match, trial)
            if book.orders[match["fault"], seat]["ends"] == 0:
                return MISSING
        owner["due"] = False
    return outcome


@compiled
def _file_cycle(
    world: World,
    book: Book,
    seat: int,
    cell: int,
    row: int,
    steps: int,
    fields: int,
    table: Integers,
    corridors: Numbers,
) -> int:
    order, joint_arms, length = book.orders[cell, seat], row * (HEAD + 2 * steps) + HEAD, 0
    while length < steps and table[joint_arms + steps + length] > 0:
        joint_arm = table[joint_arms + length]
        if not 0 <= joint_arm < len(world.scale):
            return BAD_ARM
        step = book.steps[cell, seat, length]
        step["joint_arm"], step["part"] = joint_arm, world.parts[book.seats[seat]["player"], joint_arm]
        step["repeats"] = min(table[joint_arms + steps + length], FOREVER)
        if fields:
            earlier = book.first_steps[joint_arm]
            if earlier >= length or table[joint_arms + earlier] != joint_arm:
                book.first_steps[joint_arm] = length
            step["tally"] = book.first_steps[joint_arm]
            guard = book.guards[cell, seat, length]
            if not _set_guard(guard, corridors, (row * steps + length) * fields, fields == CURVED_FIELDS):
                return BAD_CORRIDOR
            order["guarded"] |= guard["low"] > -np.inf or guard["high"] < np.inf or guard["limit"] < np.inf
        length += 1
    order["length"] = length
    return PLACED if length else BAD_REPEATS


@compiled
def _set_guard(guard: Any, corridors: Numbers, start: int, curved: bool) -> bool:
    guard["low"], guard["low_slope"] = corridors[start + LOW], corridors[start + LOW_SLOPE]
    guard["high"], guard["high_slope"] = corridors[start + HIGH], corridors[start + HIGH_SLOPE]
    guard["limit"] = corridors[start + LIMIT]
    guard["count"] = guard["total"] = guard["low_curve"] = guard["high_curve"] = guard["power"] = guard["bend"] = 0
    if curved:
        guard["count"], guard["total"] = corridors[start + COUNT], corridors[start + TOTAL]
        guard["low_curve"], guard["high_curve"] = corridors[start + LOW_CURVE], corridors[start + HIGH_CURVE]
        guard["power"] = corridors[start + POWER]
    numbers = not (np.isnan(guard["low"]) or np.isnan(guard["high"]) or np.isnan(guard["limit"]))
    sizes = abs(guard["low_slope"]) + abs(guard["high_slope"]) + abs(guard["low_curve"]) + abs(guard["high_curve"])
    finite = np.isfinite(sizes + guard["count"] + abs(guard["total"]))
    return bool(numbers and finite and guard["count"] >= 0 and 0 <= guard["power"] <= 1)
