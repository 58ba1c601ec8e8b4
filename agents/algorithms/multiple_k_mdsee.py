"""Algorithm 3 of the latent paper."""

from collections.abc import Sequence

import numpy as np

from unspoken.agents.algorithms.explore_then_commit import ExploreThenCommit, Phase
from unspoken.agents.estimators.choice import plain_mean
from unspoken.agents.grouped import Observations, Request
from unspoken.agents.parameters import RefusalError, cluster_means, one_of
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import FOREVER


def theoretical_exploration(means: Floats, sigma: float) -> Ints:
    """E = 16σ²/Δ² for each trial, with Δ the smallest positive gap in any cluster of (trials, clusters, joint arms)."""
    gaps = means.max(axis=2, keepdims=True) - means
    smallest = np.where(gaps > 0, gaps, np.inf).min(axis=(1, 2))
    pulls: Ints = np.ceil((4 * sigma / smallest) ** 2).clip(1, FOREVER).astype(np.int64)
    return pulls


class MultipleKMDSEE(ExploreThenCommit):
    """Explores every joint arm in every state once a phase, and otherwise plays its own best empirical arm.

    With rounds counted from 1, a round t that does not explore starts a new phase if t + 1 is a power of two.
    """

    def __init__(
        self, briefings: Sequence[Briefing], exploration: int | str = 30, clock: str = "global", commit: str = "arm"
    ) -> None:
        super().__init__(briefings)
        if exploration == "theory":
            self._pulls = theoretical_exploration(cluster_means(briefings), self.briefing.sigma)
        elif type(exploration) in (int, float) and 1 <= float(exploration) <= 1e9 and float(exploration).is_integer():
            self._pulls = np.full(len(briefings), int(exploration))
        else:
            raise RefusalError(f'`exploration` must be a whole number from 1 to 1e9, or "theory", not {exploration!r}')
        self._own_clocks = one_of("clock", clock, ("global", "state")) == "state"
        self._means = cluster_means(briefings) if one_of("commit", commit, ("arm", "cluster")) == "cluster" else None
        self.estimator = plain_mean(briefings)
        self._starts = np.zeros(self.cell_count, np.int64)  # each cell's visits when its phase began
        self._restarting = np.zeros(len(briefings), bool)
        self._shortest_exploration = int(self._pulls.min()) * self.joint_arms.count  # until then all rounds explore

    def observe(self, seen: Observations) -> None:
        self.estimator.absorb(seen.keys, seen.rewards)

    def phase(self, request: Request) -> Phase:
        cells, trials = request.cells, self.trials_of(request.cells)
        pulls = self._pulls[trials]
        exploration = pulls * self.joint_arms.count
        if self._own_clocks:
            self._restart(request, request.visits == _next_start(self._starts[cells] + exploration))
            starts = self._starts[cells]
            return Phase(request.visits - starts, pulls, exploration, _next_start(starts + exploration) - starts)

        # Every order lapses before and after a round that can start a phase, so both requests list every cell.
        if np.count_nonzero(self._restarting):
            self._restart(request, self._restarting[trials])
            self._restarting[:] = False
        earliest = max(request.round, self._shortest_exploration)
        visits, until = request.visits - self._starts[cells], 2 ** (earliest + 1).bit_length() - 2
        if request.round == until:
            visited = cells % self.briefing.states == request.states[trials]
            self._restarting[trials[visited & (visits >= exploration)]] = True
            until += 1
        return Phase(visits, pulls, exploration, until=until)

    def favourite(self, cells: Ints, visits: Ints) -> Ints:
        total, count = (table.reshape(self.cell_count, -1) for table in (self.estimator.total, self.estimator.count))
        empirical = total.take(cells, axis=0) / count.take(cells, axis=0)
        if self._means is not None:
            tables = self._means[self.trials_of(cells)]
            nearest = ((tables - empirical[:, None, :]) ** 2).sum(axis=2).argmin(axis=1)
            empirical = tables[np.arange(len(cells)), nearest]
        best: Ints = empirical.argmax(axis=1)
        return best

    def _restart(self, request: Request, which: np.ndarray) -> None:
        self._starts[request.cells[which]] = request.visits[which]


def _next_start(explored_until: Ints) -> Ints:
    """The first t after `explored_until` for which t + 1 is a power of two."""
    starts: Ints = (1 << np.frexp(explored_until + 1)[1].astype(np.int64)) - 1
    return starts
