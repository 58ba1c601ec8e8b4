"""`unspoken serve` and `unspoken play`."""

from pathlib import Path
from typing import Any

import click

from unspoken.launch.cli import options
from unspoken.launch.cli.output import play_and_show
from unspoken.launch.errors import InputError


@click.command()
@click.argument("experiment")
@options.overrides
@click.option(
    "--seats",
    type=options.PATH,
    default="seats",
    metavar="DIR",
    help="For the seat files, which are reused.  [default: seats]",
)
@click.option(
    "--bind", metavar="tcp://HOST:PORT", help="Where to listen.  [default: the seats' last address, or loopback]"
)
@click.option("--advertise", metavar="HOST", help="The name under which the players reach this machine.")
@click.option(
    "--pace", type=click.FloatRange(0.01, 1e6), metavar="N", help="One trial at a time, at N rounds a second."
)
@options.lockstep
@options.group_size
@options.deadline
@options.no_report
def serve(
    experiment: str,
    out: Path | None,
    seats: Path,
    bind: str | None,
    advertise: str | None,
    pace: float | None,
    report: bool | None,
    **settings: Any,
) -> None:
    """Run the environment for players on other machines, and write a seat file for each."""
    from unspoken.launch.experiments.study import read_study
    from unspoken.launch.remote.scoreboard import Scoreboard
    from unspoken.launch.remote.server import serve_run
    from unspoken.launch.running.options import Options
    from unspoken.launch.running.runner import checked

    study = read_study(experiment, **{key: settings.pop(key) for key in ("rounds", "trials", "seed")})
    make_run = checked(study, out, Options(**options.given(settings) | _serving(pace)), served=True)
    players, scoreboard = max(point.game.players for point in study.points), Scoreboard(pace)
    play_and_show(
        lambda: serve_run(make_run, players, seats, scoreboard, bind=bind, advertise=advertise, report=report is None),
        scoreboard,
    )


def resume_serving(folder: Path, serving: dict[str, Any], settings: dict[str, Any]) -> None:
    from unspoken.launch.remote.scoreboard import Scoreboard
    from unspoken.launch.remote.server import serve_run
    from unspoken.launch.running.runner import reopen

    if local := settings.keys() & {"jobs", "cluster", "in_process", "sandbox", "memory"}:
        raise InputError(f"this run is served to remote seats, so the option for `{min(local)}` does not apply")
    report, trials = settings.pop("report", True), settings.pop("trials", None)
    run, scoreboard = reopen(folder, trials, settings | _serving(serving["pace"])), Scoreboard(serving["pace"])
    players, seats = max(point.game.players for point in run.study.points), Path(serving["folder"])
    play_and_show(
        lambda: serve_run(lambda: run, players, seats, scoreboard, bind=None, advertise=None, report=report), scoreboard
    )


def _serving(pace: float | None) -> dict[str, Any]:
    return {"jobs": 1} | ({"lockstep": True, "group_size": 1} if pace else {})


@click.command()
@click.argument("seat", metavar="FILE.seat", type=options.PATH)
@options.agents
@options.files
@click.option(
    "--deadline",
    type=click.FloatRange(0, min_open=True),
    default=60,
    metavar="SECONDS",
    help="How long the server may be gone.  [default: 60]",
)
@options.memory
@options.no_sandbox
def play(seat: Path, agents: dict[str, str], files: tuple[str, ...], **settings: Any) -> None:
    """Take a seat at a server, and play its games in sandboxed processes."""
    from unspoken.launch.remote.guest import Guest
    from unspoken.launch.running.options import Options

    Guest(seat, agents, files, Options(**options.given(settings))).play()
