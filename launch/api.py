"""What Python programs call. The command line is a thin layer over these."""

import logging
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unspoken.launch.errors import InputError, RunError
from unspoken.launch.experiments.study import ExperimentSource, read_study
from unspoken.launch.options import Options
from unspoken.launch.results import Results, load
from unspoken.launch.running.reuse import Source
from unspoken.launch.running.runner import Progress, checked, reopen, writing
from unspoken.launch.storage.csv_files import write_tables
from unspoken.launch.storage.manifest import read_manifest, saved_options
from unspoken.launch.storage.report_files import PAGE
from unspoken.launch.storage.saved_run import SavedRun

if TYPE_CHECKING:
    from unspoken.launch.replay.verification import Verification


class TeamError(RunError):
    """Some team failed. `results` holds everything that finished."""

    def __init__(self, results: Results) -> None:
        super().__init__("\n".join(failure["message"] for failure in results.manifest["failures"]))
        self.results = results


def run(
    experiment: ExperimentSource,
    out: str | PathLike[str] | None = None,
    *,
    rounds: float | None = None,
    trials: int | None = None,
    seed: int | str | None = None,
    reuse: str | PathLike[str] | Results | Sequence[str | PathLike[str] | Results] = (),
    report: bool = True,
    progress: Progress | None = None,
    **options: Any,
) -> Results:
    """Play an experiment, given as a path, a bundled name, a dict or an `Experiment`.

    `out` defaults to a new folder under `results`. `reuse` names folders whose trials are taken where they fit.
    `options` are the fields of `Options`. Raises `InputError` before
    anything is played, or `TeamError` once the other teams have finished.
    """
    folders = [reuse] if isinstance(reuse, str | PathLike | Results) else reuse
    sources = [Source(folder.path if isinstance(folder, Results) else Path(folder)) for folder in folders]
    usual_seed = sources[0].study.points[0].experiment.seed if sources else None
    study = read_study(experiment, usual_seed=usual_seed, rounds=rounds, trials=trials, seed=seed)
    return finish(checked(study, out, Options(**options), sources=sources)().complete(progress or Progress()), report)


def resume(
    path: str | PathLike[str],
    *,
    trials: int | None = None,
    report: bool = True,
    progress: Progress | None = None,
    **options: Any,
) -> Results:
    """Finish an interrupted run, or extend one to `trials` trials. It keeps its group size, memory and deadline."""
    if read_manifest(Path(path))["served"]:
        raise InputError(f"{path} was served to remote seats. Resume it with `unspoken resume`")
    return finish(reopen(Path(path), trials, options).complete(progress or Progress()), report)


def finish(played: SavedRun, draw: bool) -> Results:
    results = Results.of(played)
    try:
        if draw:
            report(results)
    except Exception as error:
        if results.manifest["failures"]:  # they matter more than the report
            raise TeamError(results) from error
        raise
    if results.manifest["failures"]:
        raise TeamError(results)
    return results


def report(results: Results | str | PathLike[str]) -> Path:
    """Write the figures, the page and any table that is missing. Returns the page's path."""
    from unspoken.launch.reporting.page import write_report

    results = results if isinstance(results, Results) else load(results)
    with writing(results.path):
        if results.status != "running":
            write_tables(results, only_missing=True)
        for fault in write_report(results):
            logging.getLogger("unspoken").warning("%s", fault)
    return results.path / PAGE


def verify(
    results: Results | str | PathLike[str],
    agents: Mapping[str, str | type] | None = None,
    *,
    files: Sequence[str] = (),
    progress: Callable[[int, int], None] = lambda done, total: None,
    **options: Any,
) -> "Verification":
    """Replay each player alone. The result is true if all took their recorded actions, and prints as a table."""
    from unspoken.launch.replay.verification import verify_folder

    path = results.path if isinstance(results, Results) else Path(results)
    return verify_folder(path, agents or {}, files, saved_options(path, options), progress)
