"""Where messages meet the compiled rules: orders go into the book, and wakes are read out of it."""

import numpy as np

from unspoken.environment.engine.machine_code import BoundRules
from unspoken.environment.engine.place_orders import FAULTS, NEEDS_NOISE
from unspoken.environment.engine.tables import Book, World
from unspoken.protocol.messages import ProtocolError, Reply, Wake
from unspoken.protocol.orders import STAMP, count_orders


class Rules:
    """Every exchange passes through here, so it reads the book by memory views, which are far quicker than numpy."""

    def __init__(self, world: World, book: Book) -> None:
        self._world, self._cells = world, len(book.cells)
        self._book, self._compiled = book, BoundRules(world, book)
        self._players: list[int] = book.slots["player"].tolist()
        self.slots = {player: slot for slot, player in enumerate(self._players)}
        self._round, self._states = book.match["round"].data, book.current_states.data
        self._clocks = book.clocks["round"].data if len(book.clocks) > 1 else memoryview(b"")
        self._due, self._pending, self._different, self._lapsed = (
            book.slots[name].data for name in ("due", "pending", "differences", "lapsed")
        )
        fields = zip(
            book.keys, book.rewards, book.differences, book.lapsed, book.lapsed_visits, book.draws, strict=True
        )
        self._fields = [[row.ravel().data for row in rows] for rows in fields]

    def __reduce__(self) -> tuple[type["Rules"], tuple[World, Book]]:
        """A copy binds the rules to its own tables."""
        return Rules, (self._world, self._book)

    def play(self, stop: int) -> tuple[int, int]:
        """What `play_rounds.play` returns, and the round that it came to."""
        return self._compiled.play(stop), self._round[0]

    def calls_for_orders(self, round: int) -> list[tuple[int, Wake]]:
        """Each player that a blocked round needs, and its wake."""
        states = self._states.tobytes()
        return [self._wake(slot, round, states, self._lapsed[slot]) for slot, due in enumerate(self._due) if due]

    def reports(self, round: int, least: int) -> list[tuple[int, Wake]]:
        """A wake that asks for no orders, for each player that has at least this many visits to be told of."""
        return [self._wake(slot, round, b"", 0) for slot, count in enumerate(self._pending) if count >= least]

    def last_reports(self, round: int) -> list[tuple[int, Wake]]:
        """Every player's final wake. It lists the timed orders whose lapse has not been told."""
        wakes, book = [], self._book
        for slot, (player, wake) in enumerate(self.reports(round, 0)):
            cells = book.queue[slot, : book.slots["queued"][slot]]
            cells = cells[book.orders["timed"][cells, slot] & (book.orders["ends"][cells, slot] == 0)]
            visits = book.cells["visits"][cells] + STAMP * book.orders["lapsed_at"][cells, slot].astype(np.int64)
            wakes.append((player, wake._replace(cells=cells.tobytes(), visits=visits.tobytes())))
        return wakes

    def place(self, player: int, reply: Reply) -> bool:
        """Take a player's orders, or raise `ProtocolError`. Returns whether some need noise that has not been drawn."""
        (count, fields), steps, book = count_orders(reply, self._cells), reply.steps, self._book
        if steps > (book.corridors if fields else book.steps).shape[2]:
            corridors = _widened(book.corridors, steps) if fields else book.corridors
            self._book = book._replace(steps=_widened(book.steps, steps), corridors=corridors)
            self._compiled = BoundRules(self._world, self._book)
        outcome: int = self._compiled.place(self.slots[player], count, steps, fields, reply.orders, reply.corridors)
        if outcome > NEEDS_NOISE:
            raise ProtocolError(f"{FAULTS[outcome]} (cell {self._book.match['fault'][0]})")
        return outcome == NEEDS_NOISE

    def _wake(self, slot: int, round: int, states: bytes, lapsed: int) -> tuple[int, Wake]:
        keys, rewards, differences, cells, visits, draws = self._fields[slot]
        pending, different = self._pending[slot], self._different[slot]
        self._pending[slot] = self._different[slot] = 0
        fields = (
            round,
            keys[:pending].tobytes(),
            rewards[:pending].tobytes(),
            differences[: 2 * different].tobytes() if different else b"",
            states,
            cells[:lapsed].tobytes(),
            visits[:lapsed].tobytes(),
            draws[:different].tobytes() if different else b"",
            self._clocks.tobytes(),
        )
        return self._players[slot], tuple.__new__(Wake, fields)


def _widened(table: np.ndarray, steps: int) -> np.ndarray:
    if steps <= table.shape[2]:
        return table
    wider = np.zeros((*table.shape[:2], steps), table.dtype)
    wider[:, :, : table.shape[2]] = table
    return wider
