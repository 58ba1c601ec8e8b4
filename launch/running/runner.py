"""Starting and resuming runs."""

import dataclasses
import errno
import os
from collections import Counter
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
from unspoken.launch.options import Options
from unspoken.launch.players.roster import Roster
from unspoken.launch.running.capacity import check_results_fit, job_count
from unspoken.launch.running.group import Ticker, play_group
from unspoken.launch.running.plan import Plan
from unspoken.launch.running.pool import Event, NextTask, run_locally
from unspoken.launch.running.reuse import Offer, Reuse, Source
from unspoken.launch.running.task import Task
from unspoken.launch.storage.csv_files import write_tables
from unspoken.launch.storage.folder import Folder, check_vacant, read_saved
from unspoken.launch.storage.groups import load_groups
from unspoken.launch.storage.manifest import kept_options, saved_options, told
from unspoken.launch.storage.saved_run import SavedRun, load_run
from unspoken.launch.storage.superseded import set_aside

Executor = Callable[[NextTask, Path, "Progress"], Generator[Event, None, None]]


class Progress:
    """Hears how a run is going. This one only remembers its folder."""

    folder: Path | None = None

    def begin(self, folder: Path, tasks: Sequence[Task]) -> None:
        self.folder = folder

    def remark(self, text: str) -> None: ...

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
    jobs: int
    offers: Sequence[Offer] = ()

    def complete(self, progress: Progress, executor: Executor | None = None) -> SavedRun:
        """Play the trials that the folder lacks, and write its tables. A team that fails is noted in the manifest."""
        folder = self.folder
        with closing(folder), writing(folder.path):
            hidden, manifest = frozenset({*self.study.inputs.secret, folder.path.absolute()}), folder.manifest
            origin = manifest["versions"]["built_ins"], manifest.get("run", "")
            wholes, (done, lost) = (
                _wholes(self.study, self.rosters, self.options, hidden, *origin),
                folder.finished_trials(),
            )
            reuse, remarks = Reuse(self.study, wholes, folder.path, done), list(self.study.dropped_rows)
            if self.offers:
                folder.update(reused=reuse.from_sources(list(self.offers)))
                remarks += manifest["reused"]
            # A seat's own code is not known here, so a served run plays every point.
            leaders = wholes if manifest["served"] else reuse.leaders()
            repeated, copied = len(leaders) < len(wholes), 0
            if repeated:
                copied = reuse.from_other_points(load_groups(folder.path, manifest))
                remarks += _repeated_teams(wholes, leaders)
            playing = {(task.point, task.team) for task in leaders}
            others = [dataclasses.replace(task, trials=()) for task in wholes if (task.point, task.team) not in playing]
            plan, unfinished = Plan(leaders + others, self.jobs, done, lost), manifest["status"] != "complete"
            tasks = list(plan)
            folder.update(status="running", failures=[], options=kept_options(self.options))
            progress.begin(folder.path, tasks)
            try:
                for sentence in remarks:
                    progress.remark(sentence)
                failures = self._play(plan, progress, executor or self._executor())
            finally:
                progress.end()
            if repeated:
                reuse.from_other_points(load_groups(folder.path, manifest))
            results = load_run(folder.path)
            if tasks or copied or unfinished:
                set_aside(results)
            write_tables(results)
            folder.update(status="failed" if failures else "complete", failures=failures, isolation=results.isolation)
        return dataclasses.replace(results, manifest=folder.manifest)

    def _play(self, plan: Plan, progress: Progress, executor: Executor) -> list[dict[str, str]]:
        failures: dict[int, dict[str, str]] = {}
        with closing(executor(plan.next_task, self.folder.path.absolute(), progress)) as events:
            for task, kind, value in events:
                if kind == "raised":
                    raise value
                if kind == "played":
                    progress.played(task, value)
                    continue
                plan.ended(task, value)
                if not value.failure:
                    progress.played(task, 0 if value.given_up else task.work)
                elif task.team not in failures:
                    point = point_text(self.study.points[task.point].values)
                    message = f'team "{task.roster.name}"{f" at {point}" if point else ""}: {value.failure}'
                    failures[task.team] = {"team": task.roster.name, "message": message}
                    progress.failed(task, message)
        return list(failures.values())

    def _executor(self) -> Executor:
        if self.options.in_process:
            return _run_in_process
        if address := self.options.cluster:
            from unspoken.launch.running.cluster import run_on_cluster

            return lambda next_task, folder, _: run_on_cluster(next_task, folder, address)
        return lambda next_task, folder, _: run_locally(next_task, folder, self.jobs)


