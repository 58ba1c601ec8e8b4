"""Standing orders: what a player sends in place of an action.

An order belongs to a *cell*, which is one state of one trial: cell = trial × states + state.
"""

from typing import NamedTuple

import numpy as np

from unspoken.protocol.arrays import Bools, Floats, Ints
from unspoken.protocol.messages import MAX_MESSAGE_BYTES, ProtocolError, Reply

FOREVER = 2**31 - 1

# What an order reports. ALERT also lapses it when the problem shows a joint action other than the intended one.
SILENT, OBSERVE, ALERT = range(3)
# Added to a mode, this has the wake that lists the cell say when its order lapsed: visits + round × STAMP.
TIMED, STAMP = 4, 2**32
# Added to a mode, this says that any surprise which the order gives another player is meant. It changes only the count.
SIGNAL = 8

# On the wire an order is one row of integers: these columns, then its joint arms, then their repeats.
CELL, VISITS, UNTIL, UNKNOWN, MODE, HEAD = range(6)

# The last axis of `Orders.corridors`.
LOW, LOW_SLOPE, HIGH, HIGH_SLOPE, LIMIT, CORRIDOR_FIELDS = range(6)
# A curved corridor has five more.
COUNT, TOTAL, LOW_CURVE, HIGH_CURVE, POWER, CURVED_FIELDS = range(CORRIDOR_FIELDS, 11)
OPEN = (-np.inf, 0.0, np.inf, 0.0, np.inf, 0.0, 0.0, 0.0, 0.0, 0.0)

_STEP_BUDGET = 2**20
_INTEGER = np.dtype("<i8")


class Orders(NamedTuple):
    """One order for each of some cells. A field of shape (orders,) or (orders, steps) may be anything that broadcasts.

    cells: (orders,).
    joint_arms: (orders, steps), or (orders,) for one step. The cycle of intended joint arms, which advances with each
        visit of the cell. The environment plays only this player's coordinate of each.
    repeats: (orders, steps). The visits spent on each step. The first 0 ends the cycle.
    visits: (orders,). The order lapses after this many visits.
    until: (orders,). The order lapses when this round begins.
    unknown: (orders,). A bit mask of the players whose coordinates the order does not state.
    mode: (orders,). SILENT, OBSERVE or ALERT, perhaps plus SIGNAL.
    corridors: (orders, steps, 5), or (orders, 5) for one step. Let S be the sum of the k rewards that the order has
        earned while intending the step's joint arm. It lapses after a visit on which the reward's size exceeds LIMIT,
        or S lies outside [LOW + LOW_SLOPE·(k − 1), HIGH + HIGH_SLOPE·(k − 1)].
        With ten fields, k and S go on from COUNT and TOTAL, and the ends gain LOW_CURVE·k^POWER and HIGH_CURVE·k^POWER.
    """

    cells: Ints
    joint_arms: Ints
    repeats: Ints | Bools | int = 1
    visits: Ints | int = FOREVER
    until: Ints | int = FOREVER
    unknown: Ints | int = 0
    mode: Ints | int = OBSERVE
    corridors: Floats | None = None


def max_steps(cells: int) -> int:
    """The longest cycle allowed in a group with this many cells."""
    return max(1, _STEP_BUDGET // cells)


def open_corridors(*shape: int) -> Floats:
    """Corridors that no reward leaves, of shape (*shape, 5), to be narrowed by the caller."""
    corridors = np.empty((*shape, CORRIDOR_FIELDS))
    corridors[...] = OPEN[:CORRIDOR_FIELDS]
    return corridors


def pack_orders(orders: Orders | None) -> tuple[int, bytes, bytes]:
    """The first three fields of a `Reply`."""
    if orders is None or not len(orders.cells):
        return 1, b"", b""
    try:
        joint_arms = np.asarray(orders.joint_arms).reshape(len(orders.cells), -1)
    except ValueError:
        raise ValueError(
            f"`joint_arms` needs a row for each of the {len(orders.cells)} orders, all of one length. "
            "Where cycles are of unequal length, pad the shorter ones and give the padding 0 `repeats`"
        ) from None
    if joint_arms.dtype.kind not in "iu":
        raise TypeError(f"joint arms must be integers, not {joint_arms.dtype}")
    count, steps = joint_arms.shape
    table = np.empty((count, HEAD + 2 * steps), _INTEGER)
    table[:, CELL] = orders.cells
    table[:, VISITS] = orders.visits
    table[:, UNTIL] = orders.until
    table[:, UNKNOWN] = orders.unknown
    table[:, MODE] = orders.mode
    table[:, HEAD : HEAD + steps] = joint_arms
    table[:, HEAD + steps :] = orders.repeats
    return steps, table.tobytes(), b"" if orders.corridors is None else np.asarray(orders.corridors, "<f8").tobytes()


def count_orders(reply: Reply, cells: int) -> tuple[int, int]:
    """How many orders a reply holds, and how many fields each corridor has. Raises `ProtocolError` on other lengths."""
    steps = reply.steps
    if not 1 <= steps <= max_steps(cells):
        raise ProtocolError(f"an order's cycle has {steps} steps, and this group allows 1 to {max_steps(cells)}")
    count, rest = divmod(len(reply.orders), 8 * (HEAD + 2 * steps))
    fields, odd = divmod(len(reply.corridors), 8 * steps * count or MAX_MESSAGE_BYTES)
    if rest or odd or fields not in (0, CORRIDOR_FIELDS, CURVED_FIELDS):
        raise ProtocolError(f"the orders or their corridors have the wrong length for {steps} steps")
    return count, fields
