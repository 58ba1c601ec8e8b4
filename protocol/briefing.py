"""All that players may know before a trial begins."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unspoken.protocol.arrays import Floats
from unspoken.protocol.messages import VERSION, ProtocolError, Start, read_array
from unspoken.protocol.problems import PROBLEMS, TABLE_PROBLEMS


@dataclass(frozen=True, eq=False)
class Briefing:
    """One player's briefing for one trial.

    `cluster_means` has shape (clusters, joint arms). It and `clusters` are None where the team is not told them.
    Every arm has E|X − μ|^(1 + epsilon) ≤ v. `shared_seed` is the same for all players of the trial.

    `players` is how many there are, and `rank` this one's number. In a collision game each of those and `shared_seed`
    is None unless the team is told it, and every player is player 0 of a game with its own `arms` alone.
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
    shared_seed: int | None
    private_seed: int
    players: int | None = None
    rank: int | None = None

    @property
    def shared_seed32(self) -> int | None:
        """For libraries that take only 32 bits, such as scikit-learn and `numpy.random.RandomState`."""
        return None if self.shared_seed is None else self.shared_seed % 2**32

    @property
    def private_seed32(self) -> int:
        return self.private_seed % 2**32

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Briefing) and all(map(np.array_equal, vars(self).values(), vars(other).values()))


def pack_briefings(briefings: Sequence[Briefing]) -> Start:
    """One player's briefings for a group, which differ only in their means and seeds."""
    first = briefings[0]
    means = [briefing.cluster_means for briefing in briefings if briefing.cluster_means is not None]
    shared = [briefing.shared_seed for briefing in briefings if briefing.shared_seed is not None]
    start = Start(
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
        shared_seeds=np.array(shared, "<i8").tobytes(),
        private_seeds=np.array([briefing.private_seed for briefing in briefings], "<i8").tobytes(),
    )
    if first.problem in TABLE_PROBLEMS:  # its `arms` and `player` say the rest
        return start
    return start._replace(players=first.players or 0, rank=-1 if first.rank is None else first.rank)


def unpack_briefings(start: Start) -> list[Briefing]:
    arms = tuple(read_array(start.arms, "<i8").tolist())
    private = read_array(start.private_seeds, "<i8").tolist()
    shared = (
        read_array(start.shared_seeds, "<i8", len(private)).tolist() if start.shared_seeds else [None] * len(private)
    )
    players, rank = (len(arms), start.player) if start.problem in TABLE_PROBLEMS else (start.players, start.rank)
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
            players=players or None,
            rank=None if rank < 0 else rank,
        )
        for trial in range(len(shared))
    ]
