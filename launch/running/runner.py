"""Starting and resuming runs."""

import errno
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from unspoken.launch.errors import InputError, RunError
from unspoken.launch.experiments.study import Study
from unspoken.launch.experiments.sweep import point_text
from unspoken.launch.experiments.teams import resolve_teams
from unspoken.launch.players.roster import Roster
from unspoken.launch.running.group import Ticker, play_group
from unspoken.launch.running.options import Options
from unspoken.launch.running.plan import Task, job_count, plan
from unspoken.launch.running.pool import Event, NextTask, run_locally
from unspoken.launch.storage.folder import Folder, check_vacant, read_saved
from unspoken.launch.storage.manifest import saved_options
from unspoken.launch.storage.results import Results, load
from unspoken.launch.storage.tables import write_tables

Executor = Callable[[NextTask, Path, "Progress"], Generator[Event, None, None]]


class Progress:
    """Hears how a run is going. This one only remembers its folder."""

    folder: Path | None = None

    def begin(self, folder: Path, tasks: Sequence[Task]) -> None:
        self.folder = folder

    def played(self, task: Task, trial_rounds: int) -> None: ...

    def failed(self, task: Task, message: str) -> None: ...

    def end(self) -> None: ...


@dataclass(frozen=True)
class Run:
    """An experiment that has passed every check, and the folder that will hold its results."""

    study: Study
    rosters: list[list[Roster]]
    options: Options
    folder: Folder

    def complete(self, progress: Progress, executor: Executor | None = None) -> Results:
        """Play the trials that the folder lacks, and write its tables. A team that fails is noted in the manifest."""
        with self.folder, writing(self.folder.path):
            hidden = frozenset({*self.study.inputs.secret, self.folder.path.absolute()})
            tasks = plan(self.study, self.rosters, self.options, self.folder.finished_trials(), hidden)
            self.folder.update(status="running", failures=[])
            if tasks:
                self.folder.discard_summaries()
            progress.begin(self.folder.path, tasks)
            try:
                failures = self._play(tasks, progress, executor or self._executor(len(tasks)))
            finally:
                progress.end()
            results = load(self.folder.path)
            write_tables(results)
            status = "failed" if failures else "complete"
            self.folder.update(status=status, failures=failures, isolation=results.isolation)
        return results.with_manifest(self.folder.manifest)

    def _play(self, tasks: list[Task], progress: Progress, executor: Executor) -> list[dict[str, str]]:
        failures: dict[int, dict[str, str]] = {}
        waiting = iter(tasks)

        def next_task() -> Task | None:
            return next((task for task in waiting if task.team not in failures), None)

        with closing(executor(next_task, self.folder.path.absolute(), progress)) as events:
            for task, kind, value in events:
                if kind == "raised":
                    raise value
                if kind == "played" or value is None:
                    progress.played(task, task.work if value is None else value)
                elif task.team not in failures:
                    point = point_text(self.study.points[task.point].values)
                    message = f'team "{task.roster.name}"{f" at {point}" if point else ""}: {value}'
                    failures[task.team] = {"team": task.roster.name, "message": message}
                    progress.failed(task, message)
        return list(failures.values())

    def _executor(self, tasks: int) -> Executor:
        if self.options.in_process:
            return _run_in_process
        if address := self.options.cluster:
            from unspoken.launch.running.cluster import run_on_cluster

            return lambda next_task, folder, _: run_on_cluster(next_task, folder, address)
        return lambda next_task, folder, _: run_locally(next_task, folder, min(tasks, job_count(self.options)))


def checked(study: Study, out: str | PathLike[str] | None, options: Options, served: bool = False) -> Callable[[], Run]:
    """Check everything. Nothing is written until the result is called, which makes the results folder."""
    if out is not None:
        check_vacant(Path(out))
    _check_options(options)
    study.inputs.secret.add(Path(out or "results").absolute())
    rosters = resolve_teams(study, options, served)

    def make_run() -> Run:
        with writing(Path(out or "results")):
            folder = Folder.create(None if out is None else Path(out), study, rosters, options, served)
        return Run(study, rosters, options, folder)

    return make_run


def reopen(path: Path, trials: object, changes: dict[str, Any]) -> Run:
    """The run in a results folder, as long as nothing that it depends on has changed."""
    folder = Folder.open(path)
    with _closed_on_error(folder):
        folder.check_unchanged()
        options = saved_options(path, changes)
        _check_options(options)
        study = read_saved(path, folder.manifest)
        if trials is not None:
            planned = study.points[0].experiment.trials
            if "trials" in study.sweep:
                raise InputError("--trials cannot extend a run that sweeps over `trials`")
            study = read_saved(path, folder.manifest, trials=trials)
            if study.points[0].experiment.trials < planned:
                raise InputError(f"--trials can only extend a run, and this one has {planned} already")
        rosters = resolve_teams(study, options, served=folder.manifest["served"])
        if trials is not None:
            with writing(folder.path):
                folder.extend(study.points[0].experiment.trials)
    return Run(study, rosters, options, folder)


def _check_options(options: Options) -> None:
    for name in ("jobs", "group_size", "memory", "deadline"):
        value = getattr(options, name)
        if value is not None and not (isinstance(value, int | float) and value > 0):
            raise InputError(f"`{name}` must be a positive number, not {value!r}")
    if options.cluster and options.in_process:
        raise InputError("--cluster and --in-process exclude each other")
    if options.cluster:
        from unspoken.launch.running.cluster import check_cluster

        check_cluster(options.cluster)


def _run_in_process(next_task: NextTask, folder: Path, progress: Progress) -> Generator[Event, None, None]:
    for task in iter(next_task, None):
        ticker = Ticker(lambda played, task=task: progress.played(task, played))  # type: ignore[misc]
        yield Event(task, "ended", play_group(task, folder, ticker))


@contextmanager
def _closed_on_error(folder: Folder) -> Iterator[None]:
    try:
        yield
    except BaseException:
        folder.close()
        raise


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        cause = (
            "the disk is full"
            if full
            else f"{error.strerror or error}{f' ({error.filename})' if error.filename else ''}"
        )
        kept = (
            f" Finished groups are safe, and `unspoken resume {path}` goes on."
            if (path / "manifest.json").exists()
            else ""
        )
        raise RunError(f"the run in {path} cannot go on: {cause}.{kept}") from error
