"""Seeded random games, small enough to play in lockstep, and the check against it."""

import math

import numpy as np

from tests.support import digests, play

NOISES = [
    {"noise": "normal", "scale": 0.15},
    {"noise": "normal", "scale": 0},
    {"noise": "student", "shape": 2.5, "scale": 0.05},
    {"noise": "pareto", "shape": 1.8, "scale": 0.02},
    {"noise": "lognormal", "shape": 1, "scale": 0.05},
    {"noise": "spike", "probability": 0.02, "scale": -1},
    {"noise": "bernoulli"},
]
NATURES = ["uniform", "cyclic", "decoy", "chaser"]


def random_game(seed, latent):
    rng = np.random.default_rng(seed)
    arms = [[3], [2, 2], [1, 3], [3, 2], [2, 1, 2]][seed % 5]
    rewards = {"means": "uniform", **NOISES[seed % len(NOISES)]}
    game = {"rounds": int(rng.integers(500, 900)), "seed": seed, "arms": arms, "rewards": rewards}
    clusters = int(rng.integers(2, 6))
    if latent:
        states = int(rng.integers(1, 5))
        game["latent"] = {"states": states, "clusters": clusters, "assignment": "random", "nature": NATURES[seed % 4]}
    if seed % 3 == 0:  # ties, and clusters that share a best arm
        means = rng.integers(0, 3, (clusters, math.prod(arms))) / 2
        rewards["means"] = (means if latent else means[0]).tolist()
    return game


def assert_lockstep_agrees(settings, group_size=1):
    ordered = play(settings, in_process=True, group_size=group_size)
    stepped = play(settings, in_process=True, lockstep=True)
    assert digests(ordered) == digests(stepped)
    for one, other in zip(ordered, stepped, strict=True):
        assert np.array_equal(one.regret, other.regret)
        assert np.array_equal(one.disagreements, other.disagreements, equal_nan=True)
        assert all(np.array_equal(values, other.metrics[name], equal_nan=True) for name, values in one.metrics.items())
