"""Makes sure that a child process never outlives the one that started it."""

import ctypes
import os
import signal
import sys
import threading

_PR_SET_PDEATHSIG = 1


def die_with_parent() -> None:
    """Have the kernel end this process with the thread that started it, even if this one is stopped or stuck."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def exit_when_input_closes() -> None:
    """The supervisor holds this process's standard input open for as long as it lives."""
    held = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)

    def wait() -> None:
        while os.read(held, 4096):
            pass
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
