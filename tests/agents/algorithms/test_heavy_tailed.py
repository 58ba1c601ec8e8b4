"""`betting-ucb`, `pooled-betting` and `relay`, and the betting bound beneath them."""

import numpy as np
import pytest
from scipy.optimize import brentq

from tests.agents.random_games import assert_lockstep_agrees, random_game
from tests.benchmarks.heavy_tailed import AWKWARD, MEANS, OURS, still_growing, student_game
from tests.support import HEAVY, digests, experiment, play
from unspoken.agents.estimators.betting import BettingBounds
from unspoken.agents.estimators.influence import catoni_constant
from unspoken.agents.runtime.adapters import order_table
from unspoken.launch import InputError, run, verify

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def bounds_of(samples, level, epsilon, v):
    """The bound of each row of samples."""
    keys, count = np.arange(len(samples)), samples.shape[1]
    bounds = BettingBounds(len(keys), epsilon, v)
    bounds.add(keys.repeat(count), samples.ravel())
    return bounds.upper(keys, np.full(len(keys), count), np.full(len(keys), float(level)))


def exact_bound(samples, level, epsilon, v):
    power, constant, count = 1 + epsilon, catoni_constant(epsilon), len(samples)
    rate = 2 * (level / (count * epsilon * constant * v)) ** (1 / power)

    def excess(mean):
        y = np.maximum(rate * (mean - samples), -((power * constant) ** (-1 / epsilon)))
        return np.log(1 + y + constant * abs(y) ** power).sum() - level - count * np.log1p(constant * v * rate**power)

    return brentq(excess, samples.min(), samples.max() + 1e6)


@pytest.mark.parametrize("epsilon", [0.05, 0.5, 1])
@pytest.mark.parametrize("count", [2, 30, 2000])
def test_the_bound_solves_its_equation_whatever_is_solved_with_it(epsilon, count):
    samples = 5 + np.random.default_rng(count).standard_t(2.5, (12, count))
    samples[0, -1], samples[1, -1] = 1e9, -1e9
    bounds = bounds_of(samples, 4, epsilon, 5)
    exact = np.array([exact_bound(row, 4, epsilon, 5) for row in samples])
    assert np.allclose(bounds - 5, exact - 5, rtol=0.02, atol=0.002)
    assert bounds.tolist() == [bounds_of(row[None], 4, epsilon, 5)[0] for row in samples]


def test_the_bound_fails_no_more_often_than_its_level_allows():
    # The mean of 0 rests on a gain that most rows never see.
    samples = 10.0 * (np.random.default_rng(0).random((3000, 100)) < 0.01) - 0.1
    assert (bounds_of(samples, 1, 1, 0.99) < 0).mean() <= np.exp(-1)
    assert (bounds_of(samples, 1, 1, 0.01) < 0).mean() > 0.3  # so an honest v is what kept it valid


# Each threshold is today's mean and three of its standard errors.
@pytest.mark.parametrize(("algorithm", "most"), [("betting-ucb", 17), ("pooled-betting", 36.4), ("relay", 58)])
def test_regret_is_no_worse_than_today(algorithm, most):
    (series,) = play(experiment(HEAVY, algorithm, trials=100), in_process=True)
    assert series.final_regret.mean() <= most
    assert not still_growing(series).any()


@pytest.mark.parametrize("seed", range(8))
def test_orders_play_as_lockstep_does_on_random_games(seed):
    hasty = {"name": "hasty", "algorithm": "relay", "params": {"patience": 0.3, "gamma": 0.2}}
    assert_lockstep_agrees(experiment(random_game(seed, latent=seed < 4), *OURS, hasty, trials=2))


def test_a_message_longer_than_an_order_is_sent_in_parts(monkeypatch):
    settings = experiment(student_game(rounds=2000), "pooled-betting")
    whole = digests(play(settings, in_process=True))
    monkeypatch.setattr(order_table, "max_steps", lambda cells: 5)
    assert digests(play(settings, in_process=True)) == whole


def test_separate_processes_play_alike_and_pass_verification(tmp_path):
    settings = experiment(AWKWARD["3 states, `chaser`"], *OURS, rounds=5000)
    results = run(settings, tmp_path, report=False, jobs=1)
    assert digests(results) == digests(play(settings, in_process=True, group_size=2))
    assert verify(results, jobs=1)


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_games_are_learnt(name):
    for series in play(experiment(AWKWARD[name], *OURS, trials=2, rounds=50_000), in_process=True):
        assert not still_growing(series).any(), series.team


def test_units_do_not_matter_and_an_offset_costs_only_a_message():
    plain, scaled, shifted = (
        play(experiment(student_game(rounds=20_000, **changes), *OURS, trials=10), in_process=True)
        for changes in ({}, {"factor": 1024}, {"means": MEANS + 1e6})
    )
    assert digests(plain) == digests(scaled)
    for team in ("betting-ucb", "relay"):
        assert plain[team].digests == shifted[team].digests
    assert shifted["pooled-betting"].final_regret.mean() < plain["pooled-betting"].final_regret.mean() + 60


def test_pooling_signals_only_where_there_is_something_to_pool():
    common = {"name": "common", "algorithm": "pooled-betting", "problem": "full"}
    teams = "betting-ucb", "pooled-betting", common
    two = play(experiment(student_game(rounds=3000), *teams), in_process=True)
    one = play(experiment(student_game((1, 6), rounds=3000), *teams), in_process=True)
    assert two["pooled-betting"].disagreements[:, -1].all()
    for series in (two["betting-ucb"], two["common"], *one):
        assert not series.disagreements.any()


def test_relay_finds_a_narrow_lead_in_loud_noise():
    # The lead is a fifteenth of the noise, and each rival needs other arms from every player.
    means = np.zeros(27)
    means[[13, 0, 26]] = 1, 0.93, 0.93
    game = {"rounds": 10**6, "arms": [3, 3, 3], "rewards": {"means": means.tolist(), "scale": 1}}
    (series,) = play(experiment(game, "relay", trials=10), in_process=True)
    assert not still_growing(series).any()


@pytest.mark.parametrize("arms", [[1], [3], [1, 1], [2, 3]])
@pytest.mark.parametrize("rounds", [1, 2, 3000])
def test_short_and_noiseless_games_are_played(arms, rounds):
    game = {"rounds": rounds, "arms": arms, "rewards": {"means": "uniform", "scale": 0}}
    for series in play(experiment(game, *OURS), in_process=True):
        assert series.rounds[-1] == rounds
        assert (series.final_regret <= min(rounds, 300) * (np.prod(arms) > 1)).all()
        assert rounds < 3000 or not still_growing(series).any()


@pytest.mark.parametrize(
    ("team", "reason"),
    [
        ({"algorithm": "pooled-betting", "problem": "C"}, "needs to see the joint action"),
        ({"algorithm": "betting-ucb", "params": {"gamma": 0}}, "`gamma` must be a number"),
        ({"algorithm": "relay", "params": {"patience": "long"}}, "`patience` must be a number"),
    ],
)
def test_what_cannot_be_played_is_refused(team, reason):
    with pytest.raises(InputError, match=reason):
        play(experiment(HEAVY, team), in_process=True)
