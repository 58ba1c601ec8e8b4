"""How `agnostic-c` uses told means: the team trusts them until some player objects, and then all stop at once."""

import collections
import math
from typing import Self

import numpy as np

from unspoken.agents import Play, Script, pull, round_begins
from unspoken.agents.algorithms.latent.split_commit import first_stage
from unspoken.agents.estimators import ClippedMeans, Clustering, Clusters, standard_error

DOUBT = 8  # the log-odds against the told means at which a player objects
FIRST_VOTE = 32  # visits of the average state
AUDIBLE = 12  # standard errors that an objection takes off a vote's rewards
LONGEST = 1 / 64  # of the game, for a vote
MAX_LINKS = 2**22  # pairs of told clusters × joint arms


class Votes:
    """A vote lasts `length` rounds. A player who objects deviates throughout, which costs about `loss` a round."""

    def __init__(self, script: Script, clusters: Clusters, length: int, loss: float) -> None:
        self.script, self.told, self.length, self.loss = script, clusters.means, length, loss
        self.plan, self.hint = first_stage(script.briefing, clusters), Clustering(script.briefing, clusters.means)
        self.shortfalls = collections.defaultdict[int, float](float)  # of each vote, by its first round

    @classmethod
    def if_worthwhile(cls, script: Script) -> Self | None:
        """None where there is no hint, or it is too large to plan with, or some player could not be heard."""
        briefing, told = script.briefing, script.briefing.cluster_means
        if told is None or len(told) * told.size > 2 * MAX_LINKS:
            return None
        clusters, movers = Clusters(briefing, by_promise=True), np.flatnonzero(np.array(briefing.arms) > 1).tolist()
        spoilt = [script.joint_arms.deviate(np.array(clusters.best_arms), player) for player in movers]
        most = max((clusters.means[range(len(told)), arms].mean() for arms in spoilt), default=math.inf)
        loss, length = float(np.mean(clusters.best_means) - most), 16
        while length <= LONGEST * briefing.rounds:
            if AUDIBLE * standard_error(briefing, length) <= loss:
                return cls(script, clusters, length, loss)
            length *= 2
        return None

    def trust(self, state: int) -> Play:
        """Play as `split-commit` does, with a vote each time the round doubles. Returns the visits that this took."""
        rewards, stage, briefing = ClippedMeans(self.script), self.plan, self.script.briefing
        start, visits, pulled = max(FIRST_VOTE * briefing.states, 2 * self.length), 0, 0
        while True:
            seen = yield pull(stage.joint_arm, stage.pulls - pulled, into=rewards, until=round_begins(start - 1))
            visits, pulled = visits + seen.visits, pulled + seen.visits
            misfits = (self.told - rewards.means) ** 2 @ rewards.counts
            likeliest = min(stage.in_doubt, key=misfits.__getitem__)
            if pulled == stage.pulls:
                stage, pulled = stage.after(likeliest), 0
                continue
            self.hint.place(state, rewards.counts, rewards.means)
            carried, spent = yield from self.vote(start, stage.joint_arm, self.told[likeliest, stage.joint_arm])
            visits, start = visits + spent, 2 * start
            if carried:
                return visits

    def vote(self, start: int, joint_arm: int, mean: float) -> Play:
        """Whether some player objected, and the visits taken. The round before and after let all states report."""
        briefing, end = self.script.briefing, start + self.length
        before = yield pull(joint_arm, quiet=True, until=round_begins(start))
        if start not in self.shortfalls:
            self.hint.refit()
            self.shortfalls[start] = math.inf if self.hint.doubt > DOUBT else 0
        objects = self.shortfalls[start] == math.inf
        ballot = self.script.joint_arms.deviate(joint_arm, briefing.player, int(objects))
        seen = yield pull(ballot, until=round_begins(end), signal=objects)
        reach = 2 * self.loss + 3 * standard_error(briefing, 1)
        self.shortfalls[start] += (mean - seen.rewards).clip(-reach, reach).sum()
        after = yield pull(joint_arm, quiet=True, until=round_begins(end + 1))
        return abs(self.shortfalls[start]) > self.length * self.loss / 2, before.visits + seen.visits + after.visits
