"""Collision games through every command and interface."""

import math

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

from tests.launch.remote.room import Table, succeed
from tests.support import COLLISIONS, digests, experiment, play, unspoken, write
from unspoken.agents import Agent, Script, collides, pull
from unspoken.launch import InputError, TeamError, load, resume, run, verify
from unspoken.launch.pettingzoo import BanditEnv
from unspoken.protocol.problems import COLLISION_PROBLEMS

# Arm 0 never pays, and arms 1 and 2 always do.
SURE = COLLISIONS | {
    "arms": [3, 3],
    "rewards": {"means": [0, 1, 1], "noise": "bernoulli"},
    "collisions": {"shuffle": False},
}


class Ranked(Agent):
    """Players meet on arms 0 and 1, and then part."""

    groupable, round = True, 0

    def act(self, state):
        return self.round if self.round < 2 else 1 + self.briefing.rank

    def observe(self, observation):
        self.round += 1
        for name in ("reward", "collided", "draw"):
            self.record(name, -1 if getattr(observation, name) is None else getattr(observation, name))


@pytest.mark.parametrize(
    ("problem", "collided", "draws"),
    [
        ("full-sensing", [1, 1, 0], [0, 1, 1]),
        ("collision-sensing", [1, 1, 0], [-1] * 3),
        ("statistic-sensing", [-1, 1, 0], [0, 1, 1]),
        ("no-sensing", [-1] * 3, [-1] * 3),
    ],
)
def test_what_each_kind_of_sensing_shows(problem, collided, draws):
    settings = experiment(SURE, {"algorithm": Ranked, "problem": problem, "knows": "rank"}, rounds=3, trials=1)
    (series,) = play(settings, in_process=True)
    shown = {name: values[1, 0].tolist() for name, values in series.metrics.items()}
    assert shown == {"reward": [0, 0, 1], "collided": collided, "draw": draws}
    assert (series.regret.tolist(), series.collisions.tolist(), series.optimal.tolist()) == (
        [[2, 4, 4]],
        [[2, 4, 4]],
        [[0, 0, 1]],
    )

    env = BanditEnv(settings, problem)
    env.reset()
    steps = [env.step({"player_0": one, "player_1": other})[0]["player_1"] for one, other in ((0, 0), (1, 1), (1, 2))]
    assert [[step.get(name, -1) for step in steps] for name in ("collided", "draw")] == [collided, draws]
    assert env.regret == 4


@pytest.mark.parametrize("lockstep", [False, True])
def test_what_a_script_is_shown(lockstep):
    class Mine(Script):
        def play(self, state):
            seen = yield pull([0, 1, 1 + self.briefing.rank], 2)
            assert (seen.rewards.tolist(), seen.draws.tolist()) == ([[0, 0, 1]] * 2, [[0, 1, 1]] * 2)
            assert (seen.collided.tolist(), seen.played) == ([[True, True, False]] * 2, None)
            seen = yield pull([1 + self.briefing.rank, 2], repeats=[4, 1], quiet=True, until=collides)
            assert (seen.visits, seen.collision.draw) == (5, 1)
            self.record("done", 1)
            return 0

    settings = experiment(SURE, {"algorithm": Mine, "knows": "rank"}, rounds=20)
    assert play(settings, in_process=True, lockstep=lockstep)["Mine"].metrics["done"][..., -1].all()


def test_an_event_that_cannot_be_sensed_is_named():
    class Mine(Script):
        def play(self, state):
            yield pull(0, until=collides)

    with pytest.raises(TeamError, match="`collides` cannot be seen in problem no-sensing"):
        play(experiment(SURE, {"algorithm": Mine, "problem": "no-sensing"}), in_process=True)


def test_regret_is_against_the_best_assignment_and_arms_are_shuffled():
    class Sits(Script):
        def play(self, state):
            return self.briefing.rank

    game, team = (
        SURE | {"rewards": {"means": [[0.9, 0.8, 0], [0.7, 0.1, 0.2]], "scale": 0.1}},
        {"algorithm": Sits, "knows": "rank"},
    )
    (series,) = play(experiment(game, team, rounds=10), in_process=True)
    assert (series.final_regret, series.player_rewards[0]) == (pytest.approx([5] * 3), pytest.approx([9, 1]))
    (series,) = play(experiment(game, team, rounds=10, trials=60, collisions={}), in_process=True)
    assert set(series.final_regret.round(6)) == {0, 4, 5, 8, 14}


