"""Prints the tables of docs/unknown-clusters.md. Run it as `python -m tests.benchmarks.agnostic [flights.csv]`."""

import sys
from pathlib import Path

from tests.benchmarks.latent import SEED, figure_1
from tests.support import experiment, play

AGNOSTIC = ["agnostic-a", "agnostic-b", "agnostic-c"]
ALONE = ["betting-ucb", "pooled-betting", "relay"]
HARD = Path(__file__).with_name("misled.py")


def with_rewards(**rewards):
    return figure_1() | {"rewards": {"means": "uniform", "scale": 0.2} | rewards}


STUDENT = with_rewards(noise="student", shape=3, scale=0.2 / 3**0.5)


def regrets(game, algorithms, trials, knows="nothing", **changes):
    teams = [{"algorithm": algorithm, "knows": knows} for algorithm in algorithms]
    return [series.final_regret for series in play(experiment(game, *teams, seed=SEED, trials=trials, **changes))]


def mean(regret):
    return f"{regret.mean():,.0f} ± {regret.std(ddof=1) / len(regret) ** 0.5:,.0f}"


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def head(title):
    print(f"\n| {title} | A | B | C |\n| --- | --- | --- | --- |")


def with_worst(label, teams):
    row(label, *(f"{mean(regret)} ({regret.max():,.0f})" for regret in teams))
    return teams


def told_or_not():
    head("the team is told")
    nothing = with_worst("nothing", regrets(figure_1(), AGNOSTIC, 100))
    with_worst("nothing, under Student noise of shape 3", regrets(STUDENT, AGNOSTIC, 100))
    with_worst("means with `error = 0.05`", regrets(figure_1(), AGNOSTIC, 100, {"error": 0.05}))
    with_worst("the exact means", regrets(figure_1(), AGNOSTIC, 100, "means"))
    with_worst("unrelated means", regrets(figure_1(), [f"{HARD}:Misled{problem}" for problem in "ABC"], 100, "means"))
    longer = with_worst("nothing, over 10⁷ rounds", regrets(figure_1(), AGNOSTIC, 40, rounds=10**7))
    row(
        "… as a multiple",
        *(f"{late.mean() / early[: len(late)].mean():.2f}×" for early, late in zip(nothing, longer, strict=True)),
    )
    with_worst("each state learnt alone", regrets(figure_1(), ALONE, 12))


def beside_learning_alone(data=None):
    head("Figure 1, but with")
    games = {
        "every state its own cluster": figure_1(clusters=50),
        "Pareto noise of shape 1.8 and scale 0.1": with_rewards(noise="pareto", shape=1.8, scale=0.1),
        "clusters that differ in one arm": with_rewards(means=f"{HARD}:one_arm_apart"),
        "state b weighed by 1/(b + 1)²": figure_1(nature={"weights": [1 / (b + 1) ** 2 for b in range(50)]}),
        "a fixed sequence, with 100 rounds in a row for each state": figure_1(
            nature={"sequence": [b for b in range(50) for _ in range(100)]}
        ),
        **{f"nature `{nature}`": figure_1(nature=nature) for nature in ("cyclic", "decoy", "chaser")},
    }
    if data:
        rewards = {"data": data, "reward": "minutes_early", "players": ["origin", "carrier", "slot"], "state": "month"}
        games["the flights, with the month as the state"] = {"rounds": 10**6, "rewards": rewards}
    for label, game in games.items():
        teams = regrets(game, AGNOSTIC + ALONE, 12)
        row(label, *(f"{mean(teams[i])} ({teams[i].mean() / teams[i + 3].mean():.2f}×)" for i in range(3)))


if __name__ == "__main__":
    told_or_not()
    beside_learning_alone(*sys.argv[1:])
