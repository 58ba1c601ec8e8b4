"""The algorithms for collision games."""

from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import rel_entr

from tests.agents.random_games import assert_lockstep_agrees
from tests.benchmarks.collisions import PER_PLAYER, PUBLISHED
from tests.support import COLLISIONS, SMALL, agrees, digests, experiment, play
from unspoken.agents.estimators import kl_upper
from unspoken.launch import InputError

EVERY_ROUND = ["selfish", "rho-rand", "mctopm"]
SCRIPTS = ["musical-chairs", "sic-mmab", "dpe1", "beacon"]


def sized(players, each, **rewards):
    return COLLISIONS | {"arms": {"players": players, "each": each}, "rewards": COLLISIONS["rewards"] | rewards}


@pytest.mark.parametrize("algorithm", ["selfish", "rho-rand", "mctopm", "musical-chairs"])
def test_regret_agrees_with_published_figures(algorithm):
    (series,) = play(experiment(COLLISIONS, algorithm, trials=40), in_process=True)
    assert agrees(series.final_regret, *PUBLISHED[algorithm][3])


@pytest.mark.parametrize(
    ("game", "algorithm", "most"),
    [(COLLISIONS, "sic-mmab", 5400), (COLLISIONS, "dpe1", 550), (PER_PLAYER, "beacon", 2950)],
)
def test_regret_is_no_worse_than_today(game, algorithm, most):
    assert play(experiment(game, algorithm, trials=10), in_process=True)[algorithm].final_regret.mean() < most


def test_the_kl_index_solves_its_equation():
    means, levels = np.meshgrid([0, 1e-4, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.9999], np.geomspace(1e-7, 20, 40))

    def exact(mean, level):
        def excess(q):
            return rel_entr(mean, q) + rel_entr(1 - mean, 1 - q) - level

        return 1 if excess(1 - 1e-15) < 0 else brentq(excess, mean, 1 - 1e-15)

    assert abs(kl_upper(means, levels) - np.vectorize(exact, [float])(means, levels)).max() < 1e-5
    assert kl_upper(np.ones(2), np.array([0, 3])) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(6))
def test_scripts_play_as_lockstep_does(seed):
    players = seed % 3 + 1
    noise = {"noise": "student", "shape": 3, "scale": 0.1} if seed % 2 else {}
    game = sized(players, players + 1 + seed % 2, means="uniform", **noise) | {"collisions": {"per_player": seed > 3}}
    problem = ["full-sensing", "collision-sensing"][seed // 3]
    assert_lockstep_agrees(
        experiment(
            game, *({"algorithm": name, "problem": problem} for name in SCRIPTS), rounds=700, trials=2, seed=seed
        )
    )


def test_grouping_changes_no_trial():
    randomised = {"name": "randomised", "algorithm": "selfish", "params": {"randomised": True}}
    settings = experiment(sized(2, 3, means="uniform", noise="normal", scale=0.1), *EVERY_ROUND, randomised, rounds=300)
    together, apart = (digests(play(settings, in_process=True, group_size=size)) for size in (3, 1))
    assert together == apart
    assert together[0, "randomised"] != together[0, "selfish"]


@pytest.mark.parametrize("algorithm", [*EVERY_ROUND, *SCRIPTS])
def test_each_ends_on_the_best_arms_under_other_noise(algorithm):
    game = sized(2, 4, means=[0.9, 0.1, 0.8, 0.2], noise="normal", scale=0.2)
    (series,) = play(experiment(game, algorithm, rounds=3000), in_process=True)
    late = series.rounds.searchsorted(2100)
    assert (series.optimal[:, -1] - series.optimal[:, late]).min() > 0.85 * 900


@pytest.mark.parametrize("problem", ["statistic-sensing", "collision-sensing"])
def test_mctopm_does_not_stay_in_collisions_that_it_cannot_see(problem):
    (series,) = play(
        experiment(sized(6, 9), {"algorithm": "mctopm", "problem": problem}, rounds=2000, trials=30), in_process=True
    )
    assert series.final_regret.max() < 600


@pytest.mark.parametrize(("players", "each"), [(1, 1), (1, 3), (3, 3)])
@pytest.mark.parametrize("rounds", [1, 400])
def test_the_smallest_games_are_played(players, each, rounds):
    teams = [name for name in (*EVERY_ROUND, *SCRIPTS) if name != "dpe1" or players < each]
    assert len(
        play(experiment(sized(players, each, means="uniform"), *teams, rounds=rounds), in_process=True).series
    ) == len(teams)


def test_those_that_talk_agree_on_what_was_said():
    """Without noise, BEACON's leader must end on the best matching, which only the followers' messages can tell it."""
    means = [[0.1, 0.9, 0.5, 0.2], [0.2, 0.8, 0.1, 0.7], [0.9, 0.3, 0.6, 0.1]]
    game = COLLISIONS | {"arms": [4] * 3, "rewards": {"means": means, "scale": 0}, "rounds": 3000}
    (series,) = play(experiment(game, "beacon", trials=5), in_process=True)
    assert (series.optimal[:, -1] > 2500).all()


def test_an_index_orders_the_arms_privately_and_agrees_with_lockstep():
    team = {"algorithm": f"{Path(__file__).parents[1] / 'listings.py'}:AnytimeUCB"}
    settings = experiment(sized(2, 4, means=[0.9, 0.1, 0.8, 0.2], noise="normal", scale=0.1), team, rounds=1000)
    assert_lockstep_agrees(settings)
    assert play(settings, in_process=True).series[0].final_regret.max() < 200


@pytest.mark.parametrize(
    ("game", "team", "reason"),
    [
        (COLLISIONS, {"algorithm": "mctopm", "knows": "nothing"}, "needs to know the number of players"),
        (COLLISIONS, {"algorithm": "rho-rand", "problem": "no-sensing"}, "needs to sense collisions"),
        *(
            (COLLISIONS, {"algorithm": name, "problem": "statistic-sensing"}, "needs to sense every collision")
            for name in SCRIPTS
        ),
        (sized(9, 9), {"algorithm": "dpe1"}, "more arms than there are players"),
        (sized(2, 2, means=[3, 4], noise="normal", scale=1), {"algorithm": "sic-mmab"}, "between 0 and 1"),
        (COLLISIONS, {"algorithm": "selfish", "params": {"randomised": "no"}}, "must be true or false"),
        (COLLISIONS, {"algorithm": "mrucb-a"}, 'made for problem A. Write problem = "full-sensing"'),
        (COLLISIONS, {"algorithm": "mctopm", "problem": "B"}, r"is for games without .collisions"),
        (COLLISIONS, {"algorithm": "mctopm", "knows": "means"}, 'write "players", "nothing" or "rank"'),
        (SMALL, {"algorithm": "mctopm"}, "is made for collision games"),
        (SMALL, {"algorithm": "mucb", "knows": "rank"}, "applies only to a game with .collisions"),
    ],
)
def test_what_lacks_sensing_or_knowledge_is_refused(game, team, reason):
    with pytest.raises(InputError, match=reason):
        play(experiment(game, team))
