"""One team playing one group of trials. It knows no socket or clock: wakes come out, and replies go in."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from unspoken.environment import kernel, tables
from unspoken.environment.draws import Draws
from unspoken.environment.game import Game
from unspoken.environment.metrics import Metrics, curve_rounds, read_records
from unspoken.environment.nature import Chaser, Custom, Oblivious
from unspoken.environment.outcome import Outcome
from unspoken.environment.tables import Block
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.messages import ProtocolError, Reply, Wake
from unspoken.protocol.orders import FOREVER, SILENT, unpack_orders
from unspoken.protocol.problems import PROBLEMS

OBSERVATIONS_PER_WAKE = 2**15

_FAULTS = {
    kernel.BAD_CELL: "an order names a cell that the group does not have",
    kernel.BAD_ARM: "an order names an illegal joint arm",
    kernel.BAD_REPEATS: "an order's first step has no repeats",
    kernel.BAD_SPAN: "an order lapses before it could play a visit",
    kernel.BAD_MODE: "an order has an illegal mode or mask of unknown players",
    kernel.BAD_CORRIDOR: "a corridor holds NaN or an infinite slope",
    kernel.MISSING: "the round needs an order that was not given",
}


class Script(NamedTuple):
    """A replay: one player alone, against recorded blocks."""

    player: int
    blocks: Iterator[Block]


class DivergenceError(Exception):
    """A replayed player intended an arm other than the recorded one."""

    def __init__(self, trial: int, round: int) -> None:
        super().__init__(f"trial {trial}, round {round}")
        self.trial, self.round = trial, round


class Match:
    """Call `advance` until `finished`, and `accept` the reply to each wake.

    The reply to a wake that lists cells must be accepted before the next `advance`. Any other reply may wait until
    that seat is woken again. With `watched`, it keeps the current block's intentions, and in lockstep
    it pauses after every round.
    """

    def __init__(
        self,
        game: Game,
        problem: str,
        seed: str,
        trials: Sequence[int],
        *,
        lockstep_from: int | None = None,
        script: Script | None = None,
        on_block: Callable[[Block], None] | None = None,
        watched: bool = False,
    ) -> None:
        self.game, self.trials, self.round = game, trials, 0
        self.players = [script.player] if script else list(range(game.players))
        self.draws, self.joint = Draws(game, problem, seed, trials), JointArms(game.arms)
        self._script, self._on_block = script, on_block
        self._custom = game.nature if isinstance(game.nature, Custom) and not script else None
        self._stepping_from = 0 if self._custom else lockstep_from if watched and lockstep_from is not None else FOREVER
        self._stride = max(1, min(OBSERVATIONS_PER_WAKE // len(trials), game.rounds))
        self._world = self.draws.world
        self.book = self._open_book(problem, lockstep_from, watched)
        book, self._lapsed = self.book, np.zeros((2, len(self.book.cells)), np.int64)
        # Each exchange reads a few of these numbers, which is far quicker through memory views than through numpy.
        self._clock, self._lapsed_rows = book.match["round"].data, [row.data for row in self._lapsed]
        self._due, self._pending, self._differences = (
            book.seats[name].data for name in ("due", "pending", "differences")
        )
        self._reports = [
            [row.ravel().data for row in rows] for rows in zip(book.keys, book.rewards, book.differences, strict=True)
        ]
        self._scratch = np.zeros(game.joint_arms, np.int64)
        self._curve_rounds = curve_rounds(game.rounds)
        self._scores: list[np.ndarray] = []
        self._digests = [hashlib.sha256() for _ in trials]
        self._metrics = [Metrics(self._curve_rounds, len(trials)) for _ in self.players]
        self._block_end = self._next_update = 0
        if self._custom:
            self.draws.consult(self._custom, 0)

    @property
    def finished(self) -> bool:
        return self.round == self.game.rounds

    def advance(self) -> list[tuple[int, Wake]]:
        """Play on, and return the (seat, wake) pairs that are then owed, if any."""
        if self.round == self._block_end:
            self._begin_block()
        if self.round == self._next_update:
            following = (self.round // self._stride + 1) * self._stride
            self._next_update = min(following, self._curve_rounds[len(self._scores)])
        stop = self.round + 1 if self.round >= self._stepping_from else min(self._next_update, self._block_end)
        status = kernel.play(self._world, self.book, stop)
        self.round = self._clock[0]
        if status == kernel.BLOCKED:
            return [(seat, self._wake(seat, due=True)) for seat, due in enumerate(self._due) if due]
        if status != kernel.REACHED:
            raise DivergenceError(self.trials[status], self.round)
        if self._custom and not self.finished:
            self.draws.consult(self._custom, self.round)
        if self.round == self._block_end:
            self._end_block()
        if self.round < self._next_update:
            return []
        if self.round == self._curve_rounds[len(self._scores)]:
            self._scores.append(self.book.trials.copy())
        # These rounds are fixed in advance, so a wake here says nothing about the other players.
        seats = [seat for seat, pending in enumerate(self._pending) if pending or self.finished]
        return [(seat, self._wake(seat, due=False)) for seat in seats]

    def accept(self, seat: int, wake: Wake, reply: Reply) -> None:
        """Take a seat's reply to `wake`, or raise `ProtocolError`."""
        if reply.records:
            for record in read_records(reply, wake.round, len(self.trials)):
                self._metrics[seat].add(*record)
        if not wake.cells:
            if reply.orders:
                raise ProtocolError("orders were sent when none were asked for")
            return
        table, corridors = unpack_orders(reply, len(self.book.cells))
        if reply.steps > self.book.steps.shape[2]:
            self.book = self.book._replace(steps=_widened(self.book.steps, reply.steps))
        if len(corridors) and reply.steps > self.book.guards.shape[2]:
            self.book = self.book._replace(guards=_widened(self.book.guards, reply.steps))
        outcome, cell = kernel.place(self._world, self.book, seat, table, corridors, self._scratch)
        if outcome == kernel.NEEDS_NOISE:
            self._draw_noise(seat)
        elif outcome != kernel.PLACED:
            raise ProtocolError(f"{_FAULTS[outcome]} (cell {cell})")

    def intention(self, seat: int, index: int, round: int) -> tuple[int | None, ...]:
        """What a seat of a watched match intended in a round of the current block. None is an unstated coordinate."""
        joint_arm, unknown = self.book.intentions[seat, index, round - self.draws.block_start].item()
        return tuple(None if unknown >> player & 1 else arm for player, arm in enumerate(self.joint.split(joint_arm)))

    def played(self, index: int, round: int) -> tuple[int, int]:
        """The state and the joint arm of a round of the current block, in the trial at `index` in the group."""
        column = round - self.draws.block_start
        return int(self._world.states[index, column]), int(self._world.actions[index, column])

    def outcome(self) -> Outcome:
        scores, final = np.stack(self._scores, axis=1), self.book.trials
        return Outcome(
            trials=list(self.trials),
            rounds=self._curve_rounds,
            regret=scores["regret"],
            optimal=scores["optimal"],
            disagreements=scores["disagreements"],
            states_others=final["states_others"].tolist(),
            first_disagreement=[None if first < 0 else first for first in final["first_disagreement"].tolist()],
            digests=[digest.hexdigest()[:32] for digest in self._digests],
            metrics=[metrics.curves() for metrics in self._metrics],
        )

    def _open_book(self, problem: str, lockstep_from: int | None, watched: bool) -> tables.Book:
        seats, trials = len(self.players), len(self.trials)
        cells = trials * self.game.states
        book = tables.Book(
            match=np.zeros(1, tables.MATCH),
            seats=np.zeros(seats, tables.SEAT),
            trials=np.zeros(trials, tables.TRIAL),
            cells=np.zeros(cells, tables.CELL),
            orders=np.zeros((cells, seats), tables.ORDER),
            steps=np.zeros((cells, seats, 1), tables.STEP),
            guards=np.zeros((cells, seats, 1), tables.GUARD),
            queue=np.tile(np.arange(cells), (seats, 1)),
            keys=np.zeros((seats, self._stride * trials), np.int32),
            rewards=np.zeros((seats, self._stride * trials), np.float64),
            differences=np.zeros((seats, self._stride * trials, 2), np.int32),
            intentions=np.zeros((seats, trials, self._world.actions.shape[1] * watched), tables.INTENTION),
        )
        match = book.match[0]
        match["states"], match["idle"], match["reward_kind"] = self.game.states, cells * seats, self.draws.reward_kind
        match["shows_actions"], match["watched"] = PROBLEMS[problem].shows_actions, watched
        match["lockstep_from"] = FOREVER if lockstep_from is None else lockstep_from
        match["chaser"] = isinstance(self.game.nature, Chaser) and not self._script
        match["scripted"] = self._script is not None
        book.seats["player"] = self.players
        book.seats["stream"] = [self.draws.streams[player] for player in self.players]
        book.seats["queued"], book.orders["queued"] = cells, True
        book.trials["first_disagreement"] = -1
        return book

    def _wake(self, seat: int, due: bool) -> Wake:
        keys, rewards, differences = self._reports[seat]
        pending, different = self._pending[seat], self._differences[seat]
        self._pending[seat] = self._differences[seat] = 0
        seen = bytes(keys[:pending]), bytes(rewards[:pending]), bytes(differences[: 2 * different])
        if not due:
            return Wake(self.round, *seen, b"", b"", b"")
        count, (cells, visits) = kernel.take_lapsed(self.book, seat, self._lapsed), self._lapsed_rows
        states = self._world.states[:, self.round - self.draws.block_start].tobytes()
        return Wake(self.round, *seen, states, bytes(cells[:count]), bytes(visits[:count]))

    def _draw_noise(self, seat: int) -> None:
        listening = (self.book.orders["mode"][:, seat] != SILENT).reshape(len(self.trials), -1).any(axis=1)
        for index in np.flatnonzero(listening).tolist():
            self.draws.draw_noise(self.draws.streams[self.players[seat]], index)

    def _begin_block(self) -> None:
        self.draws.begin_block(self.round)
        self.book.match["block_start"], self._block_end = self.round, self.round + self.draws.block_length
        for seat in range(len(self.players)):
            self._draw_noise(seat)
        if self._script:
            block = next(self._script.blocks)
            self._world.actions[:, : self.draws.block_length] = block.actions
            if block.states is not None:
                self._world.states[:, : self.draws.block_length] = block.states

    def _end_block(self) -> None:
        actions, states = (table[:, : self.draws.block_length] for table in (self._world.actions, self._world.states))
        for digest, row in zip(self._digests, actions, strict=True):
            digest.update(row.data)
        if self._on_block:
            self._on_block(Block(actions, None if isinstance(self.game.nature, Oblivious) else states))


def _widened(table: np.ndarray, steps: int) -> np.ndarray:
    wider = np.zeros((*table.shape[:2], steps), table.dtype)
    wider[:, :, : table.shape[2]] = table
    return wider
