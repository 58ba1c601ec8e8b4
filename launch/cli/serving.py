"""`unspoken serve` and `unspoken play`."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from unspoken.launch.cli import flags
from unspoken.launch.cli.output import play_and_show
from unspoken.launch.errors import InputError
from unspoken.launch.projector.pace import FASTEST, SLOWEST

if TYPE_CHECKING:
    from unspoken.launch.experiments.study import Study
    from unspoken.launch.running.runner import Run

_LOOPBACK, _PAGE_PACE = "127.0.0.1:0", 20.0


@click.command()
@click.argument("experiment")
@flags.overrides
@click.option(
    "--seats",
    type=flags.PATH,
    default="seats",
    metavar="DIR",
    help="For the seat files, which are reused.  [default: seats]",
)
@click.option(
    "--bind", metavar="tcp://HOST:PORT", help="Where to listen.  [default: the seats' last address, or loopback]"
)
@click.option("--advertise", metavar="HOST", help="The name under which the players reach this machine.")
@click.option(
    "--pace", type=click.FloatRange(SLOWEST, FASTEST), metavar="N", help="One trial at a time, at N rounds a second."
)
@click.option("--web", is_flag=True, help="Show the game on a live page, by default at --pace 20.")
@click.option("--web-bind", metavar="HOST:PORT", help="Where that page listens.  [default: loopback, on a free port]")
@flags.lockstep
@flags.group_size
@flags.deadline
@flags.no_report
def serve(
    experiment: str,
    out: Path | None,
    seats: Path,
    bind: str | None,
    advertise: str | None,
    pace: float | None,
    web: bool,
    web_bind: str | None,
    report: bool | None,
    **settings: Any,
) -> None:
    """Run the environment for players on other machines, and write a seat file for each."""
    from unspoken.launch.experiments.study import read_study
    from unspoken.launch.options import Options
    from unspoken.launch.running.runner import checked

    if pace is not None and math.isnan(pace):
        raise InputError("--pace must be a number")
    page = web_bind or (_LOOPBACK if web else None)
    pace = pace or (_PAGE_PACE if page else None)
    study = read_study(experiment, **{key: settings.pop(key) for key in ("rounds", "trials", "seed")})
    make_run = checked(study, out, Options(**flags.given(settings) | _serving(pace)), served=True)
    _serve_and_show(make_run, study, seats, pace, page, report is None, bind=bind, advertise=advertise)


def resume_serving(folder: Path, serving: dict[str, Any], settings: dict[str, Any]) -> None:
    from unspoken.launch.running.runner import reopen

    if local := settings.keys() & {"jobs", "cluster", "in_process", "sandbox", "memory"}:
        raise InputError(f"this run is served to remote seats, so the option for `{min(local)}` does not apply")
    report, trials = settings.pop("report", True), settings.pop("trials", None)
    run = reopen(folder, trials, settings | _serving(serving["pace"]))
    page = _LOOPBACK if serving.get("web") else None  # a folder from elsewhere must not choose to show it further
    seats = Path(serving["folder"])
    _serve_and_show(lambda: run, run.study, seats, serving["pace"], page, report, bind=None, advertise=None)


def _serve_and_show(
    make_run: Callable[[], "Run"],
    study: "Study",
    seats: Path,
    pace: float | None,
    page: str | None,
    report: bool,
    **address: str | None,
) -> None:
    from unspoken.launch.api import finish
    from unspoken.launch.cli.screens.server_screen import ServerScreen
    from unspoken.launch.remote.server import serve_run

    players, screen = max(point.game.players for point in study.points), ServerScreen(study, pace, page)
    play_and_show(lambda: finish(serve_run(make_run, players, seats, screen, **address), report), screen)


def _serving(pace: float | None) -> dict[str, Any]:
    return {"jobs": 1} | ({"lockstep": True, "group_size": 1} if pace else {})


@click.command()
@click.argument("path", metavar="FILE.seat", type=flags.PATH)
@click.option("--by-hand", is_flag=True, help="Pick the arms yourself, in every game of the run.")
@flags.agents
@flags.files
@click.option(
    "--deadline",
    type=click.FloatRange(0, min_open=True),
    default=60,
    metavar="SECONDS",
    help="How long the server may be gone.  [default: 60]",
)
@flags.memory
@flags.no_sandbox
def play(path: Path, by_hand: bool, agents: dict[str, str], files: tuple[str, ...], **settings: Any) -> None:
    """Take a seat at a server, and play its games in sandboxed processes."""
    from unspoken.launch.cli.screens.hand_screen import HandScreen
    from unspoken.launch.cli.screens.seat_screen import SeatScreen
    from unspoken.launch.options import Options
    from unspoken.launch.remote.seat import Seat

    if by_hand and (agents or files):
        raise InputError("--by-hand runs no code, so it takes no --agent or --file")
    hand = HandScreen() if by_hand else None
    seat = Seat(path, agents, files, Options(**flags.given(settings)), hand.person if hand else None)
    seat.play(hand or SeatScreen(seat.file.player))
