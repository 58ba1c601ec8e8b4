"""A job's environment: plays each task with fresh players. As a process, it takes its tasks on standard input."""

import functools
import os
import pickle
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from unspoken.agents.lifeline import die_with_parent
from unspoken.launch.players.process import check_stop
from unspoken.launch.running.group import Ticker, local_seats, play_group
from unspoken.launch.running.plan import Task

Tell = Callable[[str, Any], None]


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
        tell("ended", play_group(task, folder, Ticker(report), functools.partial(local_seats, stop=stop)))
    except OSError as error:
        tell("raised", error)


def main() -> None:
    die_with_parent()
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a user's nature may print
    tasks: queue.SimpleQueue[tuple[Task, Path]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                tasks.put(pickle.load(inbox))
        except (EOFError, pickle.UnpicklingError):
            os._exit(0)  # the launcher is gone, and the players follow

    def tell(kind: str, value: Any) -> None:
        outbox.write(pickle.dumps((kind, value)))
        outbox.flush()

    threading.Thread(target=listen, daemon=True).start()
    while True:
        play_and_tell(*tasks.get(), tell)
