"""`unspoken run` and `unspoken resume`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from unspoken.launch.cli import options
from unspoken.launch.cli.output import command, show_results

if TYPE_CHECKING:
    from unspoken.launch.cli.progress import ShownProgress
    from unspoken.launch.storage.results import Results


@click.command()
@click.argument("experiment")
@options.overrides
@options.local_play
def run(experiment: str, **settings: Any) -> None:
    """Play EXPERIMENT, a TOML file or the name of a bundled one."""
    from unspoken.launch import api
    from unspoken.launch.cli.progress import ShownProgress

    progress = ShownProgress(bars=not settings["in_process"])
    play_and_show(lambda: api.run(experiment, progress=progress, **options.given(settings)), progress)


@click.command()
@options.folder
@click.option("--trials", metavar="N", help="Extend the run to this many trials.")
@options.local_play
def resume(folder: Path, **settings: Any) -> None:
    """Finish an interrupted run, or extend a finished one. A served run is served again."""
    from unspoken.launch import api
    from unspoken.launch.cli.progress import ShownProgress
    from unspoken.launch.cli.serving import resume_serving
    from unspoken.launch.storage.manifest import read_manifest

    if "serve" in read_manifest(folder):
        resume_serving(folder, options.given(settings))
        return
    progress = ShownProgress(bars=not settings["in_process"])
    play_and_show(lambda: api.resume(folder, progress=progress, **options.given(settings)), progress)


def play_and_show(play: Callable[[], "Results"], progress: "ShownProgress") -> None:
    from unspoken.launch.api import TeamError

    try:
        show_results(play())
    except TeamError as error:
        show_results(error.results)
        raise
    except BaseException as error:
        if progress.folder:
            error.add_note(f"Finished groups are saved, and `{command('resume', progress.folder)}` goes on.")
        raise
