"""`unspoken report`, `unspoken verify` and `unspoken trace`."""

import re
import sys
from pathlib import Path
from typing import Any

import click

from unspoken.launch.cli import flags
from unspoken.launch.cli.output import say, show_results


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


@click.command()
@flags.folder
@click.option("--team", metavar="NAME", help="Needed if the run has several.")
@click.option("--trial", type=int, default=0, metavar="N", help="[default: 0]")
@click.option(
    "--rounds", metavar="FROM:TO", callback=_span, help="TO is left out.  [default: where the costliest stretch begins]"
)
@click.option("--player", type=int, metavar="N", help="Show only what this player saw.")
@click.option("--pdb", "debug", is_flag=True, help="Stop in that player's code at the first of the rounds.")
@click.option("--point", type=int, metavar="N", help="Which point of a sweep.")
@flags.agents
@flags.files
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
