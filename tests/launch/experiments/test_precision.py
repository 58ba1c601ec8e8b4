"""Play does not depend on the unit or the origin of rewards, nor jump with their tails."""

import numpy as np
import pytest

from tests.agents.random_games import assert_lockstep_agrees
from tests.support import LATENT, digests, experiment, play
from unspoken.environment.match import Match
from unspoken.launch import InputError
from unspoken.launch.experiments.study import read_study

MEANS = np.array(LATENT["rewards"]["means"])


def game(unit=1.0, offset=0.0, scale=0.2, rounds=3000):
    return LATENT | {"rounds": rounds, "rewards": {"means": MEANS * unit + offset, "scale": scale * unit}}


@pytest.mark.parametrize("scale", [0.2, 0])
def test_play_does_not_depend_on_the_unit(scale):
    teams = "mucb", "mrucb-a", "betting-ucb", "multiple-k-intervals-b", "captain"
    usual, small, large = (
        digests(play(experiment(game(unit, scale=scale), *teams), in_process=True)) for unit in (1, 2.0**-30, 2.0**30)
    )
    assert usual == small == large


def test_data_in_small_units_keeps_its_own_variance(here):
    (here / "data.csv").write_text("arm,reward\na,1e-9\na,3e-9\nb,5e-9\n")
    settings = experiment({"rounds": 10, "rewards": {"data": "data.csv", "reward": "reward", "players": "arm"}}, "mucb")
    assert read_study(settings).points[0].game.tails.sigma == pytest.approx(1e-9, abs=1e-20)


@pytest.mark.parametrize("algorithm", ["multiple-k-ucb", "mucb"])
def test_an_offset_changes_no_regret_and_few_orders_or_is_refused(algorithm, monkeypatch):
    replies, accept = [], Match.accept
    monkeypatch.setattr(Match, "accept", lambda *arguments: replies.append(accept(*arguments)))
    plain, shifted = (
        play(experiment(game(offset=offset, rounds=200_000), algorithm, trials=1), in_process=True).series[0]
        for offset in (0, 1e10)
    )
    assert shifted.final_regret == pytest.approx(plain.final_regret, rel=0.05)
    assert len(replies) < 4000
    with pytest.raises(InputError, match=r"double precision cannot hold .* Subtract a common offset"):
        play(experiment(game(offset=1e12 - 1, rounds=200_000), algorithm))


@pytest.mark.parametrize("scale", [1e12, 1e6])
def test_orders_agree_with_lockstep_when_rewards_dwarf_sigma(scale):
    rewards = {"means": [[0.2, 0.5, 0.9, 0.1], [0.1, 0.9, 0.5, 0.2]], "scale": scale, "noise": "pareto", "shape": 1.01}
    names = "captain", "shared-thompson", "split-commit", "multiple-k-ucb", "mucb", "mucb-intervals"
    teams = [{"algorithm": name, "params": {"sigma": 1}} for name in names]
    settings = {"rounds": 300, "arms": [2, 2], "rewards": rewards, "latent": {"states": 2, "clusters": 2}}
    assert_lockstep_agrees(experiment(settings, *teams, seed=3, trials=2))


def test_a_lighter_tail_never_raises_regret_by_default(here):
    rewards = {"means": {"best": 0.9, "gap": 0.3}, "scale": 0.5, "noise": "pareto", "shape": 2}
    sweep = {"rewards.shape": [2, 2.05, 2.3, 2.6, 3]}
    results = play(
        experiment({"rounds": 2e4, "arms": [2, 2], "rewards": rewards}, "mrucb-a", trials=20, sweep=sweep),
        in_process=True,
    )
    assert [point["teams"][0]["epsilon"] for point in results.manifest["points"]] == pytest.approx(
        [0.5, 0.525, 0.65, 0.8, 1]
    )
    assert [series.final_regret.mean() for series in results] == pytest.approx([609, 542, 356, 254, 113], abs=1)