def _repeated_teams(wholes: list[Task], leaders: list[Task]) -> list[str]:
    points, played = (Counter(task.roster.name for task in tasks) for tasks in (wholes, leaders))
    return [
        f'Team "{name}" plays {played[name]} of the {count} sweep points. The others are the same for it.'
        for name, count in points.items()
        if played[name] < count
    ]


def _wholes(
    study: Study,
    rosters: list[list[Roster]],
    options: Options,
    hidden: frozenset[Path] = frozenset(),
    built_ins: str = "",
    run: str = "",
) -> list[Task]:
    """A task with all the trials of each point and team."""
    return [
        Task(
            place, team, range(point.experiment.trials), point.game, roster, point.seed, options, hidden, built_ins, run
        )
        for place, (point, teams) in enumerate(zip(study.points, rosters, strict=True))
        for team, roster in enumerate(teams)
    ]


def checked(
    study: Study,
    out: str | PathLike[str] | None,
    options: Options,
    served: bool = False,
    sources: Sequence[Source] = (),
) -> Callable[[], Run]:
    """Check everything. Nothing is written until the result is called, which makes the results folder."""
    if out is not None:
        check_vacant(Path(out))
    _check_options(options)
    check_results_fit(study)
    study.inputs.secret.add(Path(out or "results").absolute())
    for source in sources:
        if Path(out or "results").resolve().is_relative_to(source.path.resolve()):
            raise InputError(f"the results would lie inside {source.path}, which is reused. Choose another --out")
        study.inputs.secret.add(source.path.absolute())
    offers = [offer for source in sources for offer in source.offers(options)]
    rosters = resolve_teams(study, options, served)
    jobs = job_count(study, _wholes(study, rosters, options), served)

    def make_run() -> Run:
        with writing(Path(out or "results")):
            folder = Folder.create(None if out is None else Path(out), study, rosters, options, served)
        return Run(study, rosters, options, folder, jobs, offers)

    return make_run


def reopen(path: Path, trials: object, changes: dict[str, Any]) -> Run:
    """The run in a results folder, as long as nothing that it depends on has changed."""
    folder = Folder.open(path)
    with _closed_on_error(folder):
        folder.check_unchanged()
        options, served = saved_options(path, changes), folder.manifest["served"]
        _check_options(options)
        study = read_saved(path, folder.manifest)
        if trials is not None:
            planned = study.points[0].experiment.trials
            if "trials" in study.sweep:
                raise InputError("--trials cannot extend a run that sweeps over `trials`")
            study = read_saved(path, folder.manifest, trials=trials)
            if study.points[0].experiment.trials < planned:
                raise InputError(f"--trials can only extend a run, and this one has {planned} already")
        check_results_fit(study)
        # Teams keep the briefings that they began with, whatever today's defaults are.
        rosters = [
            [
                dataclasses.replace(roster, information=told(team))
                for roster, team in zip(teams, point["teams"], strict=True)
            ]
            for teams, point in zip(resolve_teams(study, options, served), folder.manifest["points"], strict=True)
        ]
        jobs = job_count(study, _wholes(study, rosters, options), served)
        if trials is not None:
            with writing(folder.path):
                folder.extend(study)
    return Run(study, rosters, options, folder, jobs)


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
            if os.path.exists(path / "manifest.json")
            else ""
        )
        raise RunError(f"the run in {path} cannot go on: {cause}.{kept}") from error
