"""A job's environment: plays each task with fresh players. As a process, it takes its tasks on standard input."""

import functools
import os
import pickle
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from unspoken.agents.runtime.parent_exit import die_with_parent
from unspoken.environment.world.nature import Custom
from unspoken.launch.players.process import check_stop
from unspoken.launch.running.group import Ticker, local_players, play_group
from unspoken.launch.running.task import Task
from unspoken.launch.standard_streams import tolerate_broken_streams

Tell = Callable[[str, Any], None]
HEARTBEAT = 0.25  # seconds


def play_and_tell(task: Task, folder: Path, tell: Tell, stop: threading.Event | None = None) -> None:
    """Raises `StoppedError` soon after `stop` is set."""

    if hasattr(os, "SCHED_BATCH"):
        # For this thread and its players. A woken one then does not displace the one still sending to the others.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))

    def report(played: int) -> None:
        check_stop(stop)
        tell("played", played)

    try:
        tell("ended", play_group(task, folder, Ticker(report), functools.partial(local_players, stop=stop)))
    except OSError as error:
        tell("raised", error)


def main() -> None:
    die_with_parent()
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # A user's nature may print and read. On Windows, a read that waits on descriptor 0 would also hang imports.
    os.dup2(2, 1)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    tolerate_broken_streams()
    tasks: queue.SimpleQueue[tuple[Task, Path]] = queue.SimpleQueue()
    lock, task = threading.Lock(), None

    def listen() -> None:
        try:
            while True:
                tasks.put(pickle.load(inbox))
        except (EOFError, pickle.UnpicklingError):
            os._exit(0)  # the launcher is gone, and the players follow

    def tell(kind: str, value: Any) -> None:
        with lock:
            outbox.write(pickle.dumps((kind, value)))
            outbox.flush()

    def beat() -> None:
        """Falls silent while a user's nature is stuck on one round."""
        earlier = None
        while True:
            round = task.game.nature.choosing if task and isinstance(task.game.nature, Custom) else None
            if round is None or round != earlier:
                tell("alive", None)
            earlier = round
            time.sleep(HEARTBEAT)

    for job in (listen, beat):
        threading.Thread(target=job, daemon=True).start()
    while True:
        task, folder = tasks.get()
        play_and_tell(task, folder, tell)
        task = None
