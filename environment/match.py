"""One team playing one group of trials. It knows no socket or clock: wakes come out, and replies go in."""

import hashlib
import math
from array import array
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from unspoken.environment.draws import Draws
from unspoken.environment.engine.play_rounds import BLOCKED, FULL, REACHED
from unspoken.environment.engine.rules import Rules
from unspoken.environment.engine.tables import Block, Book, open_book
from unspoken.environment.in_step import OutOfStepError, differing_cell
from unspoken.environment.metrics import Metrics, curve_rounds, read_records
from unspoken.environment.outcome import Outcome
from unspoken.environment.world.game import Game
from unspoken.environment.world.nature import Chaser, Custom, Oblivious
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.messages import ProtocolError, Reply, Wake
from unspoken.protocol.orders import FOREVER, SILENT
from unspoken.protocol.problems import PROBLEMS

_REPORTS_PER_WAKE = 2**15  # a player with this many waiting is sent them
_REPORTS_PER_CHECK = 2**13  # the most that a player can gain between two looks at that count


class Replay(NamedTuple):
    """One player alone, against recorded blocks."""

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
    that player is woken again. With `watched`, it keeps the current block's intentions, and in lockstep
    it pauses after every round. Without `hashed` it keeps no digests, and can be copied.

    A team `in_step` has a common reward, and has promised that its players give the same orders. Those then lapse
    together, so each trial can have its own clock: which trials are in a wake says nothing about another player.
    One reply is then enough to `advance`, but the rest must be accepted before anyone is sent another wake.
    """

    def __init__(
        self,
        game: Game,
        problem: str,
        seed: str,
        trials: Sequence[int],
        *,
        lockstep_from: int | None = None,
        replay: Replay | None = None,
        on_block: Callable[[Block], None] | None = None,
        watched: bool = False,
        hashed: bool = True,
        in_step: bool = False,
    ) -> None:
        self.game, self.trials, self.round = game, trials, 0
        self.players = [replay.player] if replay else list(range(game.players))
        self.draws, self.joint = Draws(game, problem, seed, trials), JointArms(game.named_arms)
        self._replay, self._on_block = replay, on_block
        self._custom = game.nature if isinstance(game.nature, Custom) and not replay else None
        self._stepping_from = 0 if self._custom else lockstep_from if watched and lockstep_from is not None else FOREVER
        self._stride = max(1, min(_REPORTS_PER_CHECK // len(trials), game.rounds))
        self._world, self.in_step, self._own_clocks = self.draws.world, in_step, in_step and len(trials) > 1
        self._first: tuple[Wake, int, Reply] | None = None  # the first reply to a wake of a team in step
        self._slotted = self.players[:1] if in_step else self.players
        assert not in_step or (PROBLEMS[problem].common_reward and lockstep_from is None and not self._custom)
        if in_step and not replay:
            self._world.parts[0] = np.arange(game.joint_arms)  # one slot plays everyone's arms
        self._curve_rounds = curve_rounds(game.rounds)
        self._pauses = [game.rounds] if in_step else self._curve_rounds
        self.book = self._open_book(problem, lockstep_from, watched)
        self._rules = Rules(self._world, self.book)
        self._own_curves: list[dict[str, np.ndarray]] = []  # the game's own scores, at each of those pauses
        self._digests = [hashlib.sha256() for _ in trials if hashed]
        self._metrics = {player: Metrics(self._curve_rounds, len(trials)) for player in self.players}
        self._seconds = dict.fromkeys(self.players, math.nan)
        self._block_end = self._next_update = 0
        if self._custom:
            self.draws.consult(self._custom, 0)

    @property
    def finished(self) -> bool:
        return self.round == self.game.rounds

    def advance(self) -> list[tuple[int, Wake]]:
        """Play on, and return the (player, wake) pairs that are then owed, if any."""
        wakes = self._advance()
        return [(player, wakes[0][1]) for player in self.players] if self.in_step and wakes else wakes

    def _advance(self) -> list[tuple[int, Wake]]:
        if self.round == self._block_end:
            self._begin_block()
        if self.round == self._next_update:
            following = FOREVER if self._own_clocks else (self.round // self._stride + 1) * self._stride
            self._next_update = min(following, self._pauses[len(self._own_curves)])
        stop = self.round + 1 if self.round >= self._stepping_from else min(self._next_update, self._block_end)
        status, self.round = self._rules.play(stop)
        if status == BLOCKED:
            return self._rules.calls_for_orders(self.round)
        if status == FULL:
            return self._rules.reports(self.round, 1)
        if status != REACHED:
            raise DivergenceError(self.trials[status], self.round)
        if self._custom and not self.finished:
            self.draws.consult(self._custom, self.round)
        if self.round == self._block_end:
            self._end_block()
        if self.round < self._next_update:
            return []
        least = _REPORTS_PER_WAKE
        if self.round == self._pauses[len(self._own_curves)]:
            self._own_curves.append({name: values.copy() for name, values in self.draws.scores()[0].items()})
            least = 1  # an agent may record as it is told
        if self.finished:
            return self._rules.last_reports(self.round)
        # These rounds are fixed in advance and the count is the player's own, so a wake says nothing about the others.
        return self._rules.reports(self.round, least)

    def accept(self, player: int, wake: Wake, reply: Reply) -> None:
        """Take a player's reply to `wake`, or raise `ProtocolError`."""
        if 0 < reply.seconds < math.inf:
            self._seconds[player] = reply.seconds
        if reply.records:
            furthest = max(array("q", wake.clocks), default=wake.round)
            for record in read_records(reply, furthest, len(self.trials)):
                self._metrics[player].add(*record)
        if not wake.cells or wake.round == self.game.rounds:
            if reply.orders:
                raise ProtocolError("orders were sent when none were asked for")
            return
        if self._first and self._first[0] is wake:
            if reply[:3] != self._first[2][:3]:
                raise self._out_of_step(reply, *self._first)
            return
        if self.in_step:
            self._first, player = (wake, player, reply), self._slotted[0]
        if self._rules.place(player, reply):
            self._draw_noise(player)

    def intention(self, player: int, index: int, round: int) -> tuple[int | None, ...]:
        """What a player of a watched match intended in a round of the current block. None is an unstated coordinate."""
        joint_arm, unknown, _ = self.book.intentions[
            self._rules.slots[player], index, round - self.draws.block_start
        ].item()
        named, game = self.joint.split(joint_arm), self.game
        stated = [
            game.word(other) == game.word(player) and not unknown >> game.coordinate(other) & 1
            for other in range(game.players)
        ]
        return tuple(named[game.coordinate(other)] if known else None for other, known in enumerate(stated))

    def played(self, index: int, round: int) -> tuple[int, tuple[int, ...]]:
        """The state and everyone's arms in a round of the current block, in the trial at `index` in the group."""
        return int(self._world.states[index, round - self.draws.block_start]), self.game.own_arms(
            self.action(index, round)
        )

    def action(self, index: int, round: int) -> list[int]:
        """The same round's words."""
        return list(self._world.actions[index, round - self.draws.block_start].tolist())

    def signals(self, player: int, index: int, round: int) -> bool:
        """Whether a player of a watched match meant that round's action as a signal."""
        return bool(self.book.intentions["signals"][self._rules.slots[player], index, round - self.draws.block_start])

    def outcome(self) -> Outcome:
        scores, final = self.book.curves, self.book.trials
        curves = {name: np.stack([each[name] for each in self._own_curves], axis=1) for name in self._own_curves[0]}
        return Outcome(
            trials=list(self.trials),
            rounds=self._curve_rounds,
            regret=scores["regret"],
            optimal=scores["optimal"],
            disagreements=scores["disagreements"],
            states_others=final["states_others"].tolist(),
            first_disagreement=[None if first < 0 else first for first in final["first_disagreement"].tolist()],
            digests=[digest.hexdigest()[:32] for digest in self._digests],
            metrics=[metrics.curves() for metrics in self._metrics.values()],
            scores=curves | self.draws.scores()[1],
            signals=scores["signals"],
            player_seconds=list(self._seconds.values()),
        )

    def _out_of_step(self, reply: Reply, wake: Wake, other: int, others_reply: Reply) -> OutOfStepError:
        if (cell := differing_cell(reply, others_reply, len(self.book.cells))) is None:
            return OutOfStepError(other, wake.round, None)
        index, state = divmod(cell, self.game.states)
        round = array("q", wake.clocks)[index] if wake.clocks else wake.round
        return OutOfStepError(other, round, self.trials[index], state if self.game.states > 1 else None)

    def _open_book(self, problem: str, lockstep_from: int | None, watched: bool) -> Book:
        game, shown, capacity = self.game, PROBLEMS[problem], _REPORTS_PER_WAKE + self._stride * len(self.trials)
        players, clocks = self._slotted, len(self.trials) if self.in_step else 1
        book = open_book(
            self._world, game.states, len(players), clocks, self._curve_rounds, capacity, watched, shown.shows_draws
        )
        match = book.match[0]
        match["states"], match["reward_kind"], match["watched"] = game.states, self.draws.reward_kind, watched
        match["shows_signals"], match["shows_draws"] = shown.shows_actions or shown.shows_collisions, shown.shows_draws
        match["everyone"] = 2 ** len(game.named_arms) - 1
        match["lockstep_from"] = FOREVER if lockstep_from is None else lockstep_from
        match["chaser"] = isinstance(self.game.nature, Chaser) and not self._replay
        match["replayed"] = self._replay is not None
        book.slots["player"] = players
        book.slots["own"] = [1 << game.coordinate(player) for player in players]
        book.slots["word"] = [game.word(player) for player in players]
        book.slots["stream"] = [self.draws.streams[player] for player in players]
        return book

    def _draw_noise(self, player: int) -> None:
        listening = (
            (self.book.orders["mode"][:, self._rules.slots[player]] != SILENT).reshape(len(self.trials), -1).any(axis=1)
        )
        for index in np.flatnonzero(listening > self._world.drawn[self.draws.streams[player]]).tolist():
            self.draws.draw_noise(self.draws.streams[player], index)

    def _begin_block(self) -> None:
        self.draws.begin_block(self.round)
        self.book.match["block_start"], self._block_end = self.round, self.round + self.draws.block_length
        for player in self._slotted:
            self._draw_noise(player)
        if self._replay:
            block = next(self._replay.blocks)
            self._world.actions[:, : self.draws.block_length] = block.actions
            if block.states is not None:
                self._world.states[:, : self.draws.block_length] = block.states

    def _end_block(self) -> None:
        actions, states = (table[:, : self.draws.block_length] for table in (self._world.actions, self._world.states))
        for digest, row in zip(self._digests, actions, strict=False):
            digest.update(row.data)
        if self._on_block:
            self._on_block(Block(actions, None if isinstance(self.game.nature, Oblivious) else states))
