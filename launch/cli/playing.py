"""`unspoken run` and `unspoken resume`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from unspoken.launch.cli import flags
from unspoken.launch.cli.output import play_and_show


@click.command()
@click.argument("experiment")
@flags.overrides
@click.option(
    "--reuse",
    multiple=True,
    type=flags.PATH,
    metavar="DIR",
    help="Take the trials that this results folder already has. It may be repeated.",
)
@flags.local_play
def run(experiment: str, **settings: Any) -> None:
    """Play EXPERIMENT, a TOML file or the name of a bundled one."""
    from unspoken.launch.players.interpreters import starting_early

    with nullcontext() if settings["in_process"] or settings["cluster"] else starting_early(3):
        from unspoken.launch import api
        from unspoken.launch.cli.progress import ShownProgress

        progress = ShownProgress(bars=not settings["in_process"])
        play_and_show(lambda: api.run(experiment, progress=progress, **flags.given(settings)), progress)


@click.command()
@flags.folder
@click.option("--trials", metavar="N", help="Extend the run to this many trials.")
@flags.local_play
def resume(folder: Path, **settings: Any) -> None:
    """Finish an interrupted run, or extend a finished one. A served run is served again."""
    from unspoken.launch import api
    from unspoken.launch.cli.progress import ShownProgress
    from unspoken.launch.cli.serving import resume_serving
    from unspoken.launch.storage.manifest import read_manifest

    if (manifest := read_manifest(folder))["served"]:
        resume_serving(folder, manifest.get("seats", {"folder": "seats", "pace": None}), flags.given(settings))
        return
    progress = ShownProgress(bars=not settings["in_process"])
    play_and_show(lambda: api.resume(folder, progress=progress, **flags.given(settings)), progress)
