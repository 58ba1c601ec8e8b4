"""`estimator` as a user's own class, and as "kl"."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import rel_entr

from tests.agents.random_games import assert_lockstep_agrees
from tests.support import SMALL, digests, experiment, play, unspoken, write
from unspoken.agents.estimators import KL
from unspoken.launch import InputError, TeamError, resume, run, verify

MEDIAN = """
    import math
    import numpy as np

    class Median:
        def __init__(self, briefing):
            self.sigma, self.samples = math.sqrt(briefing.v), []

        def add(self, rewards):
            self.samples += rewards.tolist()

        def interval(self, level):
            buckets = math.ceil(8 * level) | 1
            if len(self.samples) < buckets:
                return -math.inf, math.inf
            median = np.median([np.mean(self.samples[bucket::buckets]) for bucket in range(buckets)])
            radius = self.sigma * math.sqrt(4 / (len(self.samples) // buckets))
            return median - radius, median + radius
"""
ALGORITHMS = "mrucb-a", "mrucb-intervals", "mht-dsee"
COINS = SMALL | {"rounds": 2000, "rewards": {"means": "uniform", "noise": "bernoulli"}}


def teams(estimator, algorithms=ALGORITHMS):
    return [{"algorithm": name, "params": {"estimator": estimator, "gamma": 0.1}} for name in algorithms]


def test_it_plays_as_the_same_built_in_estimator_does(here):
    write(here / "mine.py", MEDIAN)
    own, built_in = (
        digests(play(experiment(SMALL, *teams(estimator), rounds=12_000), in_process=True))
        for estimator in ("mine.py:Median", "median-of-means")
    )
    assert own == built_in


def test_it_travels_with_the_run_and_can_be_swept(here):
    path = write(here / "code" / "mine.py", MEDIAN)
    sweep = {"team.mrucb-a.params.estimator": ["catoni", "code/mine.py:Median"]}
    run(experiment(SMALL, *teams("catoni", ["mrucb-a"]), sweep=sweep, arms=[3], trials=2), "out", report=False)
    path.write_text(path.read_text() + "# edited")
    with pytest.raises(InputError, match=r"mine\.py changed since"):
        resume("out", trials=3)
    path.unlink()
    assert resume("out", trials=3, report=False).status == "complete"
    assert "the seed can be guessed" in str(verification := verify("out"))
    assert verification


def test_a_class_from_a_script_serves_a_copied_algorithm(here):
    class Widest:
        def __init__(self, briefing):
            pass

        def add(self, rewards):
            pass

        def interval(self, level):
            return 0, np.inf

    unspoken("init", "--from", "mrucb-a", cwd=here)
    game = SMALL | {"arms": [2], "rewards": {"means": [0, 1], "scale": 0.1}}
    results = run(experiment(game, *teams(Widest, ["agent.py:MRUCBA"])), report=False)
    assert results.series[0].final_regret.tolist() == [300] * 3
    assert verify(results)


@pytest.mark.parametrize(
    ("old", "new", "error", "complaint"),
    [
        ("def interval", "def bounds", InputError, "its estimator lacks `interval`"),
        ("class Median", "class Medium", InputError, "params.estimator: mine.py defines no `Median`"),
        ("return -math.inf, math.inf", "return 3", TeamError, r"Median.interval must return \(lower, upper\)"),
    ],
)
def test_a_faulty_one_is_named(old, new, error, complaint, here):
    write(here / "mine.py", MEDIAN.replace(old, new))
    with pytest.raises(error, match=complaint):
        play(experiment(SMALL, *teams("mine.py:Median", ["mrucb-a"])), in_process=True)


@pytest.mark.parametrize("ones", [0, 7, 40])
def test_the_kl_interval_solves_its_equation(ones):
    estimator, mean = KL(1, 3.0), ones / 40
    estimator.absorb(np.zeros(40, int), (np.arange(40) < ones) * 1.0)

    def excess(q):
        return 40 * (rel_entr(mean, q) + rel_entr(1 - mean, 1 - q)) - 3

    expected = [mean if mean == round(end) else brentq(excess, mean, end) for end in (1e-12, 1 - 1e-12)]
    assert np.ravel(estimator.interval(np.array([0]), 3.0)) == pytest.approx(expected, abs=1e-6)


def test_kl_agrees_with_lockstep_and_needs_rewards_from_0_to_1():
    assert_lockstep_agrees(experiment(COINS, *teams("kl"), rounds=600, trials=2))
    with pytest.raises(TeamError, match=r'"kl" needs rewards in \[0, 1\], and it got'):
        play(experiment(SMALL | {"rewards": {"means": "uniform", "scale": 1}}, *teams("kl")), in_process=True)
