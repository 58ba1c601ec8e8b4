"""The compiled rules of play: rounds go by until one needs a lapsed order.

Whether an order lapses depends only on its owner's own view. Blindness rests on that.
Indices are unsigned where it matters, which spares numba its checks for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np

from unspoken.environment.engine import game_interface
from unspoken.environment.engine.tables import NEVER, NO_SIGNAL, Book, Visit, World
from unspoken.protocol.orders import ALERT, FOREVER, SILENT, STAMP

# What `play` returns, unless it is the trial in which a replayed player left the record.
REACHED, BLOCKED, FULL = -1, -2, -3


class _Settings(NamedTuple):
    """Copies of what never changes in a match, which can stay in registers."""

    reward_kind: int
    shows_signals: bool
    shows_draws: bool
    watched: bool


def play(world: World, book: Book, stop: int) -> int:
    """Play rounds before `stop`, within the block. On BLOCKED, the slots that must be woken are marked due.

    FULL is for trials with clocks of their own, once the next wake has no room for more reports.
    """
    match, outcome, behind = book.match[0], REACHED, stop
    settings = _Settings(match["reward_kind"], match["shows_signals"], match["shows_draws"], match["watched"])
    width = np.uint64(len(book.trials) // len(book.clocks))
    for number in range(np.uint64(len(book.clocks))):
        clock = book.clocks[number]
        room = book.keys.shape[1] - np.int64(book.slots[0]["pending"]) if len(book.clocks) > 1 else stop
        end = min(stop, clock["round"] + room)
        while not clock["blocked"] and clock["round"] < end:
            first, due = number * width, book.curve_rounds[clock["sampled"]]
            status = _play_clock(world, book, settings, clock, first, first + width, min(end, due))
            if status >= 0:
                match["round"] = clock["round"]
                return status
            clock["blocked"] = status == BLOCKED
            if clock["round"] == due:
                for trial in range(first, first + width):
                    book.curves[trial, clock["sampled"]] = book.trials[trial]
                clock["sampled"] += 1
        behind = min(behind, clock["round"])
        if clock["round"] < stop:
            outcome = min(outcome, BLOCKED if clock["blocked"] else FULL)
    match["round"] = behind
    if outcome == BLOCKED:
        _call_for_orders(world, book)
    return outcome


def _play_clock(world: World, book: Book, settings: _Settings, clock: Any, first: Any, last: Any, stop: int) -> int:
    """The same for the trials from `first` to before `last`, which share this clock."""
    match = book.match[0]
    states, replayed, chaser = np.uint64(match["states"]), match["replayed"], match["chaser"]
    while clock["round"] < stop:
        if clock["expiry"] <= clock["round"]:
            _expire(book, clock, first * states, last * states)
        column = np.uint64(clock["round"] - match["block_start"])
        if match["idle"] and _is_blocked(world, book, column, first, last):
            return BLOCKED
        for trial in range(first, last):
            cell = trial * states + world.states[trial, column] if states > 1 else trial
            here, visit = book.cells[cell], Visit(trial, column, cell)
            steady = here["visits"] < here["steady_until"]
            if replayed:
                if _leaves_record(world, book, visit):
                    return np.int64(trial)  # type: ignore[return-value]
                steady &= _repeats_record(world, book, visit)
            for word in range(game_interface.words(world.game)):
                world.actions[trial, column, word] = book.picks[cell, word]
            here["visits"] += 1
            if not steady:
                _visit(world, book, settings, visit)
            elif here["observed"]:
                _visit_steadily(world, book, settings, visit)
            game_interface.count(world.game, visit)
            score = book.trials[trial]
            score["regret"] += here["gap"]
            score["optimal"] += here["optimal"]
            score["disagreements"] += here["disagreed"]
            if chaser:
                following = world.states[trial, column] + np.uint64(here["optimal"])
                world.states[trial, column + np.uint64(1)] = following % states
        clock["round"] += 1
    return REACHED


def clock_of(book: Book, trial: Any) -> Any:
    return book.clocks[trial if len(book.clocks) > 1 else 0]


def current_cell(world: World, book: Book, trial: int) -> Any:
    match = book.match[0]
    column = np.uint64(clock_of(book, trial)["round"] - match["block_start"])
    return np.uint64(trial) * np.uint64(match["states"]) + world.states[np.uint64(trial), column]


def enter_step(book: Book, cell: Any, slot: Any, number: Any) -> None:
    here, order, step = book.cells[cell], book.orders[cell, slot], book.steps[cell, slot, number]
    book.picks[cell, book.slots[slot]["word"]] += step["part"] - order["part"]
    here["steady_until"] = 0
    order["step"], order["intended"], order["part"] = number, step["joint_arm"], step["part"]
    order["changes"] = min(order["ends"], here["visits"] + step["repeats"]) if order["length"] > 1 else order["ends"]


def _leaves_record(world: World, book: Book, visit: Visit) -> Any:
    owner = book.slots[0]
    recorded = world.actions[visit.trial, visit.column, owner["word"]]
    return book.orders[visit.cell, 0]["part"] != world.parts[owner["player"], recorded]


def _repeats_record(world: World, book: Book, visit: Visit) -> bool:
    """Take the recorded action as the cell's. Returns whether it was the last visit's too."""
    same = True
    for word in range(game_interface.words(world.game)):
        same &= book.picks[visit.cell, word] == world.actions[visit.trial, visit.column, word]
        book.picks[visit.cell, word] = world.actions[visit.trial, visit.column, word]
    return same


def _visit(world: World, book: Book, settings: _Settings, visit: Visit) -> None:
    """Show each player its view of the visit, and advance its order."""
    trial, column, cell = visit
    here = book.cells[cell]
    visits = here["visits"]
    disagreed, observed, states_others, steady_until = False, False, False, np.uint32(NEVER)
    surprised = meant = False
    for slot in range(np.uint64(len(book.slots))):
        order, owner = book.orders[cell, slot], book.slots[slot]
        view = game_interface.view_of(world.game, world, visit, owner["player"], order)
        disagreed |= view.surprised and order["states_others"]
        surprised, meant = surprised or view.surprised, meant or order["signals"]
        states_others |= order["states_others"]
        steady_until = min(steady_until, order["changes"])
        if settings.watched:
            intention = book.intentions[slot, trial, column]
            intention["joint_arm"], intention["unknown"] = order["intended"], order["unknown"]
            intention["signals"], steady_until = order["signals"], np.uint32(1)

        lapses = False
        if order["mode"] != SILENT:
            observed, order["arm"], order["mean"] = True, view.arm, view.mean
            draw = _draw(world, book, settings, visit, slot)
            earned = draw if view.paid else 0.0
            shown = view.signal != NO_SIGNAL and (settings.shows_signals or (settings.shows_draws and draw != earned))
            if shown:
                _signal(book, settings, slot, view.signal, draw)
                lapses = view.surprised and order["mode"] == ALERT
            _report(world, book, visit, slot, earned)
            if order["has_corridors"]:
                sums = book.corridors[cell, slot, book.steps[cell, slot, order["step"]]["first_alike"]]
                lapses |= _leaves(book.corridors[cell, slot, order["step"]], sums, earned)
            if shown or order["has_corridors"] or not view.paid:
                steady_until = np.uint32(1)

        if lapses or visits == order["ends"]:
            _lapse(book, slot, cell, book.match[0]["block_start"] + np.int64(column) + 1)
        elif visits == order["changes"]:
            enter_step(book, cell, slot, np.uint32(order["step"] + 1 if order["step"] + 1 < order["length"] else 0))

    gap = game_interface.gap(world.game, world, visit)
    if surprised and meant:
        book.trials[trial]["signals"] += 1
        steady_until = np.uint32(1)
    here["steady_until"], here["gap"] = steady_until - 1, gap
    here["optimal"], here["disagreed"], here["observed"] = gap == 0, disagreed, observed
    score = book.trials[trial]
    score["states_others"] |= states_others
    if disagreed and score["disagreements"] == 0:
        score["first_disagreement"] = book.match[0]["block_start"] + np.int64(column)


def _visit_steadily(world: World, book: Book, settings: _Settings, visit: Visit) -> None:
    for slot in range(np.uint64(len(book.slots))):
        if book.orders[visit.cell, slot]["mode"] != SILENT:
            _report(world, book, visit, slot, _draw(world, book, settings, visit, slot))


def _draw(world: World, book: Book, settings: _Settings, visit: Visit, slot: Any) -> float:
    order, stream = book.orders[visit.cell, slot], book.slots[slot]["stream"]
    return game_interface.draw(world.game, world, visit, settings.reward_kind, stream, order["arm"], order["mean"])


def _signal(book: Book, settings: _Settings, slot: Any, signal: int, draw: float) -> None:
    """Add a signal to the visit that is reported next."""
    owner = book.slots[slot]
    place = owner["differences"]
    book.differences[slot, place, 0], book.differences[slot, place, 1] = owner["pending"], signal
    if settings.shows_draws:
        book.draws[slot, place] = draw
    owner["differences"] = place + np.uint64(1)


def _report(world: World, book: Book, visit: Visit, slot: Any, earned: float) -> None:
    """Add the visit to the player's next wake."""
    owner = book.slots[slot]
    place = owner["pending"]
    book.keys[slot, place] = visit.cell * np.uint64(world.parts.shape[1]) + book.orders[visit.cell, slot]["intended"]
    book.rewards[slot, place], owner["pending"] = earned, place + np.uint64(1)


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


