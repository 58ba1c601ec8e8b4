"""Planned exploration for problem C. It is this project's, and its regret is measured, not proved."""

import math
from typing import NamedTuple

import numpy as np

from unspoken.agents import FOREVER, Briefing, Play, Script, pull
from unspoken.agents.estimators import Clusters, Likelihoods
from unspoken.agents.parameters import log_horizon, number
from unspoken.protocol.arrays import Bools, Floats, Ints

_LARGEST_TABLE = 2**18  # links × joint arms held at once


class Links(NamedTuple):
    """The pairs of clusters that players might still confuse, and the Σ(μ(a,one) − μ(a,other))² that each lacks."""

    one: Ints
    other: Ints
    lack: Floats

    def only(self, kept: Bools) -> "Links":
        return Links(self.one[kept], self.other[kept], self.lack[kept])

    def component(self, cluster: int, clusters: int) -> Bools:
        """(clusters,): those that a chain of links joins to this one."""
        reached: Bools = np.arange(clusters) == cluster
        while (crossing := reached[self.one] != reached[self.other]).any():
            reached[self.one[crossing]] = reached[self.other[crossing]] = True
        return reached

    def information(self, means: Floats) -> Floats:
        """(joint arms,): what one pull supplies to all the links together. `means` is (clusters, joint arms)."""
        total, step = np.zeros(means.shape[1]), max(1, _LARGEST_TABLE // means.shape[1])
        for start in range(0, len(self.one), step):
            total += ((means[self.one[start : start + step]] - means[self.other[start : start + step]]) ** 2).sum(0)
        return total


class Stage:
    """A node of a trial's plan: with the clusters `members` in doubt, pull `joint_arm` `pulls` times, or FOREVER.

    The plan depends on no reward, so all players and states share it. It is built as far as some state goes.
    """

    def __init__(self, means: Floats, members: Bools, links: Links, visits: float) -> None:
        """`means` is (clusters, joint arms), and `visits` is what a state can expect in all."""
        self.members, self._means, self._visits = members, means, visits
        self.in_doubt: list[int] = members.nonzero()[0].tolist()
        self._following: dict[int, Stage] = {}
        self._links: Links | None = None
        table = means[members]
        gaps = table.max(axis=1, keepdims=True) - table
        self.joint_arm, self.pulls = int(gaps.max(axis=0).argmin()), FOREVER
        mean_gaps = gaps.mean(axis=0)
        at_stake = mean_gaps[self.joint_arm] * visits
        if not at_stake:
            return
        with np.errstate(divide="ignore", over="ignore"):
            probe = int((links.information(means) / mean_gaps).argmax())
            supply = (means[links.one, probe] - means[links.other, probe]) ** 2
            pulls = math.ceil(min((links.lack / supply).min(), FOREVER))
        if pulls < FOREVER and pulls * mean_gaps[probe] < at_stake:
            lack = links.lack - pulls * supply
            self.joint_arm, self.pulls, self._links = probe, pulls, links._replace(lack=lack).only(lack > 0)

    def after(self, likeliest: int) -> "Stage":
        """The next stage, which keeps the clusters still linked to the likeliest of `members`."""
        if likeliest not in self._following:
            assert self._links is not None
            members = self._links.component(likeliest, len(self.members))
            stage = Stage(self._means, members, self._links.only(members[self._links.one]), self._visits)
            self._following |= dict.fromkeys(stage.in_doubt, stage)
            if len(self._following) == len(self.in_doubt):
                self._links = None  # with many clusters, links are most of a plan's memory
        return self._following[likeliest]


def first_stage(briefing: Briefing, clusters: Clusters, separation: float = 8) -> Stage:
    visits, (one, other) = briefing.rounds / briefing.states, np.triu_indices(len(clusters), 1)
    links = Links(one, other, np.full(len(one), separation * briefing.sigma**2 * log_horizon(visits)))
    return Stage(np.asfortranarray(clusters.means), np.ones(len(clusters), bool), links, visits)


class SplitCommit(Script):
    """Pulls the arms that tell clusters apart most cheaply, until all players very likely agree, and then commits.

    Two clusters stay linked until the squared differences of their means, over all pulls, sum to
    `separation`·σ²·ln(rounds / states). Players whose likeliest clusters are linked act alike.
    """

    problem = "C"
    settles = True
    assumes_normal_noise = True

    def __init__(self, briefing: Briefing, separation: float = 8) -> None:
        self.clusters = Clusters(briefing, by_promise=True)
        self.plan = first_stage(briefing, self.clusters, number("separation", separation, 0.001, 1e6))

    def play(self, state: int) -> Play:
        likelihoods, stage = Likelihoods(self, self.clusters), self.plan
        while stage.pulls < FOREVER:
            yield pull(stage.joint_arm, stage.pulls, into=likelihoods)
            stage = stage.after(max(stage.in_doubt, key=likelihoods.fit.__getitem__))
        return stage.joint_arm
