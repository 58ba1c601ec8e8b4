"""Runs tasks on this machine, one at a time in each job."""

import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Generator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from unspoken.environment.nature import Custom
from unspoken.launch.players.access import import_path
from unspoken.launch.players.process import describe_exit, kill_group
from unspoken.launch.running.plan import Task
from unspoken.launch.running.worker import Tell, play_and_tell

_PROGRAM = "import gc; gc.set_threshold(100_000); from unspoken.launch.running.worker import main; main()"
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}  # BLAS threads would only sit idle


class Event(NamedTuple):
    """A task has `played` some trial-rounds, has `ended` with a failure or None, or has `raised` an error."""

    task: Task
    kind: str
    value: Any


NextTask = Callable[[], Task | None]  # one thread at a time may call it


class Worker:
    """One environment process. It leads a process group, so that Ctrl-C reaches the launcher alone."""

    def __init__(self, scratch: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(import_path()), "TMPDIR": scratch},
            start_new_session=True,
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def play(self, task: Task, folder: Path, tell: Tell) -> None:
        assert self._process.stdin
        assert self._process.stdout
        try:
            self._process.stdin.write(pickle.dumps((task, folder)))
            self._process.stdin.flush()
            while (news := pickle.load(self._process.stdout))[0] == "played":
                tell(*news)
        except (OSError, EOFError, pickle.UnpicklingError):
            news = "ended", f"the environment's process {describe_exit(self._process.wait())}"
        tell(*news)

    def kill(self) -> None:
        if self.alive:
            kill_group(self._process)

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self._process:
            pass


def run_locally(next_task: NextTask, folder: Path, jobs: int, first_here: bool = True) -> Generator[Event, None, None]:
    """Events of all tasks as they happen. Closing the iterator ends every process.

    With `first_here`, the first job's environment is a thread of this process, which has nothing left to import.
    """
    events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
    workers: list[Worker] = []
    lock, stopping = threading.Lock(), threading.Event()

    def work(here: bool, scratch: str) -> None:
        worker, task = None, None

        def tell(kind: str, value: Any) -> None:
            assert task is not None
            events.put(Event(task, kind, value))

        try:
            while True:
                with lock:
                    if stopping.is_set() or (task := next_task()) is None:
                        return
                    # A user's nature may print, crash or hang, which must not take the launcher with it.
                    here = here and not isinstance(task.game.nature, Custom)
                    if not here and (worker is None or not worker.alive):
                        workers.append(worker := Worker(scratch))
                if worker:
                    worker.play(task, folder, tell)
                else:
                    play_and_tell(task, folder, tell, stopping)
        except Exception as error:
            tell("raised", error)
        finally:
            if worker:
                worker.close()
            events.put(None)

    with tempfile.TemporaryDirectory(prefix="unspoken-", ignore_cleanup_errors=True) as scratch:
        threads = [
            threading.Thread(target=work, args=(first_here and job == 0, scratch), daemon=True) for job in range(jobs)
        ]
        try:
            for thread in threads:
                thread.start()
            for _ in threads:
                yield from iter(events.get, None)
        finally:
            with lock:
                stopping.set()
            for worker in workers:
                worker.kill()
            for thread in threads:
                if thread.ident:
                    thread.join()
