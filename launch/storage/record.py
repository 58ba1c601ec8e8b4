"""A group's joint actions, and its states under an adaptive nature, as one Zstandard stream.

The stream holds each block in turn: the actions as (trials, rounds, words), then the states. Both are little-endian,
in the fewest bytes that fit.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import zstandard

from unspoken.environment.engine.tables import Block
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


def read_blocks(path: Path, game: Game, trials: int, rows: slice | list[int] = slice(None)) -> Iterator[Block]:
    """The blocks of a group of `trials` trials, cut to some `rows` of it."""
    with path.open("rb") as file, zstandard.ZstdDecompressor().stream_reader(file) as stream:

        def read(values: int, *shape: int) -> Ints:
            dtype, shape = _dtype(values), (trials, *shape)
            try:
                table: Ints = np.frombuffer(stream.read(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)
            except (zstandard.ZstdError, ValueError):
                raise DamageError(f"{path.name} is cut short or corrupt") from None
            if table.max() >= values:
                raise DamageError(f"{path.name} does not fit the experiment")
            return table[rows]

        for first in range(0, game.rounds, game.block):
            rounds = min(game.block, game.rounds - first)
            actions = read(game.joint_arms, rounds, game.words)
            yield Block(actions, None if isinstance(game.nature, Oblivious) else read(game.states, rounds))
