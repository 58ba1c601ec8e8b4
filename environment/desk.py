"""Where messages meet the compiled rules: orders go into the book, and wakes are read out of it."""

import numpy as np

from unspoken.environment import kernel, placing
from unspoken.environment.compiling import bind
from unspoken.environment.tables import Book, World
from unspoken.protocol.messages import ProtocolError, Reply, Wake
from unspoken.protocol.orders import STAMP, count_orders


class Desk:
    """Every exchange passes through here, so it reads the book by memory views, which are far quicker than numpy."""

    def __init__(self, world: World, book: Book) -> None:
        self._world, self._cells = world, len(book.cells)
        self._bind(book)
        self._round, self._states = book.match["round"].data, book.current_states.data
        self._due, self._pending, self._different, self._lapsed = (
            book.seats[name].data for name in ("due", "pending", "differences", "lapsed")
        )
        fields = zip(book.keys, book.rewards, book.differences, book.lapsed, book.lapsed_visits, strict=True)
        self._fields = [[row.ravel().data for row in rows] for rows in fields]

    def __reduce__(self) -> tuple[type["Desk"], tuple[World, Book]]:
        """A copy binds the rules to its own tables."""
        return Desk, (self._world, self._book)

    def play(self, stop: int) -> tuple[int, int]:
        """What `kernel.play` returns, and the round that it came to."""
        return self._play(stop), self._round[0]

    def calls_for_orders(self, round: int) -> list[tuple[int, Wake]]:
        """The wake of each seat that a blocked round needs."""
        states = self._states.tobytes()
        return [
            (seat, self._wake(seat, round, states, self._lapsed[seat])) for seat, due in enumerate(self._due) if due
        ]

    def reports(self, round: int, least: int) -> list[tuple[int, Wake]]:
        """A wake that asks for no orders, for each seat that has at least this many visits to be told of."""
        return [(seat, self._wake(seat, round, b"", 0)) for seat, count in enumerate(self._pending) if count >= least]

    def last_reports(self, round: int) -> list[tuple[int, Wake]]:
        """Every seat's final wake. It lists the timed orders whose lapse has not been told."""
        wakes, book = [], self._book
        for seat, wake in self.reports(round, 0):
            cells = book.queue[seat, : book.seats["queued"][seat]]
            cells = cells[book.orders["timed"][cells, seat] & (book.orders["ends"][cells, seat] == 0)]
            visits = book.cells["visits"][cells] + STAMP * book.orders["lapsed_at"][cells, seat].astype(np.int64)
            wakes.append((seat, wake._replace(cells=cells.tobytes(), visits=visits.tobytes())))
        return wakes

    def place(self, seat: int, reply: Reply) -> bool:
        """Take a seat's orders, or raise `ProtocolError`. Returns whether some need noise that has not been drawn."""
        (count, fields), steps = count_orders(reply, self._cells), reply.steps
        book = self._book
        if steps > (book.guards if fields else book.steps).shape[2]:
            guards = _widened(book.guards, steps) if fields else book.guards
            self._bind(book._replace(steps=_widened(book.steps, steps), guards=guards))
        outcome = self._place(seat, count, steps, fields, reply.orders, reply.corridors)
        if outcome > placing.NEEDS_NOISE:
            raise ProtocolError(f"{placing.FAULTS[outcome]} (cell {self._book.match['fault'][0]})")
        return outcome == placing.NEEDS_NOISE

    def _wake(self, seat: int, round: int, states: bytes, lapsed: int) -> Wake:
        keys, rewards, differences, cells, visits = self._fields[seat]
        pending, different = self._pending[seat], self._different[seat]
        self._pending[seat] = self._different[seat] = 0
        return Wake(
            round,
            keys[:pending].tobytes(),
            rewards[:pending].tobytes(),
            differences[: 2 * different].tobytes(),
            states,
            cells[:lapsed].tobytes(),
            visits[:lapsed].tobytes(),
        )

    def _bind(self, book: Book) -> None:
        self._book = book
        self._play, self._place = bind(kernel.play, self._world, book), bind(placing.place, self._world, book)


def _widened(table: np.ndarray, steps: int) -> np.ndarray:
    if steps <= table.shape[2]:
        return table
    wider = np.zeros((*table.shape[:2], steps), table.dtype)
    wider[:, :, : table.shape[2]] = table
    return wider
