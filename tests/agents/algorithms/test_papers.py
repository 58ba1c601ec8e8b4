"""The papers' algorithms and their baselines."""

from pathlib import Path

import numpy as np
import pytest

from tests.agents.random_games import assert_lockstep_agrees, random_game
from tests.support import HEAVY, LATENT, agrees, experiment, play

LATENT_TEAMS = [
    {"algorithm": "multiple-k-intervals-a"},
    {"algorithm": "multiple-k-intervals-b"},
    {"algorithm": "multiple-k-ucb"},
    {"algorithm": "multiple-k-mdsee", "params": {"exploration": 3}},
    {
        "name": "repaired",
        "algorithm": "multiple-k-mdsee",
        "params": {"exploration": 2, "clock": "state", "commit": "cluster"},
    },
    {"name": "misled", "algorithm": "multiple-k-ucb", "knows": {"error": 0.2}, "params": {"sigma": 0.1}},
    {"name": "overconfident", "algorithm": "multiple-k-intervals-b", "params": {"sigma": 0.02}},
]
TRUNCATED = {"estimator": "truncated", "mean_bound": 0.3, "c": 0.1}
MEDIAN = {"estimator": "median-of-means", "gamma": 0.1}
PLAIN_TEAMS = [
    *({"algorithm": name} for name in ("mucb", "mucb-intervals", "mdsee", "random")),
    *(
        {"name": f"{name} {label}", "algorithm": name, "params": params}
        for name in ("mrucb-a", "mrucb-intervals", "mht-dsee")
        for label, params in {"catoni": {"gamma": 0.3}, "median": MEDIAN, "truncated": TRUNCATED}.items()
    ),
    {"name": "anytime", "algorithm": "mht-dsee", "params": {"schedule": "anytime", **TRUNCATED}},
    {"name": "under C", "algorithm": "mrucb-a", "problem": "C", "params": {"gamma": 0.3}},
]


@pytest.mark.parametrize(
    ("game", "algorithm", "mean", "deviation"),
    [
        (LATENT, "multiple-k-intervals-a", 7.5, 1.2),
        (LATENT, "multiple-k-intervals-b", 6.9, 1.1),
        (LATENT, "multiple-k-mdsee", 945, 1.1),
        (LATENT, "multiple-k-ucb", 18.1, 5.2),
        (LATENT, "mucb", 58.7, 6.6),
        (HEAVY, "mrucb-a", 263, 13),
        (HEAVY, "mrucb-intervals", 834, 58),
        (HEAVY, "mht-dsee", 1608, 10),
    ],
)
def test_regret_agrees_with_an_independent_implementation(game, algorithm, mean, deviation):
    (series,) = play(experiment(game, algorithm, trials=60), jobs=1)
    assert agrees(series.final_regret, mean, deviation, 400 if game is LATENT else 200), series.final_regret.mean()


@pytest.mark.parametrize("seed", range(7))
@pytest.mark.parametrize("latent", [False, True])
def test_orders_play_as_lockstep_does_on_random_games(seed, latent):
    teams = LATENT_TEAMS + PLAIN_TEAMS[seed % 5 :: 5] if latent else PLAIN_TEAMS[seed % 2 :: 2]
    assert_lockstep_agrees(experiment(random_game(seed, latent), *teams, trials=2))


def assert_plays_as_stated(game, algorithm, statement, **team):
    names = algorithm, f"{Path(__file__).with_name('round_by_round.py')}:{statement}"
    script, stated = play(experiment(game, *({"algorithm": name, **team} for name in names), trials=4), in_process=True)
    assert script.digests == stated.digests
    assert len(set(script.digests)) > 1


@pytest.mark.parametrize("knows", ["means", {"error": 0.2}], ids=["told", "misled"])
@pytest.mark.parametrize("arms", [[2, 2], [3, 1, 3]], ids=["shared best arms", "more arms"])
@pytest.mark.parametrize(
    ("algorithm", "statement", "params"),
    [
        ("multiple-k-intervals-a", "IntervalsA", {"sigma": 0.05}),
        ("multiple-k-intervals-b", "IntervalsB", {"sigma": 0.05}),
        ("multiple-k-mdsee", "MultipleKMDSEE", {"exploration": 2}),
    ],
)
def test_the_latent_papers_three_play_as_stated_round_by_round(algorithm, statement, params, arms, knows):
    latent = {"states": 8, "clusters": 6, "assignment": "random", "nature": "uniform" if knows == "means" else "chaser"}
    game = {"rounds": 1000, "arms": arms, "rewards": {"means": "uniform", "scale": 0.2}, "latent": latent}
    assert_plays_as_stated(game, algorithm, statement, knows=knows, params=params)


