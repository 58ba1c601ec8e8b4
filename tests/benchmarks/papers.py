"""The papers' experiments over 100 trials, beside reference figures. Usage: python -m tests.benchmarks.papers OUT

Each experiment gets a folder under OUT, and one that is already there is resumed. `mucb` takes most of the time.
"""

import math
import sys
import tomllib
from pathlib import Path

from unspoken.launch import resume, run
from unspoken.launch.experiments.catalogue import bundled

TRIALS, REFERENCE_TRIALS = 100, 200
REPAIRED = {
    "name": "multiple-k-mdsee, repaired",
    "algorithm": "multiple-k-mdsee",
    "params": {"clock": "state", "commit": "cluster"},
}
# Mean and standard deviation of final regret from an independent, single-process implementation.
FIGURE_1 = {
    1.0: {
        "multiple-k-intervals-a": (10_440, 3_559),
        "multiple-k-intervals-b": (10_045, 3_409),
        "multiple-k-mdsee": (200_475, 54_728),
        "multiple-k-ucb": (9_139, 4_311),
        "mucb": (111_783, 5_185),
        REPAIRED["name"]: (112_602, 6_129),
    },
    0.2: {
        "multiple-k-intervals-a": (420, 134),
        "multiple-k-intervals-b": (402, 109),
        "multiple-k-mdsee": (200_475, 54_728),
        "multiple-k-ucb": (413, 233),
        "mucb": (10_347, 907),
        REPAIRED["name"]: (112_602, 6_129),
    },
}
PUBLISHED = {"mrucb-a": (214, 24), "mrucb-intervals": (4_115, 285), "mht-dsee": (292, 21)}


def finished(experiment, folder):
    # One group for each team: the rules that wake every few rounds then share their exchanges.
    options = {"group_size": TRIALS}
    return resume(folder, **options) if folder.exists() else run(experiment, folder, trials=TRIALS, **options)


def main(out):
    misses = 0
    print("| team | published | here | standard error |\n| --- | --- | --- | --- |")
    for series in finished("heavy-tailed-figure-1", out / "heavy-tailed"):
        (mean, spread), regret = PUBLISHED[series.team], series.final_regret
        misses += abs(regret.mean() - mean) > spread
        print(
            f"| `{series.team}` | {mean:,} ± {spread} | {regret.mean():,.0f} | {regret.std(ddof=1) / TRIALS**0.5:.1f} |"
        )

    print("\n| team | sigma | reference | here | difference, in standard errors |\n| --- | --- | --- | --- | --- |")
    for sigma, references in FIGURE_1.items():
        experiment = tomllib.loads(bundled()["latent-figure-1"].read_text())
        experiment["rewards"]["sigma"] = sigma
        experiment["team"].append(REPAIRED)
        for series in finished(experiment, out / f"latent-sigma-{sigma}"):
            (mean, deviation), regret = references[series.team], series.final_regret
            score = (regret.mean() - mean) / math.sqrt(deviation**2 / REFERENCE_TRIALS + regret.var(ddof=1) / TRIALS)
            misses += abs(score) > 3
            here = f"{regret.mean():,.0f} ({regret.std(ddof=1):,.0f})"
            print(f"| `{series.team}` | {sigma:g} | {mean:,} ({deviation:,}) | {here} | {score:+.1f} |", flush=True)
    return misses


if __name__ == "__main__":
    sys.exit(1 if main(Path(sys.argv[1])) else 0)
