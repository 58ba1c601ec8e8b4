"""A user's nature. It is part of the hidden world, so it runs in the environment's process and is trusted."""

import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from unspoken.agents.runtime.code import Code
from unspoken.environment.world.nature import Adversary, Custom, Nature, StuckError
from unspoken.protocol.arrays import Floats

_TICK = 0.25


@dataclass(frozen=True)
class UserNature:
    code: Code

    def __call__(self, means: Floats, rng: np.random.Generator) -> Adversary:
        # Loaded afresh for each trial, so that module-level state cannot link the trials of a group.
        with self.code.loaded() as kind:
            adversary: Adversary = kind(means, rng)
        return adversary


@contextmanager
def supervising(nature: Nature, deadline: float) -> Iterator[None]:
    """Within this, a user's nature can import its local modules at any time, and has `deadline` seconds a round."""
    if isinstance(nature, Custom) and isinstance(nature.make, UserNature):
        nature.choosing = None
        with nature.make.code.importable(), _alarm(nature, deadline):
            yield
    else:
        yield


@contextmanager
def _alarm(nature: Custom, deadline: float) -> Iterator[None]:
    """Interrupts the nature where it is stuck. Where that is not possible, the launcher ends its whole process."""
    if (
        deadline == math.inf
        or not hasattr(signal, "setitimer")
        or threading.current_thread() is not threading.main_thread()
    ):
        yield
        return
    round, waited = nature.choosing, 0.0

    def check(number: int, frame: object) -> None:
        nonlocal round, waited
        round, waited = nature.choosing, waited + _TICK if nature.choosing == round and round is not None else 0.0
        if waited >= deadline:
            raise StuckError(f"it did not choose within {deadline:g} seconds (--deadline allows more)")

    usual = signal.signal(signal.SIGALRM, check)
    timer = signal.setitimer(signal.ITIMER_REAL, _TICK, _TICK)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, usual)
