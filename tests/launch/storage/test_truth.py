"""True means, pulls, signals and times."""

import numpy as np
import pytest

from tests.support import COLLISIONS, LATENT, SMALL, experiment, play
from unspoken.agents import Agent, VectorAgent
from unspoken.launch import run

FAST = {"report": False, "in_process": True}


@pytest.mark.parametrize("nature", ["uniform", "chaser"])
def test_pulls_and_means_give_the_regret(nature, here):
    game = LATENT | {"rounds": 16_000, "latent": {"states": 3, "nature": nature}}
    (series,) = run(experiment(game, "multiple-k-mdsee"), group_size=2, **FAST)
    assert series.means.shape == series.pulls.shape == (3, 3, 4)
    assert {tuple(row) for row in series.means[2]} == set(map(tuple, game["rewards"]["means"]))
    assert series.pulls.sum(axis=(1, 2)).tolist() == [16_000] * 3
    gaps = series.means.max(axis=2, keepdims=True) - series.means
    assert (gaps * series.pulls).sum(axis=(1, 2)) == pytest.approx(series.final_regret)


def test_a_collision_game_has_them_by_player(here):
    (series,) = run(experiment(COLLISIONS, "musical-chairs", arms=[9], rounds=1500), **FAST)
    assert series.pulls.shape == (3, 1, 9)
    assert (series.means * series.pulls).sum(axis=2) == pytest.approx(series.player_rewards)


@pytest.mark.parametrize(("problem", "factor"), [("A", 0.02 * (2 + 1 + 1)), ("C", 0.01 * (2 + 1 + 1))])
def test_lai_and_robbinss_floor(problem, factor, here):
    game = SMALL | {"arms": [2, 2], "rewards": {"means": [1, 0.5, 0, 0], "scale": 0.1}}
    (series,) = run(experiment(game, {"algorithm": "mucb", "problem": problem}), **FAST)
    assert series.floor == pytest.approx([factor] * 3)


@pytest.mark.parametrize("algorithm", ["multiple-k-intervals-b", "captain", "mrucb-intervals", "pooled-betting"])
def test_the_built_ins_disagree_in_problem_b_only_on_purpose(algorithm):
    (series,) = play(experiment(LATENT, algorithm, rounds=5000), in_process=True)
    assert series.signals[:, -1].sum() > 0
    assert not series.miscoordination.any()


def test_only_a_declared_disagreement_is_a_signal():
    class Plain(Agent):
        round = 0

        def act(self, state):
            self.round += 1
            if self.briefing.player and self.round in (2, 3):
                self.signal()
            return 0, int(self.briefing.player and self.round > 2)

    class Rows(VectorAgent):
        def act(self, states):
            self.signal([self.briefing.player and self.round in (1, 2)])
            return np.array([int(self.briefing.player and self.round > 1)])

    for series in play(experiment(SMALL, Plain, Rows, rounds=5, trials=1), in_process=True):
        counts = [getattr(series, name)[0].tolist() for name in ("disagreements", "signals", "miscoordination")]
        assert counts == [[0, 0, 1, 2, 3], [0, 0, 1, 1, 1], [0, 0, 0, 1, 2]]


def test_times_are_those_of_each_player():
    class Busy(Agent):
        def act(self, state):
            import time

            end = time.process_time() + 0.005 * self.briefing.player
            while time.process_time() < end:
                pass
            return 0

    (series,) = play(experiment(SMALL, Busy, rounds=20, trials=2))
    idle, busy = series.seconds_per_decision
    assert 0 < idle < busy
    assert series.seconds > 40 * busy >= 40 * 0.005
