"""What the players never saw, worked out from a results folder when it is asked for."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from unspoken.environment.world.game import Game
from unspoken.launch.errors import InputError
from unspoken.launch.experiments.study import Study
from unspoken.launch.storage.files import DamageError
from unspoken.launch.storage.folder import read_saved
from unspoken.launch.storage.groups import Group, check_record, record_path
from unspoken.launch.storage.record import read_blocks
from unspoken.protocol.arrays import Floats, Ints

_MAX_ENTRIES = 2**28


class Truth:
    """`groups` are all of the folder's, whole."""

    def __init__(self, path: Path, manifest: dict[str, Any], groups: list[Group]) -> None:
        self._path, self._manifest, self._groups = path.absolute(), manifest, groups

    @functools.cached_property
    def study(self) -> Study:
        return read_saved(self._path, self._manifest)

    def game(self, point: int) -> Game:
        return self.study.points[point].game

    def means(self, point: int, trials: Sequence[int]) -> Floats:
        """(trials, rows, joint arms)."""
        game, seed = self.game(point), self.study.points[point].seed
        if (entries := len(trials) * game.true_means(seed, trials[0]).size) > _MAX_ENTRIES:
            raise InputError(f"that array would have {entries:,} entries, and the limit is {_MAX_ENTRIES:,}")
        return np.array([game.true_means(seed, trial) for trial in trials])

    def floors(self, point: int, problem: str, trials: Sequence[int]) -> Floats:
        game, seed = self.game(point), self.study.points[point].seed
        return np.array([game.regret_floor(game.draw_means(seed, trial), problem) for trial in trials])

    def pulls(self, point: int, team: int, trials: Sequence[int]) -> Ints:
        """How often each entry of `means` was played."""
        game, pulls = self.game(point), np.zeros(self.means(point, trials).shape, np.int64)
        for place, states, actions in self.rounds(point, team, trials):
            np.add.at(pulls[place].ravel(), game.places(states, actions).ravel(), 1)
        return pulls

    def rounds(self, point: int, team: int, trials: Sequence[int]) -> Iterator[tuple[int, Ints, Ints]]:
        """A place in `trials`, and that trial's states and actions in a block. Each trial's blocks come in order."""
        game, seed = self.game(point), self.study.points[point].seed
        places = {trial: place for place, trial in enumerate(trials)}
        for group in self._groups:
            played = group.outcome.trials
            if (group.point, group.team) != (point, team) or places.keys().isdisjoint(played):
                continue
            rows = [row for row, trial in enumerate(played) if trial in places]
            try:
                check_record(self._path, group)
                for number, block in enumerate(
                    read_blocks(record_path(self._path, group.name), game, len(played), rows)
                ):
                    for index, (row, actions) in enumerate(zip(rows, block.actions, strict=True)):
                        drawn = seed, played[row], number * game.block, len(actions)
                        states = game.draw_states(*drawn) if block.states is None else block.states[index]
                        yield places[played[row]], states, actions
            except DamageError as error:
                raise InputError(str(error)) from None
