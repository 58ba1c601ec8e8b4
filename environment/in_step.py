"""Where the players of a team in step broke their promise to give the same orders."""

from typing import Any

from unspoken.protocol.messages import Reply, read_array
from unspoken.protocol.orders import CELL, HEAD, OPEN, count_orders


class OutOfStepError(Exception):
    """`trial` is None where no one trial is to blame."""

    def __init__(self, other: int, round: int, trial: int | None, state: int | None = None) -> None:
        super().__init__(
            f"it and player {other} chose differently{'' if state is None else f' in state {state}'}, although their "
            "class is `in_step`, which promises that all players make the same pulls, of the same length. If it uses "
            "its own number, its private seed or `pull_own`, set in_step = False, and `unspoken trace` can then show "
            "the run"
        )
        self.round, self.trial = round, trial


def differing_cell(one: Reply, other: Reply, cells: int) -> int | None:
    """The first whose orders differ in two replies, apart from their padding."""
    first, second = _by_cell(one, cells), _by_cell(other, cells)
    return min((cell for cell in range(cells) if first.get(cell) != second.get(cell)), default=None)


def _by_cell(reply: Reply, cells: int) -> dict[int, Any]:
    (count, fields), steps, orders = count_orders(reply, cells), reply.steps, {}
    rows = read_array(reply.orders, "<i8", count, HEAD + 2 * steps).tolist()
    for row, corridors in zip(rows, read_array(reply.corridors, "<f8", count, steps, fields).tolist(), strict=True):
        closed = [corridor for corridor in corridors if tuple(corridor) != OPEN[:fields]]
        cycle = [step for step in zip(row[HEAD : HEAD + steps], row[HEAD + steps :], strict=True) if step[1]]
        orders[row[CELL]] = row[:HEAD], cycle, closed
    return orders
