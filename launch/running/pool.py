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

from unspoken.environment.world.nature import Custom
from unspoken.launch.players.process import describe_exit, kill_group
from unspoken.launch.running.task import Ending, Task
from unspoken.launch.running.worker import HEARTBEAT, Tell, play_and_tell
from unspoken.launch.usercode.installed import import_path

_PROGRAM = "import gc; gc.set_threshold(100_000); from unspoken.launch.running.worker import main; main()"
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}  # BLAS threads would only sit idle
_STARTING, _GRACE = 30, 2  # seconds of silence allowed before a process first speaks, and beyond the deadline


class Event(NamedTuple):
    """A task has `played` some trial-rounds, has `ended` with an `Ending`, or has `raised` an error."""

    task: Task
    kind: str
    value: Any


NextTask = Callable[[], Task | None]  # after None, there may be more once another task has ended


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
        self._news: queue.SimpleQueue[tuple[str, Any] | None] = queue.SimpleQueue()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def play(self, task: Task, folder: Path, tell: Tell) -> None:
        # From a thread, because a stopped process would never take a large task.
        threading.Thread(target=self._send, args=(pickle.dumps((task, folder)),), daemon=True).start()
        deadline = task.options.deadline
        patience = max(deadline, _STARTING)
        while patience > 0:
            try:
                news = self._news.get(timeout=HEARTBEAT)
            except queue.Empty:
                patience -= HEARTBEAT  # the clock is not read, so that a laptop's sleep is nobody's fault
                continue
            if news is None:
                return tell("ended", Ending(f"the environment's process {describe_exit(self._process.wait())}"))
            patience = deadline + _GRACE
            if news[0] != "alive":
                tell(*news)
            if news[0] in ("ended", "raised"):
                return None
        self.kill()
        self._process.wait()
        culprit = ", or the nature in it," * isinstance(task.game.nature, Custom)
        silence = f"did not answer within {deadline:g} seconds (--deadline allows more)"
        return tell("ended", Ending(f"the environment's process{culprit} {silence}"))

    def _send(self, data: bytes) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):
            self._process.stdin.write(data)
            self._process.stdin.flush()

    def _listen(self) -> None:
        assert self._process.stdout
        with suppress(OSError, ValueError, EOFError, pickle.UnpicklingError):
            while True:
                self._news.put(pickle.load(self._process.stdout))
        self._news.put(None)

    def kill(self) -> None:
        if self.alive:
            kill_group(self._process)

    def close(self) -> None:
        self.kill()
        self._listener.join()
        with suppress(OSError), self._process:
            pass


def run_locally(next_task: NextTask, folder: Path, jobs: int, first_here: bool = True) -> Generator[Event, None, None]:
    """Events of all tasks as they happen. Closing the iterator ends every process.

    With `first_here`, the first job's environment is a thread of this process, which has nothing left to import.
    """
    events: queue.SimpleQueue[tuple[int, Event]] = queue.SimpleQueue()
    inboxes: list[queue.SimpleQueue[Task | None]] = []
    workers: list[Worker] = []
    lock, stopping = threading.Lock(), threading.Event()

    def work(job: int, scratch: str) -> None:
        worker, here = None, first_here and job == 0

        def tell(kind: str, value: Any) -> None:
            assert task is not None
            events.put((job, Event(task, kind, value)))

        try:
            while task := inboxes[job].get():
                with lock:
                    if stopping.is_set():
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

    with tempfile.TemporaryDirectory(prefix="unspoken-", ignore_cleanup_errors=True) as scratch:
        threads: list[threading.Thread] = []
        busy: set[int] = set()
        try:
            while True:
                while len(busy) < jobs and (task := next_task()):
                    job = min(set(range(len(threads) + 1)) - busy)
                    if job == len(threads):
                        inboxes.append(queue.SimpleQueue())
                        threads.append(threading.Thread(target=work, args=(job, scratch), daemon=True))
                        threads[job].start()
                    busy.add(job)
                    inboxes[job].put(task)
                if not busy:
                    return
                job, event = events.get()
                if event.kind != "played":
                    busy.remove(job)
                yield event
        finally:
            with lock:
                stopping.set()
            for inbox in inboxes:
                inbox.put(None)
            for worker in workers:
                worker.kill()
            for thread in threads:
                if thread.ident:
                    thread.join()
            for worker in workers:
                worker.close()
