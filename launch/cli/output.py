"""Printing. Results go to standard output, and everything else to standard error."""

import re
import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from unspoken.launch.storage.report_files import MAIN_FIGURE, PAGE

if TYPE_CHECKING:
    from unspoken.launch.results import Results
    from unspoken.launch.running.runner import Progress

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Agents and remote peers write some of this text, and it must not steer the terminal."""
    return _CONTROLS.sub("�", text)


def say(text: str = "") -> None:
    click.echo(printable(text))


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def complain(text: str, prefix: str = "error: ") -> None:
    note(prefix + text)


def command(*words: object) -> str:
    return shlex.join(["unspoken", *map(str, words)])


def show_results(results: "Results") -> None:
    from unspoken.launch.formatting import aligned
    from unspoken.launch.reporting.summary import growth, isolation_text, summary

    if results.series:
        say(aligned(summary(results)))
        say()
        if (fits := growth(results)).rows:
            say(aligned(fits) + "\n")
        say(isolation_text(results.isolation))
    extras = [name for name in (MAIN_FIGURE, PAGE, "logs") if (results.path / name).exists()]
    say(f"Results are in {results.path}" + (f" ({', '.join(extras)})" if extras else ""))


def play_and_show(play: Callable[[], "Results"], progress: "Progress") -> None:
    from unspoken.launch.api import TeamError

    try:
        show_results(play())
    except TeamError as error:
        show_results(error.results)
        raise
    except BaseException as error:
        if progress.folder:
            saved = (
                "Finished groups are saved"
                if any(progress.folder.glob("record/groups/*.outcome"))
                else "No group had finished"
            )
            error.add_note(f"{saved}, and `{command('resume', progress.folder)}` goes on.")
        raise
