"""The standard collision game beside published figures. Usage: python -m tests.benchmarks.collisions [ALGORITHM ...]"""

import sys

from tests.benchmarks.timing import row, table
from tests.support import COLLISIONS, experiment, play
from unspoken.launch.reporting.statistics import standard_error

# By players: the mean regret, its standard deviation, and the trials. docs/collisions.md has the sources.
PUBLISHED = {
    "selfish": {3: (243, 31, 1000), 6: (743, 113, 1000), 9: (3005, 492, 1000)},
    "rho-rand": {3: (394, 96, 1000), 6: (2385, 412, 1000), 9: (7057, 1053, 1000)},
    "mctopm": {3: (231, 46, 60), 6: (338, 54, 60), 9: (42, 10, 1000)},
    "musical-chairs": {3: (1376, 727, 1000), 6: (3100, 1802, 1000)},
    "sic-mmab": {3: (4784, 503, 15), 6: (6927, 1278, 15)},
    "dpe1": {3: (430, 131, 30), 6: (646, 241, 30)},
}
PER_PLAYER = COLLISIONS | {
    "arms": [5] * 5,
    "rewards": {
        "noise": "bernoulli",
        "means": [
            [0.5, 0.49, 0.39, 0.29, 0.5],
            [0.5, 0.49, 0.39, 0.29, 0.19],
            [0.29, 0.19, 0.5, 0.499, 0.39],
            [0.29, 0.49, 0.5, 0.5, 0.39],
            [0.49, 0.49, 0.49, 0.49, 0.5],
        ],
    },
}


def regret_text(game, algorithm, **changes):
    (series,) = play(experiment(game, algorithm, seed="held out", **changes))
    return f"{series.final_regret.mean():,.0f} ± {standard_error(series.final_regret):.2g}"


if __name__ == "__main__":
    table("Mean regret at 1,000 trials", "algorithm", "players", "ours", "theirs")
    for name in sys.argv[1:] or [*PUBLISHED, "beacon"]:
        if name == "beacon":
            row(name, 5, regret_text(PER_PLAYER, name, trials=20, rounds=10**6), "")
        for players in (3, 6, 9)[: {"beacon": 0, "dpe1": 2}.get(name, 3)]:
            ours = regret_text(
                COLLISIONS, name, trials=100 if name == "dpe1" and players > 3 else 1000, arms=[9] * players
            )
            row(name, players, ours, PUBLISHED[name].get(players, [""])[0])
