"""Runs tasks on a Dask cluster. Each starts its own environment and sandboxed players, and needs no shared disk."""

import dataclasses
import functools
import importlib.metadata
import pickle
import tempfile
from asyncio import CancelledError
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from unspoken.agents.catalogue import source_digest
from unspoken.launch.errors import InputError, RunError
from unspoken.launch.running.pool import Event, NextTask, run_locally
from unspoken.launch.running.task import Ending, Task
from unspoken.launch.storage.files import write_atomically
from unspoken.launch.storage.groups import GROUPS

_CONNECT_SECONDS = 10
_TASKS_PER_THREAD = 2


class Shipment(NamedTuple):
    """What comes back: how the group ended, and the files to put in the results."""

    ending: Ending
    files: dict[str, bytes]


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError(
            '--cluster needs Dask: install this project with its extra, as in pip install ".[cluster]"'
        ) from None
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--cluster: no Dask scheduler answers at {address} ({error})") from None


def check_cluster(address: str) -> None:
    _connect(address).close()


def _courier() -> Callable[[bytes], bytes]:
    """The scheduler unpickles what is submitted. A local function travels by value, so it needs nothing of ours."""

    def call(payload: bytes) -> bytes:
        function, *arguments = pickle.loads(payload)
        return pickle.dumps(function(*arguments))

    return call


def _await_one(client: Any, futures: list[Any], deadline: float) -> Any:
    import distributed

    unstaffed = 0
    while unstaffed < deadline:
        with suppress(TimeoutError):
            return distributed.wait(futures, timeout=1, return_when="FIRST_COMPLETED").done.pop()
        unstaffed = 0 if client.nthreads() else unstaffed + 1
    raise TimeoutError(f"it has had no workers for {deadline:g} seconds (--deadline allows more)")


def run_on_cluster(next_task: NextTask, folder: Path, address: str) -> Generator[Event, None, None]:
    with _connect(address) as client, client.as_current():
        tasks: dict[Any, Task] = {}
        while True:
            # Few are queued at a time, so that a failed team's other groups are never started.
            room = _TASKS_PER_THREAD * max(4, sum(client.nthreads().values()))
            while len(tasks) < room and (task := next_task()):
                payload = pickle.dumps((play_shipped, task, _named_files(task), _version()))
                tasks[client.submit(_courier(), payload, pure=False)] = task
            if not tasks:
                return
            task = next(iter(tasks.values()))
            try:
                task = tasks.pop(future := _await_one(client, list(tasks), task.options.deadline))
                ending, files = pickle.loads(future.result())
            except (Exception, CancelledError) as error:
                raise RunError(
                    f"the cluster could not play {task.name}: {error}. `unspoken resume {folder}` goes on"
                ) from error
            # A group counts as finished once its outcome is there, so that comes last.
            for name in sorted(files, key=lambda name: name.endswith(".outcome")):
                path = folder / ("logs" if name.endswith(".log") else GROUPS) / Path(name).name
                path.parent.mkdir(exist_ok=True)
                write_atomically(path, files[name])
            yield Event(task, "ended", ending)


def _version() -> str:
    return f"{importlib.metadata.version('unspoken')} (built-ins {source_digest()})"


def _named_files(task: Task) -> dict[str, bytes]:
    paths = [entry for name in map(Path, task.roster.files) for entry in (name.rglob("*") if name.is_dir() else [name])]
    return {str(path): path.read_bytes() for path in paths if path.is_file()}


def play_shipped(task: Task, files: dict[str, bytes], version: str) -> Shipment:
    """Runs on a Dask worker."""
    if version != _version():
        raise RunError(f"a worker has unspoken {_version()}, and the launcher {version}")
    with tempfile.TemporaryDirectory(prefix="unspoken-") as scratch:
        results, root = Path(scratch, "results"), Path(scratch, "inputs")
        (results / GROUPS).mkdir(parents=True)
        if files:
            task = _unpacked(task, files, root)
        with closing(run_locally(functools.partial(next, iter([task]), None), results, 1, first_here=False)) as events:
            *_, last = events
        if last.kind == "raised":
            raise last.value
        return Shipment(last.value, {path.name: path.read_bytes() for path in results.rglob("*") if path.is_file()})


def _unpacked(task: Task, files: dict[str, bytes], root: Path) -> Task:
    """Lay a team's files out under `root`, and move its code along, so that paths relative to that code still hold."""

    def moved(name: str) -> str:
        return str(root.joinpath(*Path(name).parts[1:]))

    for name, content in files.items():
        Path(moved(name)).parent.mkdir(parents=True, exist_ok=True)
        Path(moved(name)).write_bytes(content)
    members = []
    for member in task.roster.members:
        if member.code and member.folder:
            Path(moved(member.folder)).mkdir(parents=True, exist_ok=True)
            sources = {
                name: source._replace(filename=moved(source.filename)) for name, source in member.code.sources.items()
            }
            member = dataclasses.replace(
                member, code=dataclasses.replace(member.code, sources=sources), folder=moved(member.folder)
            )
        members.append(member)
    roster = dataclasses.replace(
        task.roster, members=tuple(members), files=(*map(moved, task.roster.files), *task.roster.files)
    )
    return dataclasses.replace(task, roster=roster)
