"""Progress on standard error: a bar for each team in a terminal, and otherwise an occasional line."""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from unspoken.launch.cli.output import note
from unspoken.launch.reporting.summary import tails_text
from unspoken.launch.running.runner import Progress
from unspoken.launch.running.task import Task

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LINES = 10


def progress_bars() -> "rich.progress.Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), redirect_stdout=False, disable=not sys.stderr.isatty())


class ShownProgress(Progress):
    """`bars` is off where agents share the terminal."""

    def __init__(self, bars: bool = True) -> None:
        self._bars = progress_bars() if bars and sys.stderr.isatty() else None
        self._rows: dict[int, rich.progress.TaskID] = {}
        self._played: dict[str, int] = {}
        self._done, self._totals = Counter[int](), Counter[int]()
        self._last_line = time.monotonic()

    def begin(self, folder: Path, tasks: Sequence[Task]) -> None:
        super().begin(folder, tasks)
        for task in tasks:
            self._totals[task.team] += task.work
        games = list({task.point: task.game for task in tasks}.items())
        if len({game.tails for _, game in games}) > 1:
            note(f"Playing into {folder}. The rewards have:")
            note("\n".join(f"  {tails_text(game.tails)} at sweep point {point}" for point, game in games))
        elif games:
            note(f"Playing into {folder}. The rewards have {tails_text(games[0][1].tails)}.")
        if self._bars:
            for team, name in {task.team: task.roster.name for task in tasks}.items():
                self._rows[team] = self._bars.add_task(name, total=self._totals[team], start=False)
            self._bars.start()

    def remark(self, text: str) -> None:
        note(text)

    def played(self, task: Task, trial_rounds: int) -> None:
        self._done[task.team] += trial_rounds - self._played.get(task.name, 0)
        self._played[task.name] = trial_rounds
        if self._bars:
            self._bars.start_task(self._rows[task.team])
            self._bars.update(self._rows[task.team], completed=self._done[task.team])
        elif time.monotonic() > self._last_line + _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            note(f"{self._done.total() / self._totals.total():.0%} played")

    def failed(self, task: Task, message: str) -> None:
        if self._bars:
            self._bars.update(self._rows[task.team], description=f"{task.roster.name} (failed)")
            self._bars.stop_task(self._rows[task.team])

    def end(self) -> None:
        if self._bars:
            self._bars.stop()
