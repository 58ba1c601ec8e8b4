"""The environment's process: takes tasks on standard input, and plays each with fresh players."""

import os
import pickle
import queue
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from unspoken.agents.lifeline import die_with_parent
from unspoken.launch.running.group import Ticker, play_group
from unspoken.launch.running.plan import Task


def main() -> None:
    die_with_parent()
    if hasattr(os, "SCHED_BATCH"):
        # Players inherit this. A woken process then no longer displaces the one that is still sending to the others.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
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
        task, folder = tasks.get()
        try:
            tell("ended", play_group(task, folder, Ticker(lambda played: tell("played", played))))
        except OSError as error:
            tell("raised", error)
