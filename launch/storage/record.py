"""A group's joint actions, and its states under an adaptive nature, as one Zstandard stream.

The stream holds each block in turn: the actions as (trials, rounds), then the states. Both are little-endian, in the
fewest bytes that fit.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import zstandard

from unspoken.environment.engine.tables import BLOCK, Block
from unspoken.environment.world.game import Game
from unspoken.environment.world.nature import Oblivious
from unspoken.launch.storage.files import DamageError, atomic_file
from unspoken.protocol.arrays import Ints


def _dtype(values: int) -> np.dtype[Any]:
    return np.min_scalar_type(values - 1).newbyteorder("<")


@contextmanager
def recording(path: Path, game: Game) -> Iterator[Callable[[Block], None]]:
    """A function that writes each block. The file appears only if no error is raised."""
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    with atomic_file(path) as file, compressor.stream_writer(file, closefd=False) as stream:

        def write(block: Block) -> None:
            stream.write(block.actions.astype(_dtype(game.joint_arms)).tobytes())
            if block.states is not None:
                stream.write(block.states.astype(_dtype(game.states)).tobytes())

        yield write


def read_blocks(path: Path, game: Game, trials: int, rows: slice = slice(None)) -> Iterator[Block]:
    """The blocks of a group of `trials` trials, cut to some `rows` of it."""
    with path.open("rb") as file, zstandard.ZstdDecompressor().stream_reader(file) as stream:

        def read(rounds: int, values: int) -> Ints:
            dtype = _dtype(values)
            try:
                table: Ints = np.frombuffer(stream.read(trials * rounds * dtype.itemsize), dtype).reshape(
                    trials, rounds
                )
            except (zstandard.ZstdError, ValueError):
                raise DamageError(f"{path.name} is cut short or corrupt") from None
            if table.max() >= values:
                raise DamageError(f"{path.name} does not fit the experiment")
            return table[rows]

        for first in range(0, game.rounds, BLOCK):
            rounds = min(BLOCK, game.rounds - first)
            actions = read(rounds, game.joint_arms)
            yield Block(actions, None if isinstance(game.nature, Oblivious) else read(rounds, game.states))
