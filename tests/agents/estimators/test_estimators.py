import math
import tracemalloc

import numpy as np
import pytest
from scipy.optimize import brentq

from unspoken.agents.estimators import Catoni, Mean, MedianOfMeans, Truncated
from unspoken.environment.world.noise import Bernoulli, LogNormal, Normal, Pareto, Spike, Student, derive_tails

LAWS = [Normal(), Student(1.8), Student(3), Pareto(1.5), Pareto(3), LogNormal(1.5), Spike(0.02), Bernoulli()]
ROBUST = {
    "catoni": Catoni,
    "median-of-means": MedianOfMeans,
    "truncated": lambda keys, level, epsilon, v: Truncated(keys, level, epsilon, v, mean_bound=0.5),
}
ONE = np.array([0])


def samples(law, count, seed=0):
    """With mean 0.3."""
    draws = law.draw(np.random.default_rng(seed), count)
    return (draws < 0.3) * 1.0 if isinstance(law, Bernoulli) else 0.3 + draws


@pytest.mark.parametrize("law", LAWS, ids=repr)
@pytest.mark.parametrize("name", ROBUST)
def test_intervals_cover_the_mean_at_their_level(name, law):
    runs, count, level = 1000, 200, 2.0
    estimator, keys = ROBUST[name](runs, level, *derive_tails(law, 1)[1:]), np.arange(runs)
    estimator.add(np.tile(keys, count), samples(law, runs * count))
    for lower, upper in (estimator.standing(keys), estimator.interval(keys, level)):
        assert np.isfinite(upper - lower).all()
        assert max((lower > 0.3).mean(), (upper < 0.3).mean()) <= math.exp(-level)


@pytest.mark.parametrize("law", [Normal(), Bernoulli()], ids=repr)
def test_the_plain_mean_covers_sub_gaussian_laws(law):
    estimator, keys = Mean(2000, 1.0, derive_tails(law, 1).sigma), np.arange(2000)
    estimator.add(np.tile(keys, 50), samples(law, 100_000))
    lower, upper = estimator.standing(keys)
    assert 0 < max((lower > 0.3).mean(), (upper < 0.3).mean()) <= math.exp(-1)


@pytest.mark.parametrize(
    ("estimator", "radius"),
    [
        (Mean(1, 8, 0.5), 0.1),  # 0.5·√(16/400)
        (Catoni(1, 8, 1, 4), 0.408248),  # ρ = 0.2, and 2ρ/√(1 − ρ²)
        (Catoni(1, 8, 0.5, 8), 1.683253),  # ρ = (√3/2)·0.04^(1/3), and 4ρ/(1 − ρ)
        (MedianOfMeans(1, 3, 1, 4), 1),  # 25 buckets of 16, and 2·√(4/16)
        (MedianOfMeans(1, 3, 0.5, 8), 6.349604),  # 4·(8/4)^(2/3)
        (Truncated(1, 4, 1, 4, mean_bound=1), 1.2),  # 3·√(16·4/400)
    ],
)
def test_radii(estimator, radius):
    assert estimator.radius(np.array([400]), estimator.level)[0] == pytest.approx(radius, rel=1e-5)


@pytest.mark.parametrize("outliers", [0, 150])
@pytest.mark.parametrize("epsilon", [0.3, 1])
def test_catonis_interval_brackets_the_exact_root_closely(epsilon, outliers):
    rewards = samples(Pareto(2), 400)
    rewards[:outliers] += 1e5  # far beyond v, where Newton's method fails
    estimator, power = Catoni(1, 3, epsilon, 2.0), 1 + epsilon
    estimator.absorb(np.zeros(400, int), rewards[::-1])
    constant = (epsilon / power) ** (power / 2) * ((1 - epsilon) / epsilon) ** ((1 - epsilon) / 2)
    rho, radius = (
        power * constant ** (1 / power) * (3 / epsilon / 400) ** (epsilon / power),
        estimator.radius(np.array([400]), 3)[0],
    )
    rate = (3 / (400 * epsilon * constant)) ** (1 / power) * rho / radius

    def total(m):
        y = rate * (rewards - m)
        return (np.sign(y) * np.log(1 + abs(y) + constant * abs(y) ** power)).sum()

    root, (lower, upper) = brentq(total, -1e6, 1e6), estimator.interval(ONE, 3)
    assert lower[0] <= root - radius
    assert root + radius <= upper[0]
    assert upper[0] - lower[0] < 2 * radius + 0.03 * (1 + abs(root))


@pytest.mark.parametrize("name", ROBUST)
def test_batches_and_neighbours_change_no_bit(name):
    keys, rewards = np.random.default_rng(1).integers(3, size=1500), samples(Student(2.5), 1500)
    together, alone = ROBUST[name](3, 2.0, 0.7, 3), ROBUST[name](1, 2.0, 0.7, 3)
    together.add(keys, rewards)
    for reward in rewards[keys == 1]:
        alone.add(ONE, np.array([reward]))
    assert np.array_equal(together.standing(ONE + 1), alone.standing(ONE))


def test_intervals_stand_between_checkpoints():
    estimator, changes = Catoni(1, 1.0, 1, 1), []
    for count, reward in enumerate(samples(Normal(), 30), 1):
        before = estimator.standing(ONE).upper[0]
        estimator.add(ONE, np.array([reward]))
        changes += [count] * int(estimator.standing(ONE).upper[0] != before)
    assert changes == [3, 4, 5, 7, 9, 12, 15, 19, 24, 30]


def test_truncation_goes_by_the_samples_own_number():
    estimator = Truncated(1, 1.0, 1, 1, mean_bound=0)  # the thresholds are √s
    estimator.add(np.zeros(4, int), np.array([1.5, 1.5, 1.5, -2.5]))
    assert estimator.total.tolist() == [1.5]


@pytest.mark.parametrize("name", ROBUST)
def test_memory_does_not_grow_with_samples(name):
    estimator, rewards, keys = ROBUST[name](1, 2.0, 0.5, 3), samples(Pareto(2), 20_000), np.zeros(20_000, int)
    estimator.add(keys, rewards)
    tracemalloc.start()
    for _ in range(30):
        estimator.add(keys, rewards)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 100_000
