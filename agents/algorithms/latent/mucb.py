"""The latent paper's naive UCB."""

import math

import numpy as np

from unspoken.agents import Index
from unspoken.agents.parameters import log_horizon
from unspoken.protocol.arrays import Floats


class MUCB(Index):
    """Upper confidence bounds on the plain mean, in each state separately."""

    def index(self, means: Floats, counts: Floats, visits: Floats) -> Floats:
        level = 2 * log_horizon(self.briefing.rounds)
        upper: Floats = means + self.briefing.sigma * math.sqrt(2) * np.sqrt(level / counts)
        return upper
