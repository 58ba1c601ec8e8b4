"""Hard games for the agnostic algorithms: a hint that is unrelated to the truth, and clusters that barely differ."""

import dataclasses

import numpy as np

from unspoken.agents.algorithms.latent.agnostic_a import AgnosticA
from unspoken.agents.algorithms.latent.agnostic_b import AgnosticB
from unspoken.agents.algorithms.latent.agnostic_c import AgnosticC


class Misled:
    """It is told another draw of uniform means."""

    def __init__(self, briefing):
        means = np.random.default_rng(briefing.shared_seed).random(briefing.cluster_means.shape)
        self.briefing = dataclasses.replace(briefing, cluster_means=means)
        super().__init__(self.briefing)


class MisledA(Misled, AgnosticA):
    pass


class MisledB(Misled, AgnosticB):
    pass


class MisledC(Misled, AgnosticC):
    pass


def one_arm_apart(rng, shape):
    """One uniform table, in which a single arm has a mean from 0.2 to 1.2 by cluster, and so is best in one."""
    means = np.tile(rng.random(np.prod(shape[1:])), (shape[0], 1))
    means[:, rng.integers(means.shape[1])] = np.linspace(0.2, 1.2, shape[0])
    return means.reshape(shape)
