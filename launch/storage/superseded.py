"""Tables and figures of other trials must not pass for those of the run, nor be lost before they are replaced."""

import itertools
import shutil
from pathlib import Path

from unspoken.launch.storage.csv_files import TABLES
from unspoken.launch.storage.report_files import MAIN_FIGURE, PAGE, figure_patterns
from unspoken.launch.storage.saved_run import SavedRun

_SUPERSEDED = "superseded"


def set_aside(results: SavedRun) -> None:
    """Move the figures into `superseded/N`, and the tables too if they hold more trials than the record now does."""
    folder = results.path
    patterns = [PAGE, MAIN_FIGURE, *figure_patterns()]
    if _tabled_trials(folder) > sum(len(group.outcome.trials) for group in results.groups):
        patterns += [f"{table}.csv" for table in TABLES]
    place = next(path for number in itertools.count(1) if not (path := folder / _SUPERSEDED / str(number)).exists())
    for path in [path for pattern in patterns for path in folder.glob(pattern)]:
        moved = place / path.relative_to(folder)
        moved.parent.mkdir(parents=True, exist_ok=True)
        path.replace(moved)


def _tabled_trials(folder: Path) -> int:
    try:
        with (folder / "trials.csv").open("rb") as file:
            return sum(1 for _ in file) - 1
    except FileNotFoundError:
        return 0


def discard_superseded(folder: Path) -> None:
    """For when the complete run's tables and figures are all written."""
    shutil.rmtree(folder / _SUPERSEDED, ignore_errors=True)
