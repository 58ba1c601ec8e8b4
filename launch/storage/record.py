"""A group's joint actions, and its states under an adaptive nature, as one Zstandard stream.

The stream holds each block in turn: the actions as (trials, rounds), then the states. Both are little-endian, in the
fewest bytes that fit.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import zstandard

from unspoken.environment.game import Game
from unspoken.environment.nature import Oblivious
from unspoken.environment.tables import BLOCK, Block
from unspoken.launch.storage.files import DamageError, atomic_file, file_digest
from unspoken.protocol.arrays import Ints


def _dtype(values: int) -> np.dtype[Any]:
    return np.min_scalar_type(values - 1).newbyteorder("<")


class Recorder(ExitStack):
    """The file appears only if the block ends without an error."""

    def __init__(self, path: Path, game: Game) -> None:
        super().__init__()
        self._path, self._game = path, game
        compressor = zstandard.ZstdCompressor(level=1, write_checksum=True, threads=1)
        self._stream = self.enter_context(
            compressor.stream_writer(self.enter_context(atomic_file(path)), closefd=False)
        )

    def write(self, block: Block) -> None:
        self._stream.write(block.actions.astype(_dtype(self._game.joint_arms)).tobytes())
        if block.states is not None:
            self._stream.write(block.states.astype(_dtype(self._game.states)).tobytes())

    @property
    def digest(self) -> str:
        return file_digest(self._path) or ""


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
