"""A user's nature. It is part of the hidden world, so it runs in the environment's process and is trusted."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np

from unspoken.agents.code import Code
from unspoken.environment.nature import Adversary, Custom, Nature
from unspoken.protocol.arrays import Floats


@dataclass(frozen=True)
class UserNature:
    code: Code

    def __call__(self, means: Floats, rng: np.random.Generator) -> Adversary:
        # Loaded afresh for each trial, so that module-level state cannot link the trials of a group.
        with self.code.loaded() as kind:
            adversary: Adversary = kind(means, rng)
        return adversary


def importing(nature: Nature) -> AbstractContextManager[object]:
    """Within this, a user's nature can import its local modules at any time."""
    return (
        nature.make.code.importable()
        if isinstance(nature, Custom) and isinstance(nature.make, UserNature)
        else nullcontext()
    )
