"""Thompson sampling over the clusters, for problem A. It is this project's, and its regret is measured, not proved."""

from collections.abc import Sequence

import numpy as np

from unspoken.agents.algorithms.dice import Dice
from unspoken.agents.algorithms.likelihoods import CORRIDOR_VISITS, Likelihoods
from unspoken.agents.grouped import GroupAgent, Observations, Request
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.orders import FOREVER, OBSERVE, SILENT, Orders

_PATIENCE = 0.5  # the log-odds that a rival must gain to end a cluster's first hold
_GROWTH = 1.5  # of a cluster's patience and shortest hold, each time it is drawn, so that switches stay few
_REACH = 4  # a hold lasts this many times the visits after which a draw on every visit would try a rival
_FIRST_REVIEW = 8  # visits of the average state


class SharedThompson(GroupAgent):
    """Draws a cluster by its likelihood, with dice that all players share, and holds its best arm for a while.

    A hold ends after its length, or once a rival is likelier than the cluster held and has gained on it. At rounds that
    are powers of two, a state that is sure of the arm held settles on it and learns no more.
    """

    problem = "A"
    settles = True
    assumes_normal_noise = True

    def __init__(self, briefings: Sequence[Briefing]) -> None:
        super().__init__(briefings)
        self.likelihoods = Likelihoods(briefings)
        self._dice = Dice([briefing.shared_seed for briefing in briefings], self.briefing.states)
        self._held, self._drawn_at, self._ends, self._reviews = np.zeros((4, self.cell_count), np.int64)
        self._settled = np.zeros(self.cell_count, bool)
        shape = self.cell_count, len(self.likelihoods.clusters)
        self._bars = np.zeros(shape)  # the log-odds against the cluster held at which each other ends the hold
        self._persistence = np.ones(shape)

    def observe(self, seen: Observations) -> None:
        self.likelihoods.add(seen)

    def decide(self, request: Request) -> Orders:
        cells, trials, rows = request.cells, self.trials_of(request.cells), np.arange(len(request.cells))
        fit = self.likelihoods.of(cells)
        learning, held = ~self._settled[cells], self._held[cells]
        slack = self._bars[cells] - (fit - fit[rows, held, None])
        ended = learning & ((request.visits >= self._ends[cells]) | (slack < 0).any(axis=1))
        if ended.any():
            held[ended], slack[ended] = self._draw(cells[ended], request.visits[ended], fit[ended])

        # Every order lapses at a review, so a cell that is late for one has had no visit since.
        review = 1 << max(request.round, _FIRST_REVIEW * self.briefing.states).bit_length()
        due = self._reviews[cells] != review
        if due.any():
            learning &= ~(due & self.likelihoods.settled(fit, self.likelihoods.rivals(trials, held)))
            self._settled[cells], self._reviews[cells] = ~learning, review

        joint_arms = self.likelihoods.best_arms[trials, held]
        means = self.likelihoods.by_arm[trials, joint_arms]
        return Orders(
            cells,
            joint_arms,
            visits=np.where(learning, np.minimum(self._ends[cells] - request.visits, CORRIDOR_VISITS), FOREVER),
            until=np.where(learning, review, FOREVER),
            mode=np.where(learning, OBSERVE, SILENT),
            corridors=self.likelihoods.corridors(cells, means[rows, held, None], means, slack),
        )

    def _draw(self, cells: Ints, visits: Ints, fit: Floats) -> tuple[Ints, Floats]:
        """Begin a hold in each cell. Returns its cluster, and what each other (cells, clusters) must gain to end it."""
        trials, rows, clusters = self.trials_of(cells), np.arange(len(cells)), self.likelihoods.clusters
        # The arm held may say nothing about a more promising rival, so the draw stands for every visit of the last
        # hold. A less promising rival needs no such help: its mean on that arm is too low to go unnoticed.
        last, waited = self._held[cells], visits - self._drawn_at[cells]
        neglected = self.likelihoods.rivals(trials, last) & (clusters < last[:, None])
        weights = np.exp(fit) * np.where(neglected, waited[:, None], 1)
        cumulative = (weights * weights).cumsum(axis=1)
        held = (cumulative > self._dice.roll(cells, visits)[:, None] * cumulative[:, -1:]).argmax(axis=1)

        rivals, odds = self.likelihoods.rivals(trials, held), fit - fit[rows, held, None]
        persistence = self._persistence[cells, held]
        bars = np.where(rivals, np.maximum(odds + _PATIENCE * persistence[:, None], 0), np.inf)
        doubt = (np.exp(odds) * (rivals & (clusters < held[:, None]))).sum(axis=1)
        length = np.minimum(np.maximum(_REACH / (doubt + 1 / FOREVER), persistence), FOREVER)
        self._held[cells], self._bars[cells], self._persistence[cells, held] = held, bars, persistence * _GROWTH
        self._drawn_at[cells], self._ends[cells] = visits, visits + np.rint(length)
        return held, bars - odds
