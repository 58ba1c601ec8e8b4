"""A script that waits for random events."""

import numpy as np

from unspoken.agents import Script, pull
from unspoken.agents.estimators import Admissibility, Clusters, Intervals, Likelihoods


class Events(Script):
    """Each wait is either for an event, or a visit at a time until its definition holds."""

    problem = "A"

    def __init__(self, briefing, estimator, by_event):
        self.estimator, self.by_event = estimator, by_event

    def play(self, state):
        rng, clusters = np.random.default_rng([self.briefing.shared_seed, state]), Clusters(self.briefing)
        while True:
            tally = Intervals(self, **self.estimator) if rng.random() < 0.8 else Likelihoods(self, clusters)
            for _ in range(4):
                arms = rng.permutation(self.joint_arms.count)[: rng.integers(1, 4)].tolist()
                waits = [self.choose(rng, tally, clusters, arms) for _ in range(rng.integers(1, 3))]
                arms = arms[:1] if isinstance(tally, Likelihoods) else arms
                if self.by_event:
                    yield pull(arms, 60, into=tally, until=[event for event, _ in waits])
                    continue
                for visit in range(60 * len(arms)):
                    yield pull(arms[visit % len(arms)], into=tally)
                    if any(holds((visit + 1) % len(arms)) for _, holds in waits):
                        break

    def choose(self, rng, tally, clusters, arms):
        arm, value, some = arms[0], rng.random(), rng.integers(len(clusters), size=len(arms)).tolist()
        if isinstance(tally, Likelihoods):
            tolerances = (9 * rng.random(len(clusters))).tolist()
            choices = [
                (tally.odds_exceed(0, {1: 9 * value}), lambda turn: tally.fit[1] - tally.fit[0] > 9 * value),
                (tally.first_within_becomes(some, tolerances), lambda turn: tally.first_within(tolerances) in some),
            ]
            return choices[rng.integers(2)]

        def fails(cluster):
            return ((clusters.means[cluster] < tally.lower) | (clusters.means[cluster] > tally.upper)).any()

        test, before = Admissibility(tally, clusters), [*map(fails, some)]
        choices = [
            (tally.leaves(arm, value), lambda turn: not tally.lower[arm] <= value <= tally.upper[arm]),
            (tally.overtaken(arm), lambda turn: tally.upper.argmax() != arm),
            (tally.any_beaten(arms), lambda turn: tally.upper[arms].min() < tally.lower[arms].max()),
            (tally.next_beaten(arms), lambda turn: tally.upper[arms[turn]] < tally.lower[arms].max()),
            (test.next_fails(some), lambda turn: fails(some[turn])),
            (test.changes(some), lambda turn: [*map(fails, some)] != before),
        ]
        return choices[rng.integers(6)]
