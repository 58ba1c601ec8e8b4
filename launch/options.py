"""How a run is carried out. None of this changes its results."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    """`memory` caps each player, in megabytes. `deadline` is the seconds that a player may take over one answer."""

    jobs: int | None = None
    group_size: int | None = None
    lockstep: bool = False
    in_process: bool = False
    sandbox: bool = True
    memory: int = 4096
    deadline: float = 300
    cluster: str | None = None
