"""The random side of a group of trials: its hidden world, and each block's states and noise."""

import hashlib
import operator
import traceback
from collections.abc import Sequence

import numpy as np

from unspoken.environment.engine.play_rounds import reward
from unspoken.environment.engine.tables import ADDITIVE, BERNOULLI, BLOCK, RESAMPLED, World
from unspoken.environment.world.game import Game
from unspoken.environment.world.nature import Adversary, Custom, NatureError, Oblivious, StuckError
from unspoken.environment.world.noise import Bernoulli, Resampled
from unspoken.environment.world.seeds import generator
from unspoken.protocol.arrays import Floats
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.problems import PROBLEMS

_REWARD_KINDS = {Bernoulli: BERNOULLI, Resampled: RESAMPLED}
_NO_DATA = Resampled(np.zeros(0), *np.zeros((2, 0, 0), np.int64))


class Draws:
    """Each (trial, stream, block) has its own generator, so a draw never depends on what else is drawn or skipped."""

    def __init__(self, game: Game, problem: str, seed: str, trials: Sequence[int]) -> None:
        self.game, self.seed, self.trials = game, seed, trials
        self.streams = [0 if PROBLEMS[problem].common_reward else player for player in range(game.players)]
        self.reward_kind = _REWARD_KINDS.get(type(game.law), ADDITIVE)
        data = game.law if isinstance(game.law, Resampled) else _NO_DATA
        joint, width, streams = JointArms(game.arms), min(BLOCK, game.rounds), len(set(self.streams))
        parts = [joint.part(np.arange(joint.count), player) * joint.strides[player] for player in range(game.players)]
        means = np.array([game.draw_means(seed, trial) for trial in trials], np.float64)
        self.world = World(
            parts=np.array(parts, np.int32),
            clusters=np.array([game.draw_assignment(seed, trial) for trial in trials], np.uint32).ravel(),
            means=means,
            best=means.max(axis=2),
            scale=np.array(game.scale, np.float64),
            samples=np.array(data.values, np.float64),
            sample_spans=np.stack([data.starts, data.counts], axis=-1).astype(np.int64),
            states=np.zeros((len(trials), width + 1), np.uint32),
            noise=np.zeros((streams, len(trials), width)),
            drawn=np.zeros((streams, len(trials)), np.int8),
            actions=np.zeros((len(trials), width), np.uint16),
        )
        self.block_start = self.block_length = 0
        self._adversaries: list[Adversary] = []

    def begin_block(self, first: int) -> None:
        world, game = self.world, self.game
        world.states[:, 0] = world.states[:, self.block_length]  # an adaptive nature has already chosen it
        self.block_start, self.block_length = first, min(BLOCK, game.rounds - first)
        world.drawn[:] = False
        if isinstance(game.nature, Oblivious) and game.states > 1:
            for index, trial in enumerate(self.trials):
                rng = generator(self.seed, "nature", trial, first // BLOCK)
                world.states[index, : self.block_length] = game.nature.draw(rng, game.states, first, self.block_length)

    def draw_noise(self, stream: int, index: int) -> None:
        """Make sure that the block holds this stream's noise for the trial at `index` in the group."""
        if not self.world.drawn[stream, index]:
            rng = generator(self.seed, "noise", self.trials[index], stream, self.block_start // BLOCK)
            self.world.noise[stream, index, : self.block_length] = self.game.law.draw(rng, self.block_length)
            self.world.drawn[stream, index] = True

    def rewards(self, index: int, round: int, joint_arm: int) -> list[float]:
        """What each player gets for this joint arm, in a round of the current block."""
        world, column = self.world, round - self.block_start
        cluster = world.clusters[index * self.game.states + world.states[index, column]]
        for stream in self.streams:
            self.draw_noise(stream, index)
        mean, draws = world.means[index, cluster, joint_arm], world.noise[self.streams, index, column]
        return [float(reward(world, self.reward_kind, cluster, joint_arm, mean, draw)) for draw in draws]

    def state_means(self, index: int) -> Floats:
        """(states, joint arms) for the trial at `index` in the group."""
        means: Floats = self.world.means[index][self.world.clusters.reshape(len(self.trials), -1)[index]]
        return means

    def consult(self, nature: Custom, round: int) -> None:
        """Have a user's nature choose this round's states, given the round before."""
        world, column, states = self.world, round - self.block_start, []
        nature.choosing = round
        before = (table[:, column - 1].tolist() for table in (world.states, world.actions))
        for index, last in enumerate(zip(*before, strict=True) if round else [(None, None)] * len(self.trials)):
            try:
                if round == 0:
                    rng = generator(self.seed, "adversary", self.trials[index])
                    self._adversaries.append(nature.make(self.state_means(index), rng))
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
    draws = Draws(game, "A", seed, [trial])
    draws.begin_block(0)
    draws.draw_noise(0, 0)
    return hashlib.sha256(b"".join(table.tobytes() for table in draws.world)).hexdigest()[:32]
