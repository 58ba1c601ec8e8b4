"""The compiled rules for taking orders: each is checked, and filed in the book."""

from typing import Any

import numpy as np

from unspoken.environment.engine.play_rounds import clock_of, current_cell, enter_step
from unspoken.environment.engine.tables import Book, World
from unspoken.protocol.arrays import Floats, Ints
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
    SIGNAL,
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


def place(world: World, book: Book, slot: int, rows: Ints, corridors: Floats) -> int:
    """File a reply's orders. `rows` is (orders, HEAD + 2·steps), and `corridors` (orders, steps, 0 or 5 or 10).

    After a fault, the match's `fault` is the cell to blame.
    """
    match, owner, outcome = book.match[0], book.slots[slot], PLACED
    everyone, own = match["everyone"], owner["own"]
    lockstep = match["round"] >= match["lockstep_from"]
    for number in range(len(rows)):
        row = rows[number]
        cell = match["fault"] = row[CELL]
        visits, until, unknown, mode = row[VISITS], row[UNTIL], row[UNKNOWN], row[MODE] & ~(TIMED | SIGNAL)
        if not 0 <= cell < len(book.cells):
            return BAD_CELL
        trial = cell // match["states"]
        clock = clock_of(book, trial)
        if visits < 1 or until <= clock["round"]:
            return BAD_SPAN
        if not SILENT <= mode <= ALERT or not 0 <= unknown <= everyone:
            return BAD_MODE
        here, order = book.cells[cell], book.orders[cell, slot]
        order["has_corridors"], order["timed"], order["signals"] = False, row[MODE] & TIMED > 0, row[MODE] & SIGNAL > 0
        fault = _file_cycle(world, book, slot, row, corridors[number])
        if fault != PLACED:
            return fault

        match["idle"] -= order["ends"] == 0
        here["idle"] -= order["ends"] == 0
        order["ends"] = here["visits"] + (1 if lockstep else min(visits, FOREVER))
        order["until"] = min(until, FOREVER if lockstep else match["lockstep_from"])
        order["unknown"], order["mode"] = unknown & ~own, mode
        order["states_others"] = unknown | own != everyone
        enter_step(book, cell, slot, 0)
        clock["expiry"] = min(clock["expiry"], order["until"])
        if mode != SILENT and not world.drawn[owner["stream"], trial]:
            outcome = NEEDS_NOISE
    if owner["due"]:
        for trial in range(len(book.trials)):
            match["fault"] = current_cell(world, book, trial)
            if book.current_states[trial] >= 0 and book.orders[match["fault"], slot]["ends"] == 0:
                return MISSING
        owner["due"] = False
    return outcome


def _file_cycle(world: World, book: Book, slot: int, row: Ints, corridors: Floats) -> int:
    cell, steps, length = row[CELL], len(corridors), 0
    order = book.orders[cell, slot]
    while length < steps and row[HEAD + steps + length] > 0:
        joint_arm = row[HEAD + length]
        if not 0 <= joint_arm < world.parts.shape[1]:
            return BAD_ARM
        step = book.steps[cell, slot, length]
        step["joint_arm"], step["part"] = joint_arm, world.parts[book.slots[slot]["player"], joint_arm]
        step["repeats"] = min(row[HEAD + steps + length], FOREVER)
        if corridors.shape[1]:
            earlier = book.first_steps[joint_arm]
            if earlier >= length or row[HEAD + earlier] != joint_arm:
                book.first_steps[joint_arm] = length
            step["first_alike"] = book.first_steps[joint_arm]
            corridor = book.corridors[cell, slot, length]
            if not _set_corridor(corridor, corridors[length]):
                return BAD_CORRIDOR
            closed = corridor["low"] > -np.inf or corridor["high"] < np.inf or corridor["limit"] < np.inf
            order["has_corridors"] |= closed
        length += 1
    order["length"] = length
    return PLACED if length else BAD_REPEATS


def _set_corridor(corridor: Any, fields: Floats) -> bool:
    """Returns whether the fields are legal."""
    low, high, limit, low_slope, high_slope = (
        fields[LOW],
        fields[HIGH],
        fields[LIMIT],
        fields[LOW_SLOPE],
        fields[HIGH_SLOPE],
    )
    count = total = low_curve = high_curve = power = 0.0
    if len(fields) == CURVED_FIELDS:
        count, total, power = fields[COUNT], fields[TOTAL], fields[POWER]
        low_curve, high_curve = fields[LOW_CURVE], fields[HIGH_CURVE]
    corridor["low"], corridor["low_slope"], corridor["low_curve"] = low, low_slope, low_curve
    corridor["high"], corridor["high_slope"], corridor["high_curve"] = high, high_slope, high_curve
    corridor["limit"], corridor["count"], corridor["total"] = limit, count, total
    corridor["power"], corridor["bend"] = power, 0
    finite = np.isfinite(abs(low_slope) + abs(high_slope) + abs(low_curve) + abs(high_curve) + count + abs(total))
    numbers = not (np.isnan(low) or np.isnan(high) or np.isnan(limit))
    return bool(numbers and finite and count >= 0 and 0 <= power <= 1)
