"""`unspoken report`, `unspoken verify`, `unspoken trace` and `unspoken watch`."""

import re
import sys
from pathlib import Path
from typing import Any

import click

from unspoken.launch.cli import flags
from unspoken.launch.cli.output import say, show_results
from unspoken.launch.errors import InputError


@click.command()
@flags.folder
def report(folder: Path) -> None:
    """Draw the figures and the page of a results folder."""
    from unspoken.launch import api
    from unspoken.launch.results import load

    results = load(folder)
    api.report(results)
    show_results(results)
    if results.status != "complete":
        say(f'The run\'s status is "{results.status}", so only its finished trials are shown.')


@click.command()
@flags.folder
@flags.agents
@flags.files
@flags.memory
@flags.deadline
def verify(folder: Path, agents: dict[str, str], **settings: Any) -> None:
    """Replay each player alone, to show that it acted on its own view only."""
    from unspoken.launch import api
    from unspoken.launch.cli.progress import progress_bars

    bars = progress_bars()
    row = bars.add_task("Replaying", total=None)
    if not bars.disable:
        bars.start()
    try:
        verification = api.verify(
            folder,
            agents,
            progress=lambda done, total: bars.update(row, completed=done, total=total),
            **flags.given(settings),
        )
    finally:
        bars.live.stop()
    say(str(verification))
    sys.exit(0 if verification else 1)


def _span(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[int | None, int | None] | None:
    if text is None:
        return None
    number = r"(\d[\d_]{0,14}(?<!_)(?:e\d)?)?"
    if not (match := re.fullmatch(f"{number}(:{number})?", text.replace(" ", ""))) or "__" in text:
        raise click.BadParameter("write it as FROM:TO, such as 100:120")
    start, stop = (int(float(part)) if part else None for part in (match[1], match[3]))
    return start, stop if match[2] else (start or 0) + 1


_which_trial = flags.together(
    flags.folder,
    click.option("--team", metavar="NAME", help="Which team."),
    click.option("--trial", type=int, default=0, metavar="N", help="[default: 0]"),
    click.option("--point", type=int, metavar="N", help="Which point of a sweep."),
    click.option(
        "--rounds",
        metavar="FROM:TO",
        callback=_span,
        help="TO is left out.  [default: where the costliest stretch begins]",
    ),
    flags.agents,
    flags.files,
)


@click.command()
@_which_trial
@click.option("--player", type=int, metavar="N", help="Show only what this player saw.")
@click.option("--pdb", "debug", is_flag=True, help="Stop in that player's code at the first of the rounds.")
def trace(folder: Path, **choices: Any) -> None:
    """Show one trial round by round, to find out where a team lost."""
    if choices["debug"] and choices["player"] is None:
        raise click.UsageError("--pdb needs --player")
    from unspoken.launch.formatting import aligned
    from unspoken.launch.replay.tracing import trace_trial
    from unspoken.launch.storage.manifest import saved_options

    title, table, notes = trace_trial(folder, options=saved_options(folder, {}), **choices)
    say("\n".join([title, "", aligned(table), *notes]))
    sys.exit(1 if notes else 0)


@click.command()
@_which_trial
@click.option("--out", type=flags.PATH, metavar="FILE.html", help="[default: DIR/watch-team-T-trial-N.html]")
def watch(folder: Path, out: Path | None, team: str | None, **choices: Any) -> None:
    """Write one trial as a page to replay in a browser. Without --team it is the first team's."""
    from unspoken.launch.projector.page import page
    from unspoken.launch.projector.watching import film_of
    from unspoken.launch.storage.files import write_atomically
    from unspoken.launch.storage.manifest import read_manifest, saved_options

    if out and (out.suffix.lower() not in (".html", ".htm") or not out.parent.is_dir() or out.is_dir()):
        raise InputError(f"--out must name a file that ends in .html, in a folder that exists, and {out} does not")
    teams = [told["name"] for told in read_manifest(folder)["points"][0]["teams"]]
    team = teams[0] if team is None else team
    film = film_of(folder, team, options=saved_options(folder, {}), **choices)
    point = f"point-{choices['point']}-" * (choices["point"] is not None)
    out = out or folder / f"watch-{point}team-{teams.index(team)}-trial-{choices['trial']}.html"
    write_atomically(out, page(film).encode())
    say("\n".join([*film["notes"], f'Open {out} in a browser, for trial {choices["trial"]} of team "{team}".']))
