"""All that players may know before a trial begins."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unspoken.protocol.arrays import Floats
from unspoken.protocol.messages import VERSION, ProtocolError, Start, read_array
from unspoken.protocol.problems import PROBLEMS


@dataclass(frozen=True, eq=False)
class Briefing:
    """One player's briefing for one trial.

    `cluster_means` has shape (clusters, joint arms). It and `clusters` are None where the team is not told them.
    Every arm has E|X − μ|^(1 + epsilon) ≤ v. `shared_seed` is the same for all players of the trial.
    """

    player: int
    arms: tuple[int, ...]
    rounds: int
    problem: str
    states: int
    clusters: int | None
    cluster_means: Floats | None
    sigma: float
    epsilon: float
    v: float
    shared_seed: int
    private_seed: int

    @property
    def shared_seed32(self) -> int:
        """For libraries that take only 32 bits, such as scikit-learn and `numpy.random.RandomState`."""
        return self.shared_seed % 2**32

    @property
    def private_seed32(self) -> int:
        return self.private_seed % 2**32

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Briefing) and all(map(np.array_equal, vars(self).values(), vars(other).values()))


def pack_briefings(briefings: Sequence[Briefing]) -> Start:
    """One player's briefings for a group, which differ only in their means and seeds."""
    first = briefings[0]
    means = [briefing.cluster_means for briefing in briefings if briefing.cluster_means is not None]
    return Start(
        version=VERSION,
        player=first.player,
        arms=np.array(first.arms, "<i8").tobytes(),
        rounds=first.rounds,
        problem=first.problem,
        states=first.states,
        clusters=first.clusters or 0,
        cluster_means=np.array(means, "<f8").tobytes(),
        sigma=float(first.sigma),
        epsilon=float(first.epsilon),
        v=float(first.v),
        shared_seeds=np.array([briefing.shared_seed for briefing in briefings], "<i8").tobytes(),
        private_seeds=np.array([briefing.private_seed for briefing in briefings], "<i8").tobytes(),
    )


def unpack_briefings(start: Start) -> list[Briefing]:
    arms = tuple(read_array(start.arms, "<i8").tolist())
    shared = read_array(start.shared_seeds, "<i8").tolist()
    private = read_array(start.private_seeds, "<i8", len(shared)).tolist()
    sizes = (*arms, start.rounds, start.states, len(shared))
    if min(sizes) < 1 or not 0 <= start.player < len(arms) or start.problem not in PROBLEMS:
        raise ProtocolError("the briefing describes no possible game")
    means = None
    if start.cluster_means:
        means = read_array(start.cluster_means, "<f8", len(shared), start.clusters, math.prod(arms))
    return [
        Briefing(
            player=start.player,
            arms=arms,
            rounds=start.rounds,
            problem=start.problem,
            states=start.states,
            clusters=start.clusters or None,
            cluster_means=None if means is None else means[trial].copy(),
            sigma=start.sigma,
            epsilon=start.epsilon,
            v=start.v,
            shared_seed=shared[trial],
            private_seed=private[trial],
        )
        for trial in range(len(shared))
    ]