@pytest.mark.parametrize(("players", "factor"), [(3, 11.16), (6, 8.14), (9, 0)])
def test_the_floor_of_the_standard_game(players, factor, here):
    (series,) = run(experiment(COLLISIONS, "random", arms=[9] * players, rounds=1), report=False, in_process=True)
    assert series.floor == pytest.approx([factor] * 3, abs=0.005)


def test_a_run_is_reported_verified_traced_and_extended(here):
    teams = "mctopm", "sic-mmab", "dpe1", "beacon"
    settings = experiment(
        COLLISIONS, *teams, arms=[3, 3], rewards={"means": [0.2, 0.5, 0.8], "noise": "bernoulli"}, rounds=600
    )
    run(settings | {"trials": 2}, "out", report=False)
    results = resume("out", trials=3)
    assert digests(results) == digests(play(settings, in_process=True))
    assert verify(results)
    page = (here / "out" / "report.html").read_text()
    assert all(title in page for title in ("<h2>Collisions", "share of the reward", "asymptotic floor"))
    assert f">{0.3 / (0.2 * math.log(0.4) + 0.8 * math.log(1.6)) * math.log(600):.3g}<" in page
    assert results.frame("players")["reward"].sum() == pytest.approx(12 * 1.3 * 600 - results.frame()["regret"].sum())
    assert results.frame("collisions")["collisions"].max() == max(series.collisions.max() for series in results)

    whole, own = (
        unspoken("trace", "out", "--team", "sic-mmab", "--rounds", "0:100", *more, cwd=here).stdout
        for more in ((), ("--player", 1))
    )
    assert whole.count("0,1 collide") == own.count("yes") > 0
    assert "draw" not in own
    (here / "out" / "players.csv").write_text("")
    assert "players.csv" in str(verify("out", {"mctopm": "unspoken.agents.algorithms.collisions.selfish:Selfish"}))


def test_a_served_game_equals_a_local_one(here):
    settings = experiment(SURE, "mctopm", "musical-chairs", rounds=100)
    with Table(here) as room:
        processes = room.serve(settings), room.play(0), room.play(1)
        succeed(*processes)
    assert digests(load("out")) == digests(play(settings, in_process=True))
    assert " collisions" in processes[0].output()
    assert "collided no" in processes[1].output()


def test_thirty_players_on_a_hundred_arms():
    game = COLLISIONS | {"arms": [100] * 30, "rewards": {"means": "uniform", "noise": "bernoulli"}}
    (series,) = play(experiment(game, "random", rounds=1500, trials=1), in_process=True)
    assert series.collisions[0, -1] / 45_000 == pytest.approx(1 - 0.99**29, abs=0.01)
    assert series.player_rewards.shape == (1, 30)


@pytest.mark.parametrize("problem", COLLISION_PROBLEMS)
def test_pettingzoos_own_test(problem):
    parallel_api_test(BanditEnv(COLLISIONS | {"rounds": 30}, problem), num_cycles=40)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"arms": [9, 8]}, "share their arms"),
        ({"arms": [9] * 10}, "need at least one each"),
        ({"arms": [2000] * 2}, "the limit is 100 players on 1,000 arms"),
        ({"arms": [4] * 2}, r"one list of 4 means; found the shape \[9\]"),
        ({"rewards": {"means": [[0.5] * 9] * 2, "scale": 1}}, "3 lists, one for each player"),
        ({"rewards": {"means": [-1] * 9, "scale": 1}}, "must not be negative"),
        ({"latent": {"states": 2, "clusters": 2}}, "cannot be combined"),
        ({"collisions": {"shufle": False}}, "Did you mean `shuffle`"),
        ({"collisions": {"shuffle": "no"}}, "must be true or false"),
        ({"collisions": True}, r"a \[collisions\] table"),
    ],
)
def test_bad_games_are_named(changes, complaint):
    with pytest.raises(InputError, match=complaint):
        play(experiment(COLLISIONS, "selfish", **changes))


def test_an_empty_table_in_a_file_makes_the_game_and_is_saved(here):
    write(here / "game.toml", experiment(COLLISIONS, "musical-chairs", rounds=300))
    first = run("game.toml", "first", report=False, in_process=True)
    assert np.array_equal(
        play("first/experiment.toml", in_process=True).series[0].collisions, first.series[0].collisions
    )