def _expire(book: Book, clock: Any, first: Any, last: Any) -> None:
    clock["expiry"] = FOREVER
    for cell in range(first, last):
        for slot in range(np.uint64(len(book.slots))):
            order = book.orders[cell, slot]
            if order["ends"] and order["until"] <= clock["round"]:
                _lapse(book, slot, cell, clock["round"])
            elif order["ends"]:
                clock["expiry"] = min(clock["expiry"], order["until"])


def _is_blocked(world: World, book: Book, column: Any, first: Any, last: Any) -> bool:
    states = np.uint64(book.match[0]["states"])
    for trial in range(first, last):
        if book.cells[trial * states + world.states[trial, column] if states > 1 else trial]["idle"]:
            return True
    return False


def _call_for_orders(world: World, book: Book) -> None:
    """Mark the slots whose orders the blocked rounds need, and list all of each one's lapsed cells in those trials."""
    states = book.match[0]["states"]
    for trial in range(len(book.trials)):
        book.current_states[trial] = -1
        if not clock_of(book, trial)["blocked"]:
            continue
        cell = current_cell(world, book, trial)
        book.current_states[trial] = np.int64(cell) - trial * states
        for slot in range(np.uint64(len(book.slots))):
            if book.orders[cell, slot]["ends"] == 0:
                _enqueue(book, slot, cell)
                book.slots[slot]["due"] = True
    for number in range(len(book.clocks)):
        book.clocks[number]["blocked"] = False
    for slot in range(len(book.slots)):
        owner = book.slots[slot]
        if not owner["due"]:
            continue
        waiting, owner["lapsed"], owner["queued"] = owner["queued"], 0, 0
        for place in range(waiting):
            queued = book.queue[slot, place]
            order = book.orders[queued, slot]
            order["queued"] = False
            if len(book.clocks) > 1 and book.current_states[queued // states] < 0:
                _enqueue(book, slot, queued)
            elif order["ends"] == 0:
                book.lapsed[slot, owner["lapsed"]] = queued
                stamp = STAMP * order["timed"] * np.int64(order["lapsed_at"])
                book.lapsed_visits[slot, owner["lapsed"]] = book.cells[queued]["visits"] + stamp
                owner["lapsed"] += 1
