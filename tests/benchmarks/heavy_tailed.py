"""Prints the tables of docs/heavy-tailed-algorithms.md: python -m tests.benchmarks.heavy_tailed [FLIGHTS_CSV]"""

import math
import sys
from pathlib import Path

import numpy as np

from tests.support import HEAVY, experiment, play

OURS = ["betting-ucb", "pooled-betting", "relay"]
PAPERS = ["mrucb-a", "mrucb-intervals", "mht-dsee"]
STUDENT = {"noise": "student", "shape": 3, "scale": 0.5}
MEANS = np.array([0.2, 0.5, 0.9, 0.1, 0.7, 0.4])


def student_game(arms=(2, 3), means=MEANS, factor=1, **changes):
    rewards = STUDENT | {"means": (np.array(means) * factor).tolist(), "scale": STUDENT["scale"] * factor}
    return {"rounds": 100_000, "arms": list(arms), "rewards": rewards, **changes}


def game_with_states(nature):
    return student_game(means=[MEANS, MEANS[::-1]], latent={"assignment": [0, 1, 0], "nature": nature})


def spike_game(probability, size, **tails):
    rewards = {"means": [0.2, 0.6, 0.9, 0.2], "noise": "spike", "probability": probability, "scale": [0, 0, size, 0]}
    return {"rounds": 100_000, "arms": [2, 2], "rewards": rewards | tails}


COMPARED = {
    "2×2, Pareto, 10^5 rounds": HEAVY,
    "3×3, Pareto, 10^6 rounds": {"rounds": 10**6, "arms": [3, 3], "rewards": HEAVY["rewards"] | {"means": "uniform"}},
    "3×3×3, Student, 10^6 rounds": {"rounds": 10**6, "arms": [3, 3, 3], "rewards": STUDENT | {"means": "uniform"}},
}
AWKWARD = {
    "the base game": student_game(),
    "means shifted by 10^6": student_game(means=MEANS + 1e6),
    "rewards × 10^3": student_game(factor=1e3),
    "rewards × 10^−3": student_game(factor=1e-3),
    "one-armed players, 1×2×1×3": student_game(arms=(1, 2, 1, 3)),
    "a single player": student_game(arms=(6,)),
    "two tied best arms, 2×2": student_game((2, 2), [0.9, 0.1, 0.1, 0.9]),
    "four tied best arms, 2×2×2": student_game((2, 2, 2), [0.1, 0.9, 0.9, 0.1, 0.9, 0.1, 0.1, 0.9]),
    **{f"3 states, `{nature}`": game_with_states(nature) for nature in ("uniform", "cyclic", "decoy", "chaser")},
    "3 states, weights 90:9:1": game_with_states({"weights": [90, 9, 1]}),
    "a rare loss on the best arm": spike_game(0.001, -50, epsilon=0.5, v=0.365),
    "a rare gain on the best arm": spike_game(0.02, 15),
}


def still_growing(series):
    """Whether each trial lost on over a tenth of the last hundredth of its rounds."""
    optimal = series.optimal[:, -1] - series.optimal[:, -2]
    return optimal < 0.9 * (series.rounds[-1] - series.rounds[-2])


def entry(series):
    regrets = series.final_regret
    mean, error = regrets.mean(), regrets.std(ddof=1) / math.sqrt(len(regrets))
    digits = max(0, 2 - math.floor(math.log10(mean)))
    return f"{mean:,.{digits}f} ± {error:,.{digits}f} ({still_growing(series).mean():.1%})"


def print_table(games, algorithms, trials):
    print(f"\n| {trials} trials |", *(f"`{algorithm}` |" for algorithm in algorithms))
    print("| --- " * (len(algorithms) + 1) + "|")
    for name, game in games.items():
        results = play(experiment(game, *algorithms, trials=trials, seed=2), jobs=1)
        print(f"| {name} |", *(f"{entry(series)} |" for series in results), flush=True)


def main(flights=None):
    compared = dict(COMPARED)
    if flights:
        columns = {"reward": "minutes_early", "players": ["origin", "carrier", "slot"]}
        compared["flights, 10^6 rounds"] = {
            "rounds": 10**6,
            "rewards": {"data": str(Path(flights).resolve()), **columns},
        }
    print_table(compared, OURS, 400)
    print_table(compared, PAPERS, 100)
    print_table(AWKWARD, OURS, 200)


if __name__ == "__main__":
    main(*sys.argv[1:2])
