"""The random side of a group of trials: its hidden world, and each block's states and noise."""

import hashlib
import operator
import traceback
from collections.abc import Sequence
from typing import Any

import numpy as np

from unspoken.environment.engine import game_interface
from unspoken.environment.engine.tables import ADDITIVE, BERNOULLI, ORDER, RESAMPLED, Visit, World
from unspoken.environment.world.game import Game
from unspoken.environment.world.nature import Adversary, Custom, NatureError, Oblivious, StuckError
from unspoken.environment.world.noise import Bernoulli, Resampled
from unspoken.environment.world.seeds import generator
from unspoken.protocol.joint_arms import JointArms

_REWARD_KINDS = {Bernoulli: BERNOULLI, Resampled: RESAMPLED}


class Draws:
    """Each (trial, stream, block) has its own generator, so a draw never depends on what else is drawn or skipped."""

    def __init__(self, game: Game, problem: str, seed: str, trials: Sequence[int]) -> None:
        self.game, self.seed, self.trials = game, seed, trials
        self.streams = game.streams(problem)
        self.reward_kind = _REWARD_KINDS.get(type(game.law), ADDITIVE)
        joint, width, streams = JointArms(game.named_arms), min(game.block, game.rounds), len(set(self.streams))
        coordinates = map(game.coordinate, range(game.players))
        parts = [joint.part(np.arange(joint.count), own) * joint.strides[own] for own in coordinates]
        self.world = World(
            parts=np.array(parts, np.int32),
            game=game_interface.RULES[type(game)].build(game, seed, trials),
            states=np.zeros((len(trials), width + 1), np.uint32),
            noise=np.zeros((streams, len(trials), width * game.lanes)),
            drawn=np.zeros((streams, len(trials)), np.int8),
            actions=np.zeros((len(trials), width, game.words), np.uint16),
        )
        self.block_start = self.block_length = 0
        self._adversaries: list[Adversary] = []

    def begin_block(self, first: int) -> None:
        world, game = self.world, self.game
        world.states[:, 0] = world.states[:, self.block_length]  # an adaptive nature has already chosen it
        self.block_start, self.block_length = first, min(game.block, game.rounds - first)
        world.drawn[:] = False
        if isinstance(game.nature, Oblivious) and game.states > 1:
            for index, trial in enumerate(self.trials):
                world.states[index, : self.block_length] = game.draw_states(self.seed, trial, first, self.block_length)

    def draw_noise(self, stream: int, index: int) -> None:
        """Make sure that the block holds this stream's noise for the trial at `index` in the group."""
        if not self.world.drawn[stream, index]:
            rng = generator(self.seed, "noise", self.trials[index], stream, self.block_start // self.game.block)
            count = self.block_length * self.game.lanes
            self.world.noise[stream, index, :count] = self.game.law.draw(rng, count)
            self.world.drawn[stream, index] = True

    def outcomes(self, index: int, round: int) -> list[tuple[float, float, bool]]:
        """Each player's reward and draw in a played round of the current block, and whether it was paid the draw."""
        world, column, outcomes = self.world, round - self.block_start, []
        visit = Visit(index, column, index * self.game.states + world.states[index, column])
        for player, stream in enumerate(self.streams):
            self.draw_noise(stream, index)
            view = game_interface.view_of(world.game, world, visit, player, np.zeros((), ORDER))
            draw = float(game_interface.draw(world.game, world, visit, self.reward_kind, stream, view.arm, view.mean))
            outcomes.append((draw if view.paid else 0.0, draw, bool(view.paid)))
        return outcomes

    def scores(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The game's own, by name and trial: those that are kept as curves, and those that are kept at the end."""
        return game_interface.RULES[type(self.game)].scores(self.world.game)  # type: ignore[no-any-return]

    def consult(self, nature: Custom, round: int) -> None:
        """Have a user's nature choose this round's states, given the round before."""
        world, column, states = self.world, round - self.block_start, []
        nature.choosing = round
        before = (table[:, column - 1].tolist() for table in (world.states, world.actions[..., 0]))
        for index, last in enumerate(zip(*before, strict=True) if round else [(None, None)] * len(self.trials)):
            try:
                if round == 0:
                    rng = generator(self.seed, "adversary", self.trials[index])
                    self._adversaries.append(nature.make(self.game.true_means(self.seed, self.trials[index]), rng))
                states.append(state := operator.index(self._adversaries[index].choose(round, *last)))
            except (Exception, SystemExit, StuckError) as error:
                cause = "".join(traceback.format_exception(error)).rstrip()
                raise NatureError(f"nature failed in round {round} of trial {self.trials[index]}:\n{cause}") from error
            if not 0 <= state < self.game.states:
                raise NatureError(
                    f"nature chose state {state} in round {round} of trial {self.trials[index]}, "
                    f"but the states are 0 to {self.game.states - 1}"
                )
        world.states[:, column], nature.choosing = states, None


def fingerprint(game: Game, seed: str, trial: int) -> str:
    """A hash of a trial's world and first draws. Where it changes, the record cannot be regenerated."""
    draws = Draws(game, next(iter(game.problems)), seed, [trial])
    draws.begin_block(0)
    draws.draw_noise(0, 0)
    return hashlib.sha256(b"".join(table.tobytes() for table in draws.world.arrays())).hexdigest()[:32]
