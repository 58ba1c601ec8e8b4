"""Prints the tables of docs/latent-algorithms.md. Run it as `python -m tests.benchmarks.latent`."""

import numpy as np

from tests.support import FIGURE_1, experiment, play

OURS = ["shared-thompson", "captain", "split-commit"]
PAPERS = [
    "multiple-k-intervals-a",
    "multiple-k-intervals-b",
    {"algorithm": "multiple-k-mdsee", "params": {"clock": "state", "commit": "cluster"}},
]
# The rules' constants were chosen on other games, with another seed.
SEED = "held out"


def figure_1(means="uniform", scale=0.2, arms=(3, 3, 3), **latent):
    return FIGURE_1 | {
        "arms": list(arms),
        "rewards": {"means": means.tolist() if isinstance(means, np.ndarray) else means, "scale": scale},
        "latent": FIGURE_1["latent"] | latent,
    }


def variations():
    rng = np.random.default_rng(0)
    table, clusters = rng.uniform(size=(4, 27)), np.arange(4)
    tied, shared, near = table.copy(), table.copy(), table[0] + rng.normal(0, 0.01, table.shape)
    tied[clusters, 26 - table.argmax(axis=1)] = table.max(axis=1)
    shared[clusters, [0, 0, 26, 26]] = 1
    near[:, :4] = 1 + 0.01 * np.eye(4)
    return {
        "one fixed table of means": figure_1(table),
        "that table + 10⁶": figure_1(table + 1e6),
        "that table and the noise × 10³ (regret ÷ 10³)": figure_1(table * 1e3, 0.2e3),
        "that table and the noise ÷ 10³ (regret × 10³)": figure_1(table / 1e3, 0.2e-3),
        "two tied best arms in each cluster": figure_1(tied),
        "pairs of clusters share a best arm": figure_1(shared),
        "clusters about 0.01 apart, with different best arms": figure_1(near),
        "16 clusters, each flat but for one arm 0.3 higher": figure_1({"best": 0.8, "gap": 0.3}, clusters=16),
        "one-armed players, 1×9×1×3": figure_1(arms=[1, 9, 1, 3]),
        "a single player with 27 arms": figure_1(arms=[27]),
        "nature weighs state b by 1/(b + 1)²": figure_1(nature={"weights": [1 / (b + 1) ** 2 for b in range(50)]}),
        **{f"nature `{nature}`": figure_1(nature=nature) for nature in ("cyclic", "decoy", "chaser")},
    }


def summary(series, unit):
    """Mean final regret ± its standard error, and the share of trials whose regret still grows linearly.

    Linear regret gains a tenth of its total in the last tenth of the rounds. A trial counts from half of that.
    """
    final = series.final_regret
    late = final - series.regret[:, np.searchsorted(series.rounds, 0.9 * series.rounds[-1])]
    mean, error = final.mean() / unit, final.std(ddof=1) / np.sqrt(len(final)) / unit
    digits = int(error < 5)
    return f"{mean:,.{digits}f} ± {error:,.{digits}f} ({np.mean(late > 0.05 * final):.1%})"


def print_row(label, game, algorithms, trials, **team):
    teams = [(entry if isinstance(entry, dict) else {"algorithm": entry}) | team for entry in algorithms]
    results = play(experiment(game, *teams, seed=SEED, trials=trials), in_process=True)
    unit = game["rewards"]["scale"] / 0.2
    print(f"| {label} |", *(f"{summary(series, unit)} |" for series in results), flush=True)


def main():
    print("| Figure 1 | A | B | C |\n| --- | --- | --- | --- |")
    for label, knows in {"exact means": "means", "`knows = { error = 0.05 }`": {"error": 0.05}}.items():
        print_row(f"the paper's, {label}", figure_1(), PAPERS, 200, knows=knows)
        print_row(f"this project's, {label}", figure_1(), OURS, 200, knows=knows)
    print("\n| Figure 1, but with |", *(f"`{name}` |" for name in OURS))
    print("| --- | --- | --- | --- |")
    for label, game in variations().items():
        print_row(label, game, OURS, 100)


if __name__ == "__main__":
    main()
