"""Noise laws, natures and the drawing of means."""

import math

import numpy as np
import pytest
from scipy import stats

from tests.environment.games import column, drive, make_game
from unspoken.environment.match import Match
from unspoken.environment.world.means import BestAndGap
from unspoken.environment.world.nature import Chaser, Cyclic, Decoy, Given, Uniform, Weighted
from unspoken.environment.world.noise import Bernoulli, LogNormal, Normal, Pareto, Spike, Student, derive_tails
from unspoken.environment.world.table_game import TableGame
from unspoken.protocol.orders import Orders

LAWS = [
    (Normal(), stats.norm()),
    (Student(3), stats.t(3)),
    (Student(1.7), stats.t(1.7)),
    (Pareto(2), stats.pareto(2, loc=-2)),
    (Pareto(4), stats.pareto(4, loc=-4 / 3)),
    (LogNormal(1), stats.lognorm(1, loc=-math.exp(0.5))),
]


@pytest.mark.parametrize(("law", "reference"), LAWS)
def test_laws_agree_with_scipy(law, reference):
    draws = law.draw(np.random.default_rng(0), 50_000)
    assert stats.kstest(draws, reference.cdf).pvalue > 0.001
    assert np.array_equal(law.draw(np.random.default_rng(0), 77), draws[:77])
    assert law.moment(1.3) == pytest.approx(reference.expect(lambda z: abs(z) ** 1.3), rel=1e-3)


@pytest.mark.parametrize(
    ("law", "scale", "stated", "expected"),
    [
        (Normal(), 0.2, {}, (0.2, 1, 0.04)),
        (Normal(), 0, {"floor": 1e-6}, (1e-6, 1, 1e-12)),
        (Student(3), 0.5, {}, (0.866, 1, 0.75)),
        (Pareto(2), 0.25, {}, (0.41, 0.5, 0.263)),
        (Spike(0.001), 50, {"epsilon": 0.5}, (0.51, 0.5, 0.364)),
        (Bernoulli(), 1, {}, (0.5, 1, 0.25)),
    ],
)
def test_what_players_are_told_follows_from_the_law(law, scale, stated, expected):
    assert derive_tails(law, scale, **stated) == pytest.approx(expected, rel=0.005)


def seen(game, joint_arms=(0,)):
    """The states and rewards of a single player that cycles through some arms in every state."""

    def answer(wake):
        cells = np.frombuffer(wake.cells, "<i8")
        return Orders(cells, np.tile(joint_arms, (len(cells), 1)))

    (wakes,) = drive(Match(game, "A", "seed", [0]), [answer])
    return column(wakes, "keys", "<i4") // game.joint_arms, column(wakes, "rewards", "<f8")


def states_of(nature, rounds=TableGame.block + 2000, **keywords):
    return seen(make_game(rounds, (2,), np.array([[1.0, 0.0]]), latent=True, states=3, nature=nature), **keywords)[0]


def test_oblivious_natures():
    assert np.bincount(states_of(Uniform())) / (TableGame.block + 2000) == pytest.approx([1 / 3] * 3, abs=0.02)
    assert np.bincount(states_of(Weighted((3, 0, 1)))) / (TableGame.block + 2000) == pytest.approx(
        [0.75, 0, 0.25], abs=0.02
    )
    assert np.array_equal(states_of(Cyclic()), np.arange(TableGame.block + 2000) % 3)
    assert np.array_equal(
        states_of(Given(np.array([2, 2, 0, 1, 0, 0, 1]))), np.resize([2, 2, 0, 1, 0, 0, 1], TableGame.block + 2000)
    )
    assert (np.flatnonzero(states_of(Decoy()) == 2) + 2).tolist() == [2**power for power in range(1, 15)]


def test_the_chaser_stays_after_each_mistake():
    expected = np.arange(TableGame.block + 2000) // 7 % 3
    assert np.array_equal(states_of(Chaser(), joint_arms=(1,) * 6 + (0,)), expected)


def test_bernoulli_and_spike_rewards():
    rewards = seen(make_game(20_000, (2,), np.array([[0.3, 0.5]]), law=Bernoulli()))[1]
    assert (set(rewards), rewards.mean()) == ({0, 1}, pytest.approx(0.3, abs=0.015))
    rewards = seen(make_game(20_000, (2,), np.array([[0.0, 0.0]]), -10, law=Spike(0.1)))[1]
    assert (set(rewards), rewards.mean()) == ({1, -9}, pytest.approx(0, abs=0.1))


def test_blocks_have_the_papers_sizes_in_a_secret_order():
    game = make_game(latent=True, states=50, clusters=4)
    first, second = game.draw_assignment("seed", 0), game.draw_assignment("seed", 1)
    assert np.bincount(first).tolist() == [12, 12, 12, 14]
    assert (first != second).any()


def test_the_best_arm_moves_between_trials():
    tables = [make_game(means=BestAndGap(0.75, 0.25)).draw_means("seed", trial)[0] for trial in range(40)]
    assert all(sorted(table) == [0.5] * 5 + [0.75] for table in tables)
    assert {table.argmax() for table in tables} == set(range(6))
