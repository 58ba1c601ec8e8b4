"""Starts the fresh interpreters that become players. One knows nothing until its `Setup` is written to its input."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from unspoken.launch.usercode.installed import import_path

Interpreter = subprocess.Popen[bytes]

# Imports and scripts make many objects and little garbage, so it is collected seldom.
_PROGRAM = "import gc; gc.set_threshold(50_000); from unspoken.agents.runtime.process import main; gc.freeze(); main()"
_PASSED_ON = ("SYSTEMROOT", "LD_LIBRARY_PATH", "GLIBC_TUNABLES", "NPY_DISABLE_CPU_FEATURES", "OPENBLAS_CORETYPE")
_FIXED = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONFAULTHANDLER": "1",
    # Threads that a library starts at import would be outside the sandbox, and their sums are not reproducible.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"),
}

_waiting: list[tuple[list[str], Interpreter]] = []  # with the import path that each was given


def interpreter(path: list[str], logged: bool, own_group: bool, again: bool) -> Interpreter:
    """With `logged`, its output is piped. In a process group of its own, it does not hear Ctrl-C.

    With `again` another will be wanted after it, so one that was started early is replaced.
    """
    if logged and own_group and _waiting and _waiting[0][0] == path:
        with suppress(IndexError, OSError):  # another thread was quicker, or it has died
            process = _waiting.pop(0)[1]
            os.sched_setaffinity(process.pid, os.sched_getaffinity(0))
            os.sched_setscheduler(process.pid, os.sched_getscheduler(0), os.sched_param(0))
            if again:
                _start_early(path)
            return process
    return _start(path, logged, own_group)


def _start(path: list[str], logged: bool, own_group: bool) -> Interpreter:
    environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    return subprocess.Popen(
        [sys.executable, "-P", "-u", "-c", _PROGRAM],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE if logged else None,
        stderr=subprocess.STDOUT,
        env=environment | _FIXED | {"PYTHONPATH": os.pathsep.join(path)},
        cwd=os.path.abspath(os.sep),
        process_group=0 if own_group else None,  # not a session, which Linux would give its own share of the CPU
    )


def _start_early(path: list[str]) -> None:
    """It stays off one core, which is left to the launcher. It would die with any thread but the main one."""
    if sys.platform != "linux" or threading.current_thread() is not threading.main_thread():
        return
    if len(cores := os.sched_getaffinity(0)) == 1:
        return
    with suppress(OSError):
        _waiting.append((path, process := _start(path, logged=True, own_group=True)))
        os.sched_setaffinity(process.pid, cores - {min(cores)})


@contextmanager
def starting_early(count: int) -> Iterator[None]:
    """Have the next players do their imports on other cores, while this process is busy with something else."""
    try:
        for _ in range(count):
            _start_early(import_path())
        yield
    finally:
        dismiss_waiting()


def dismiss_waiting() -> None:
    """End those that were started early and are not needed."""
    with suppress(IndexError):
        while True:
            with _waiting.pop()[1] as process:
                process.kill()
