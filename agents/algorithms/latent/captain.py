"""One player learns and steers the rest, in problem B. It is this project's, and its regret is measured, not proved."""

import math
from collections.abc import Iterator

import numpy as np

from unspoken.agents import Briefing, Play, Script, pull, round_begins, someone_deviates
from unspoken.agents.estimators import Clusters, Likelihoods
from unspoken.agents.parameters import log_horizon, require_joint_actions

GROWTH = 1.5  # of a cluster's head start, each time the pointer is steered to it, so that signals stay few
STRICT_DOUBLINGS = 4
FIRST_EPOCH = 128  # visits of the average state
QUIET_VISITS = 16
REOPENING = 3  # a closed state reopens once its visits have grown by this factor, as when nature dwells on it


class Public:
    """What all players know of a state. It takes no signal until it has had `opens_at` visits."""

    def __init__(self, clusters: Clusters, states: int) -> None:
        self.clusters, self.states = clusters, states
        self.pointer = self.visits = self.opens_at = 0
        self.signalled = False

    @property
    def joint_arm(self) -> int:
        return self.clusters.best_arms[self.pointer]

    def move(self, shift: int) -> None:
        self.pointer, self.signalled = (self.pointer + shift) % len(self.clusters), True

    def periods(self) -> Iterator[int]:
        """The round at which each ends. Epochs end at each round E that is a power of two, and begin open.

        A state that has had enough visits and no signal by round 17E/32 then closes, so followers need not watch it.
        """
        epoch = 1 << (FIRST_EPOCH * self.states).bit_length()
        while True:
            began, self.opens_at, self.signalled = self.visits, 0, False
            yield epoch * 17 // 32
            if not self.signalled and self.visits - began >= QUIET_VISITS:
                self.opens_at = REOPENING * self.visits
            yield epoch
            epoch *= 2


class Captain(Script):
    """One player weighs the clusters, and steers the others to its choice by shifting its own arm.

    Each state has a public pointer into the clusters, and the team plays that cluster's best arm. The captain is the
    first player with the most arms. It chooses the most promising cluster that is within a tolerance of the likeliest.
    If that is a rival, it shifts its arm, and everyone adds the shift to the pointer.
    """

    problem = "B"
    settles = True
    assumes_normal_noise = True

    def __init__(self, briefing: Briefing) -> None:
        self.clusters = Clusters(briefing, by_promise=True)
        require_joint_actions(briefing)
        self.captain, self.captains_arms = briefing.arms.index(max(briefing.arms)), max(briefing.arms)
        self.certainty = 2 * log_horizon(briefing.rounds)
        # Δ is the most that one cluster's best arm loses in another. The tolerance is 0 for the first 4σ²/Δ² visits.
        gap = max(np.ptp(self.clusters.means[:, self.clusters.best_arms], axis=1).max(), 1e-9 * briefing.sigma)
        self.strict = max(2 * float(np.log2(2 * briefing.sigma / gap)), STRICT_DOUBLINGS)

    def play(self, state: int) -> Play:
        public = Public(self.clusters, self.briefing.states)
        return self.steer(public) if self.briefing.player == self.captain else self.follow(public)

    def follow(self, public: Public) -> Play:
        for end in public.periods():
            now = 0
            while now < end:
                if (closed := public.opens_at - public.visits) > 0:
                    seen = yield pull(public.joint_arm, closed, quiet=True, until=round_begins(end))
                else:
                    seen = yield pull(public.joint_arm, quiet=True, until=(someone_deviates, round_begins(end)))
                if seen.deviation:
                    played, agreed = (
                        self.joint_arms.part(arm, self.captain) for arm in (seen.deviation.joint_arm, public.joint_arm)
                    )
                    public.move((played - agreed) % self.captains_arms)
                public.visits, now = public.visits + seen.visits, seen.round

    def steer(self, public: Public) -> Play:
        likelihoods, head_starts = Likelihoods(self, self.clusters), [1 / GROWTH] * len(self.clusters)
        for end in public.periods():
            fit, now = likelihoods.fit, 0
            if all(fit[rival] <= -self.certainty for rival in self.clusters.rivals(public.pointer)):
                return public.joint_arm
            while now < end:
                doublings = max((public.visits + 1).bit_length(), STRICT_DOUBLINGS)
                tolerances = [math.log(2) * max(doublings - self.strict, 0)] * len(self.clusters)
                tolerances[public.pointer] += head_starts[public.pointer]
                chosen, rivals = likelihoods.first_within(tolerances), self.clusters.rivals(public.pointer)
                if (closed := public.opens_at - public.visits) > 0:
                    seen = yield pull(public.joint_arm, closed, into=likelihoods, until=round_begins(end))
                elif chosen in rivals:
                    shift = min((chosen - public.pointer) % len(self.clusters), self.captains_arms - 1)
                    signal = self.joint_arms.deviate(public.joint_arm, self.captain, shift)
                    seen = yield pull(signal, 1, into=likelihoods, until=round_begins(end), signal=True)
                    if seen.visits:
                        public.move(shift)
                        head_starts[chosen] *= GROWTH if public.pointer == chosen else 1
                else:
                    events = likelihoods.first_within_becomes(rivals, tolerances), round_begins(end)
                    seen = yield pull(
                        public.joint_arm, 2**doublings - 1 - public.visits, into=likelihoods, until=events
                    )
                public.visits, now = public.visits + seen.visits, seen.round
