"""This project's latent algorithms."""

import numpy as np
import pytest

from tests.agents.random_games import assert_lockstep_agrees, random_game
from tests.support import FIGURE_1, HEAVY, LATENT, digests, experiment, play
from unspoken.agents import Script, pull
from unspoken.agents.estimators import Clusters, Likelihoods
from unspoken.launch import InputError, run, verify

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ALGORITHMS = ["shared-thompson", "captain", "split-commit"]


def game_of(means, scale, arms=(2, 2), rounds=20_000, **latent):
    """By default, each cluster has one state."""
    latent = {"assignment": list(range(len(means))), **latent}
    return {"rounds": rounds, "arms": list(arms), "rewards": {"means": means, "scale": scale}, "latent": latent}


def late_regret(series):
    """Each trial's regret in the second half of its rounds."""
    return series.final_regret - series.regret[:, np.searchsorted(series.rounds, series.rounds[-1] // 2)]


# Each threshold is today's mean and three of its standard errors.
@pytest.mark.parametrize(("algorithm", "most"), [("shared-thompson", 1.7), ("captain", 1.9), ("split-commit", 12.01)])
def test_regret_is_no_worse_than_today(algorithm, most):
    (series,) = play(experiment(LATENT, algorithm, trials=100), in_process=True)
    assert series.final_regret.mean() <= most


@pytest.mark.parametrize(("algorithm", "most"), [("shared-thompson", 53), ("captain", 86), ("split-commit", 277)])
def test_figure_1_costs_little_regret_and_traffic(algorithm, most, traffic):
    (series,) = play(experiment(FIGURE_1, algorithm, trials=10), in_process=True)
    assert series.final_regret.mean() < most
    assert traffic.requests < 3 * 500
    assert traffic.reported < 0.1 * 3 * 10**7


@pytest.mark.parametrize("seed", range(8))
def test_orders_play_as_lockstep_does_on_random_games(seed):
    # A wrong sigma or wrong means keep the players in doubt, or make them change their minds.
    beliefs = {"params": {"sigma": [0.15, 0.02, 0.6][seed % 3]}, "knows": {"error": 0.1 * (seed % 2)}}
    teams = [{"algorithm": name, **beliefs} for name in ALGORITHMS]
    settings = experiment(random_game(seed, latent=True), *teams, trials=2)
    assert_lockstep_agrees(settings)


@pytest.mark.parametrize(("shift", "nature"), [(0, "chaser"), (10**6, {"weights": [30, 1, 5]})])
def test_orders_play_as_lockstep_does_while_clusters_stay_in_doubt(shift, nature):
    # On the second cluster's best arm the clusters barely differ, so doubt outlasts several of the captain's windows.
    means = np.array([[0.9, 0.78, 0.1, 0.1], [0.7, 0.8, 0.1, 0.2], [0.72, 0.78, 0.8, 0.1]]) + shift
    settings = experiment(game_of(means.tolist(), 0.2, rounds=2500, nature=nature), *ALGORITHMS, trials=30)
    assert_lockstep_agrees(settings, group_size=12)


def test_separate_processes_play_the_same_and_pass_verification(tmp_path):
    settings = experiment(FIGURE_1, *ALGORITHMS, arms=[2, 3], rounds=20_000, trials=2)
    results = run(settings, tmp_path / "run", report=False, jobs=1)
    assert digests(results) == digests(play(settings, in_process=True))
    assert verify(results, jobs=1)


@pytest.mark.parametrize("arms", [[1], [1, 1], [3], [1, 2, 2]])
@pytest.mark.parametrize(("rounds", "clusters"), [(1, 3), (2000, 1), (2000, 3)])
def test_noiseless_and_degenerate_games_are_soon_solved(arms, rounds, clusters):
    game = {
        "rounds": rounds,
        "arms": arms,
        "rewards": {"means": "uniform", "scale": 0},
        "latent": {"states": 3, "clusters": clusters},
    }
    for series in play(experiment(game, *ALGORITHMS), in_process=True):
        # A state needs one pull to know its cluster, and at most two signals to reach it.
        assert series.final_regret.max() <= min(rounds, 3 * 3) * (clusters > 1 and np.prod(arms) > 1)


def test_an_arm_that_is_best_in_every_cluster_is_played_from_the_start():
    game = game_of([[0.2, 0.9, 0.1, 0.5], [0.4, 0.5, 0.3, 0.0]], 0.2)
    for series in play(experiment(game, *ALGORITHMS), in_process=True):
        assert not series.final_regret.any()


@pytest.mark.parametrize(
    "means",
    [
        pytest.param([[0.9, 0.1, 0.1, 0.9], [0.1, 0.8, 0.8, 0.1]], id="tied best arms"),
        pytest.param([[0.9, 0.6, 0.1, 0.1], [0.2, 0.6, 0.1, 0.1]], id="an arm that tells nothing"),
    ],
)
def test_regret_stops_growing(means):
    for series in play(experiment(game_of(means, 0.2), *ALGORITHMS, trials=30), in_process=True):
        assert series.final_regret.mean() < 15
        assert late_regret(series).max() < 3


def test_clusters_too_close_to_tell_apart_cause_few_switches(traffic):
    game = game_of([[0.501, 0.5, 0.1, 0.1], [0.5, 0.501, 0.1, 0.1]], 0.2, rounds=100_000)
    for series in play(experiment(game, *ALGORITHMS, trials=5), in_process=True):
        assert series.final_regret.mean() < 70  # a coin toss between the two costs 50
    assert traffic.requests < 2000


def test_shifting_and_scaling_rewards_changes_no_decision():
    # Means in 64ths and a power of two keep the arithmetic on the tables exact.
    means = np.random.default_rng(1).integers(0, 64, (4, 4)) / 64
    plain, *others = (
        digests(play(experiment(game_of((means * factor + shift).tolist(), factor / 4), *ALGORITHMS), in_process=True))
        for factor, shift in [(1, 0), (1, 10**6), (2**10, 0), (2**-10, 0)]
    )
    assert others == [plain] * 3


@pytest.mark.parametrize("arms", [[2, 2], [1, 4, 2]])
def test_only_the_captains_signals_are_disagreements(arms):
    thompson, captain, split = play(experiment(FIGURE_1, *ALGORITHMS, arms=arms, rounds=50_000), in_process=True)
    assert not thompson.disagreements.any()
    assert not split.disagreements.any()
    # A follower that lost the pointer would disagree on every later visit of that state.
    assert 0 < captain.disagreements[:, -1].min() <= captain.disagreements[:, -1].max() < 50 * 10


def test_split_commit_explores_as_planned():
    # Arm 0 separates at 0.25 a pull, and 8 × 0.04 × ln(20,000 / 2) / 0.25 = 11.8. It loses 0.25 in the second state.
    game = game_of([[1, 0.75], [0.5, 0.75]], 0.2, arms=[2])
    doubled = {"name": "doubled", "algorithm": "split-commit", "params": {"separation": 16}}
    default, cautious = play(experiment(game, "split-commit", doubled), in_process=True)
    assert default.final_regret.tolist() == [12 * 0.25] * 3
    assert cautious.final_regret.tolist() == [24 * 0.25] * 3


def test_likelihoods_follow_their_definition_however_visits_are_batched():
    class Library(Script):
        def play(self, state):
            likelihoods = Likelihoods(self, Clusters(self.briefing))
            for joint_arm in (0, 2, 2, 1, 0):
                yield pull(joint_arm, 20, into=likelihoods)
            self.record("odds", likelihoods.fit[0] - likelihoods.fit[1])
            return 0

    class Definition(Script):
        def play(self, state):
            fit = np.zeros(2)
            for joint_arm in (0, 2, 2, 1, 0):
                seen = yield pull(joint_arm, 20)
                fit -= ((seen.rewards - self.briefing.cluster_means[:, joint_arm]) ** 2).sum(axis=0) / (2 * 0.5**2)
            self.record("odds", fit[0] - fit[1])
            return 0

    means = np.array([[0.9, 0.1, 0.4], [0.3, 0.7, 0.2]]) + 10**6
    settings = experiment(game_of(means.tolist(), 0.5, arms=[3], rounds=100, assignment=[1]), Library, Definition)
    (whole, expected), (stepped, _) = (
        [series.metrics["odds"][..., -1] for series in play(settings, in_process=True, lockstep=lockstep)]
        for lockstep in (False, True)
    )
    assert np.array_equal(whole, stepped)
    assert np.allclose(whole, expected, rtol=1e-9)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_briefing_without_means_or_normal_noise_is_refused(algorithm):
    with pytest.raises(InputError, match="needs the clusters' means"):
        play(experiment(LATENT, {"algorithm": algorithm, "knows": "count"}))
    with pytest.raises(InputError, match="assumes normal noise"):
        play(experiment(HEAVY | {"latent": {"states": 1}}, algorithm))


@pytest.mark.parametrize(
    ("team", "message"),
    [
        ({"algorithm": "captain", "problem": "C"}, "needs to see the joint action"),
        ({"algorithm": "split-commit", "params": {"separation": 0}}, "`separation` must be a number"),
    ],
)
def test_impossible_teams_are_refused(team, message):
    with pytest.raises(InputError, match=message):
        play(experiment(LATENT, team))
