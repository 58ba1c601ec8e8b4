"""Options that several commands share. Each defaults to None, which leaves the choice to the library."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _switch(flag: str, name: str, value: bool, help: str) -> Callable[[Command], Command]:
    """A plain flag, because releases of click disagree on what `flag_value` and `default` mean together."""
    return click.option(flag, name, is_flag=True, callback=lambda _, __, on: value if on else None, help=help)


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _agents(context: click.Context, parameter: click.Parameter, entries: tuple[str, ...]) -> dict[str, str]:
    pairs = [entry.rpartition("=") for entry in entries]
    if not all(team and ":" in reference for team, _, reference in pairs):
        raise click.BadParameter("write it as TEAM=file.py:Class")
    return {team: reference for team, _, reference in pairs}


def _seed(context: click.Context, parameter: click.Parameter, seed: str | None) -> int | str | None:
    return int(seed) if seed and seed.isascii() and seed.isdigit() and len(seed) < 19 else seed


PATH = click.Path(path_type=Path)
folder = click.argument("folder", metavar="DIR", type=PATH)
agents = click.option(
    "--agent", "agents", multiple=True, metavar="TEAM=FILE:CLASS", callback=_agents, help="The code of a team's player."
)
files = click.option("--file", "files", multiple=True, metavar="PATH", help="A file or folder that such code may read.")
no_report = _switch("--no-report", "report", False, "Skip the figures and the page.")
overrides = together(
    click.option("--out", type=PATH, metavar="DIR", help="A new folder for the results.  [default: results/NAME]"),
    click.option("--rounds", metavar="N", help="Replace the experiment's horizon."),
    click.option("--trials", metavar="N", help="Replace its number of trials."),
    click.option("--seed", metavar="S", callback=_seed, help="Replace its seed."),
)
deadline = click.option(
    "--deadline",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="How long a player may take over one answer, or to join.  [default: 300]",
)
memory = click.option(
    "--memory", type=click.IntRange(128, 2**30), metavar="MB", help="Each player's cap.  [default: 4096]"
)
no_sandbox = _switch("--no-sandbox", "sandbox", False, "Lift the sandbox, for profiling.")
lockstep = _switch("--lockstep", "lockstep", True, "Cut every standing order to one visit.")
group_size = click.option(
    "--group-size", type=click.IntRange(1), metavar="N", help="The most trials that share a process."
)
local_play = together(
    click.option(
        "--jobs",
        type=click.IntRange(1, 1024),
        metavar="N",
        help="Groups played at once.  [default: the cores, as memory allows]",
    ),
    click.option("--cluster", metavar="ADDRESS", help="Play the groups on this Dask scheduler's workers."),
    lockstep,
    _switch("--in-process", "in_process", True, "Run players in this process, for a debugger. Not isolated."),
    no_sandbox,
    group_size,
    memory,
    deadline,
    no_report,
)