@pytest.mark.parametrize("params", [TRUNCATED | {"gamma": 0.5}, MEDIAN], ids=["truncated", "median"])
@pytest.mark.parametrize(
    ("algorithm", "statement"), [("mrucb-a", "MRUCBA"), ("mrucb-intervals", "MRUCBIntervals"), ("mht-dsee", "MHTDSEE")]
)
def test_the_heavy_tailed_papers_three_play_as_stated_round_by_round(algorithm, statement, params):
    rewards = {"means": "uniform", "noise": "student", "shape": 2.5, "scale": 0.1}
    game = {"rounds": 1200, "arms": [3, 1, 2], "rewards": rewards, "latent": {"states": 2, "clusters": 2}}
    assert_plays_as_stated(game, algorithm, statement, params=params)


@pytest.mark.parametrize("arms", [[2, 2], [1, 3], [3, 1, 2]])
def test_only_sabotage_counts_as_disagreement(arms):
    game = {
        "rounds": 20_000,
        "arms": arms,
        "rewards": {"means": "uniform", "scale": 0.1},
        "latent": {"states": 3, "clusters": 4},
    }
    results = play(
        experiment(game, "mrucb-a", "multiple-k-intervals-a", "mrucb-intervals", "multiple-k-intervals-b"),
        in_process=True,
    )
    for series in results:
        if series.problem == "A":
            assert not series.disagreements.any()
            assert series.first_disagreement == [None] * 3
        else:
            assert series.disagreements[:, -1].all()
            assert all(np.array_equal(removals, series.disagreements) for removals in series.metrics["removals"])


@pytest.mark.parametrize("arms", [[1], [3], [1, 1], [2, 3]])
@pytest.mark.parametrize("rounds", [1, 2])
def test_the_shortest_games_are_played(arms, rounds):
    game = {
        "rounds": rounds,
        "arms": arms,
        "rewards": {"means": "uniform", "scale": 0},
        "latent": {"states": 2, "clusters": 2},
    }
    for series in play(experiment(game, *LATENT_TEAMS, *PLAIN_TEAMS), in_process=True):
        assert series.rounds[-1] == rounds
        assert ((series.final_regret >= 0) & (series.final_regret <= rounds * (np.prod(arms) > 1))).all()


def test_without_noise_one_pull_of_each_arm_is_enough():
    game = {"rounds": 50_000, "arms": [2, 2], "rewards": {"means": [0.25, 0.5, 1, 0], "scale": 0}}
    results = play(experiment(game, "mucb", "mrucb-a", "mrucb-intervals"), in_process=True)
    assert results["mucb"].final_regret.tolist() == [2.25] * 3
    for team in ("mrucb-a", "mrucb-intervals"):
        assert (results[team].regret[:, -1] == results[team].regret[:, -100]).all()


def test_two_equally_bad_arms_do_not_block_removal():
    game = HEAVY | {"rewards": HEAVY["rewards"] | {"means": [0.9, 0.5, 0.2, 0.2]}}
    assert play(experiment(game, "mrucb-intervals"), in_process=True).series[0].final_regret.max() < 1200


def test_the_repairs_stop_linear_regret_on_tied_arms():
    game = LATENT | {"rewards": {"means": [0.9, 0.1, 0.1, 0.9], "scale": 0.2}, "latent": {"states": 1}}
    repaired = {"name": "repaired", "algorithm": "multiple-k-mdsee", "params": {"clock": "state", "commit": "cluster"}}
    results = play(experiment(game, "multiple-k-mdsee", repaired, trials=20), in_process=True)
    assert results["multiple-k-mdsee"].final_regret.mean() > 15_000
    assert np.allclose(results["repaired"].final_regret, 528)


def test_theoretical_exploration_follows_the_smallest_gap():
    # 16σ²/Δ² = 16 × 0.25 / 0.0625 = 64 pulls of each arm, before anything else is played.
    game = {"rounds": 128, "arms": [2], "rewards": {"means": [0.75, 0.5], "scale": 0.5}, "latent": {"states": 1}}
    (series,) = play(
        experiment(game, {"algorithm": "multiple-k-mdsee", "params": {"exploration": "theory"}}), in_process=True
    )
    assert series.regret[0, series.rounds == 64] == 0
    assert series.final_regret[0] == 16


def test_random_play_loses_the_mean_gap():
    (series,) = play(experiment(HEAVY, "random"), in_process=True)
    assert np.allclose(series.final_regret, 0.475 * 100_000, rtol=0.01)
    assert np.isnan(series.disagreements).all()
