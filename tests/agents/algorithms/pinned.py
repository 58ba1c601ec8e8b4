"""Seeded random games for every built-in, with every nature, estimator and option.

`python -m tests.agents.algorithms.pinned FIRST STOP` prints a line for each game, so that two installs can be compared.
"""

import hashlib
import math
import sys

import numpy as np

from tests.support import play

NOISES = [
    {"noise": "normal", "scale": 0.15},
    {"noise": "normal", "scale": 0},
    {"noise": "student", "shape": 3, "scale": 0.05},
    {"noise": "pareto", "shape": 1.8, "scale": 0.02},
    {"noise": "lognormal", "shape": 1, "scale": 0.05},
    {"noise": "spike", "probability": 0.02, "scale": -1},
    {"noise": "bernoulli"},
    {"noise": "normal", "scale": 0.5},
]
SIGNALLING = "multiple-k-intervals-b", "captain", "mrucb-intervals", "mucb-intervals", "pooled-betting"


def contrary():
    """A local class, so that it travels by value under any install."""

    class Contrary:
        def __init__(self, means, rng):
            self.means, self.rng = means, rng

        def choose(self, round, last_state, last_joint_arm):
            if last_joint_arm is None or self.rng.random() < 0.3:
                return self.rng.integers(len(self.means))
            return self.means[:, last_joint_arm].argmin()

    return Contrary


def random_experiment(seed):
    rng = np.random.default_rng(seed)

    def pick(choices):
        return choices[rng.integers(len(choices))]

    def estimator():
        gamma, truncated = (
            pick([0.1, 0.5, 2]),
            {"estimator": "truncated", "mean_bound": pick([0, 1]), "c": pick([0.3, 1])},
        )
        return {"gamma": gamma, **pick([{}, {"estimator": "median-of-means"}, truncated])}

    def schedule():
        return {"growth": pick([0, 1, 1.5, 2, 6]), "schedule": pick(["doubling", "anytime"])}

    arms = pick([[3], [2, 2], [1, 3], [3, 2], [2, 1, 2], [2, 2, 2], [1], [3, 3], [4, 1]])
    rewards = {"means": "uniform", **pick(NOISES)}
    states, clusters = pick([1, 1, 2, 3, 7]), int(rng.integers(1, 7))
    given = {"weights": (rng.random(states) ** 3 + 0.01).tolist()}, {"sequence": rng.integers(states, size=9).tolist()}
    nature = pick(["uniform", "cyclic", "decoy", "chaser", *given, contrary()])
    rounds, trials = int(pick([1, 2, 30, 400, 3000, 3000, 9000, 20_000]) * (1 + rng.random())), pick([1, 2, 4])
    if rng.random() < 0.35:  # ties, and clusters that share a best arm
        rewards["means"] = (rng.integers(0, 3, (clusters, math.prod(arms))) / 2).tolist()
    sigma = {"sigma": pick([0.05, 0.2, 1])} if rewards["noise"] != "normal" or rng.random() < 0.3 else {}
    options = {
        "multiple-k-intervals-a": sigma,
        "multiple-k-intervals-b": sigma,
        "multiple-k-mdsee": {
            "exploration": pick([1, 3, 30, "theory"]),
            "clock": pick(["global", "global", "state"]),
            "commit": pick(["arm", "cluster"]),
        },
        "multiple-k-ucb": sigma,
        "mucb": {},
        "shared-thompson": sigma,
        "captain": sigma,
        "split-commit": sigma | {"separation": pick([1, 8])},
        "mrucb-a": estimator(),
        "mrucb-intervals": estimator(),
        "mht-dsee": estimator() | schedule(),
        "mucb-intervals": sigma,
        "mdsee": schedule(),
        "betting-ucb": {"gamma": pick([0.3, 1])},
        "pooled-betting": {"gamma": pick([0.3, 1])},
        "relay": {"gamma": pick([0.3, 1.4]), "patience": pick([0.1, 4])},
        "random": {},
    }
    teams = []
    for name, params in options.items():
        teams.append(team := {"name": name, "algorithm": name, "params": params})
        if rng.random() < 0.25:
            team["problem"] = pick(["B", "full"] if name in SIGNALLING else ["A", "B", "C", "full"])
        if rng.random() < 0.2:
            team["knows"] = {"error": 0.05}
        if rng.random() < 0.08 and (others := len(arms) - 1):  # beside a player of another kind
            last = {key: value for key, value in params.items() if key == "sigma"}
            team |= {"algorithm": [name] * others + ["mdsee"], "params": [params] * others + [last], "problem": "B"}
    return {
        "rounds": min(rounds, 1500) if isinstance(nature, type) else rounds,
        "trials": trials,
        "seed": seed,
        "arms": arms,
        "rewards": rewards,
        "latent": {"states": states, "clusters": clusters, "assignment": "random", "nature": nature},
        "team": teams,
    }


def fingerprints(seed):
    """For each built-in, a short hash of its digests, disagreements and recorded values."""
    hashes = []
    for series in play(random_experiment(seed), in_process=True):
        arrays = (np.nan_to_num(values, nan=-1) for values in (series.disagreements, *series.metrics.values()))
        content = "".join(series.digests).encode() + b"".join(values.tobytes() for values in arrays)
        hashes.append(hashlib.sha256(content).hexdigest()[:6])
    return hashes


if __name__ == "__main__":
    for seed in range(*map(int, sys.argv[1:])):
        print(seed, *fingerprints(seed), flush=True)
