"""A piece of a run's work, and how it can end."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from unspoken.environment.world.game import Game
from unspoken.environment.world.nature import Custom
from unspoken.launch.options import Options
from unspoken.launch.players.roster import Roster
from unspoken.launch.storage.groups import group_name


class Attempt(NamedTuple):
    """A group of `size` trials was given up as too slow, at `round` after `seconds`. `advice` is the size to try."""

    size: int
    round: int
    seconds: float
    advice: int


@dataclass(frozen=True)
class Task:
    """One team playing some trials. `hidden` are the paths that its players must not read.

    `built_ins` is the hash that their source must have, and `run` marks a group as its folder's own. A `divisible`
    group is given up if it proves too slow, and `attempt` is the last of this team's that was.
    """

    point: int
    team: int
    trials: Sequence[int]
    game: Game
    roster: Roster
    seed: str
    options: Options
    hidden: frozenset[Path]
    built_ins: str
    run: str = ""
    divisible: bool = False
    attempt: Attempt | None = None

    @property
    def name(self) -> str:
        return group_name(self.point, self.team, self.trials)

    @property
    def work(self) -> int:
        return len(self.trials) * self.game.rounds

    @property
    def goes_round_by_round(self) -> bool:
        return self.roster.decides_every_round or self.options.lockstep or isinstance(self.game.nature, Custom)


class Ending(NamedTuple):
    """The group was saved, unless its team met a `failure` or it was `given_up`.

    `no_faster` says that it was as slow as the larger group of its task's `attempt`.
    """

    failure: str | None = None
    given_up: Attempt | None = None
    no_faster: bool = False
