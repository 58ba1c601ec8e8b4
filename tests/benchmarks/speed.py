"""Times whole processes, sandbox on, beside baselines. Usage: python -m tests.benchmarks.speed [SECTION ...]

With no section it runs the usual ones, and with `all` the long ones too.
"""

import functools
import shutil
import sys
import time
from pathlib import Path

import numpy as np

from tests.benchmarks.agnostic import AGNOSTIC
from tests.benchmarks.features import features
from tests.benchmarks.games import FIGURE_1, STUDENT
from tests.benchmarks.profiling import play_profile
from tests.benchmarks.timing import (
    LISTINGS,
    SCRATCH,
    baseline,
    beside,
    peak_megabytes,
    prepared,
    rate,
    row,
    run_seconds,
    seconds,
    table,
    timed_digests,
)
from tests.launch.remote.room import Relay, Table, succeed
from tests.support import COLLISIONS, COMMAND, experiment, write

LATENT_SIX = (
    "multiple-k-intervals-a",
    "multiple-k-intervals-b",
    "multiple-k-mdsee",
    "shared-thompson",
    "captain",
    "split-commit",
)
HEAVY_SIX = ("mrucb-a", "mrucb-intervals", "mht-dsee", "betting-ucb", "pooled-betting", "relay")
TWELVE = dict.fromkeys(LATENT_SIX, FIGURE_1) | dict.fromkeys(HEAVY_SIX, STUDENT)
NORMAL = STUDENT | {"rewards": FIGURE_1["rewards"]}
BUILT_INS = TWELVE | {"multiple-k-ucb": FIGURE_1} | dict.fromkeys(("mucb", "mucb-intervals", "mdsee", "random"), NORMAL)
WIDE = FIGURE_1 | {"rewards": FIGURE_1["rewards"] | {"sigma": 1}}
COINS = STUDENT | {"rewards": {"means": "uniform", "noise": "bernoulli"}}
PLAIN = Path(__file__).with_name("plain_agents.py")
BASELINES = {
    "the limit": ("limit", 10, 10**6),
    "the numpy loop": ("numpy_loop", 10, 50_000),
    "the numpy loop, 1,000 trials": ("numpy_loop", 1000, 10_000),
    "the wire floor": ("wire_floor", 10, 10_000),
    "the wire floor, 1 trial": ("wire_floor", 1, 10_000),
    **{
        f"a UCB script, {trials:,} trials": ("ucb_script", trials, 10**7 // (200 + trials)) for trials in (10, 50, 1000)
    },
    "a Thompson script, 50 trials": ("thompson_script", 50, 20_000),
    "a PettingZoo loop": ("pettingzoo_loop", 10, 10_000),
    "AsyncVectorEnv": ("async_vector_env", 10, 5_000),
}


def compared(name, game, team, trials=10, rounds=10**6, repeats=1):
    """A run's seconds, and its rate as a multiple of a baseline's: the median, then the lowest and highest."""
    timed = functools.partial(run_seconds, game, team, trials=trials, rounds=rounds)
    took, ratios = beside(BASELINES[name], timed, trials * rounds, repeats)
    spread = f" ({min(ratios):.3g} to {max(ratios):.3g})" if repeats > 1 else ""
    return took, f"{np.median(ratios):.3g}×{spread}"


def baselines():
    table("Baselines", "baseline", "trial-rounds a second")
    for name, arguments in BASELINES.items():
        row(name, rate(baseline(*arguments)))


def algorithms():
    table("10 trials × 10⁶ rounds", "algorithm", "seconds", "the numpy loop", "the limit")
    limit = baseline(*BASELINES["the limit"])
    for name, game in BUILT_INS.items():
        took, ratio = compared("the numpy loop", game, name, repeats=3 if name in TWELVE else 1)
        row(f"`{name}`", f"{took:.2f}", ratio, f"{1e7 / took / limit:.2f}×")
    for name in AGNOSTIC:
        took, ratio = compared("the numpy loop", FIGURE_1, {"algorithm": name, "knows": "nothing"}, repeats=3)
        row(f"`{name}`, told nothing", f"{took:.2f}", ratio, f"{1e7 / took / limit:.2f}×")


def thousand():
    table("1,000 trials × 10⁶ rounds", "algorithm", "seconds", "the numpy loop at 1,000 trials")
    for name, game in TWELVE.items():
        took, ratio = compared("the numpy loop, 1,000 trials", game, name, trials=1000)
        row(f"`{name}`", f"{took:.0f}", ratio)


def every_round():
    table("A decision every round or two", "case", "trial-rounds a second", "the wire floor")
    for label, game, team, trials, rounds, repeats in (
        ("an idle `Agent`, 1 trial", NORMAL, f"{PLAIN}:Idle", 1, 30_000, 3),
        ("an idle `groupable` `Agent`, 10 trials", NORMAL, f"{PLAIN}:GroupableIdle", 10, 30_000, 3),
        ("UCB as a `groupable` `Agent`, 10 trials", NORMAL, f"{PLAIN}:UCB", 10, 30_000, 3),
        ("the same, 1,000 trials", NORMAL, f"{PLAIN}:UCB", 1000, 2_000, 1),
    ):
        floor = "the wire floor" if trials > 1 else "the wire floor, 1 trial"
        took, ratio = compared(floor, game, team, trials, rounds, repeats)
        row(label, rate(trials * rounds / took), ratio)


def own_rules():
    table("Your own rules at 10 trials × 10⁶ rounds", "rule", "seconds", "compared with", "its rate")
    took, ratio = compared("the numpy loop", NORMAL, f"{LISTINGS}:PhasedElimination", repeats=7)
    row("`PhasedElimination`", f"{took:.2f}", "the numpy loop", ratio)
    for rule, game, rounds in (("AnytimeUCB", NORMAL, 30_000), ("KLUCB", COINS, 3000)):
        teams = f"{LISTINGS}:{rule}", {"algorithm": f"{LISTINGS}:Plainly", "params": {"rule": rule}}
        # The plain agent's rate does not change with the horizon, so it plays a shorter one, less its start-up.
        (_, digests), (plain, expected) = (timed_digests(game, team, rounds=rounds) for team in teams)
        assert digests == expected
        plain -= run_seconds(game, teams[1], rounds=1)
        took = run_seconds(game, teams[0])
        row(
            f"`{rule}`",
            f"{took:.1f}",
            f"the same as an `Agent`, {rate(10 * rounds / plain)} a second",
            f"{1e6 / took * plain / rounds:.0f}×",
        )


def own_scripts():
    table("Your own rules beside your own numpy script", "rule", "trials × rounds", "seconds", "the script's rate")
    for trials in (10, 50):
        took, ratio = compared(f"a UCB script, {trials} trials", NORMAL, f"{LISTINGS}:AnytimeUCB", trials)
        row("`AnytimeUCB`", f"{trials} × 10⁶", f"{took:.1f}", ratio)
    took, ratio = compared("a Thompson script, 50 trials", NORMAL, f"{PLAIN}:Thompson", 50, 40_000)
    row("Thompson sampling as a `GroupAgent`", "50 × 40,000", f"{took:.1f}", ratio)


def slowest():
    table("The slowest cases", "case", "trials × rounds", "seconds", "a baseline's rate")
    took, ratio = compared("a UCB script, 1,000 trials", NORMAL, f"{LISTINGS}:AnytimeUCB", 1000)
    row("`AnytimeUCB`", "1,000 × 10⁶", f"{took:.0f}", f"{ratio} its script's")
    for name in ("mrucb-a", "mrucb-intervals"):
        took, ratio = compared("the numpy loop, 1,000 trials", STUDENT, name, 1000)
        row(f"`{name}`", "1,000 × 10⁶", f"{took:.0f}", f"{ratio} the numpy loop's")
    row("`mrucb-a` on 4,096 joint arms", "10 × 10⁶", f"{run_seconds(STUDENT, 'mrucb-a', arms=[16] * 3):.0f}", "")
    row("`mucb` on Figure 1 with `sigma` = 1", "10 × 10⁶", f"{run_seconds(WIDE, 'mucb'):.0f}", "")


def collisions():
    table(
        "The standard collision game with 6 players",
        "algorithm",
        "trials × rounds",
        "seconds",
        "trial-rounds a second",
        "the numpy loop",
    )
    game = COLLISIONS | {"arms": [9] * 6, "seed": "held out"}
    for name, trials, rounds in (
        *((name, 1000, 10**4) for name in ("mctopm", "selfish", "rho-rand")),
        ("mctopm", 10, 10**4),
        *((name, 10, 10**6) for name in ("musical-chairs", "sic-mmab", "dpe1", "beacon")),
    ):
        took, ratio = compared("the numpy loop", game, name, trials, rounds)
        row(f"`{name}`", f"{trials:,} × {rounds:,}", f"{took:.1f}", rate(trials * rounds / took), ratio)


def start_up():
    table("Start-up", "command", "seconds", "`import numpy`")
    importing = seconds(sys.executable, "-c", "import numpy", repeats=9)
    for label, took in (
        ("`unspoken --help`", seconds(*COMMAND, "--help", repeats=9)),
        ("a run of 100 rounds", run_seconds(FIGURE_1, "multiple-k-intervals-b", rounds=100, repeats=9)),
    ):
        row(label, f"{took:.2f}", f"{took / importing:.1f}×")


def sandbox():
    table("The sandbox at 10 trials × 10⁶ rounds", "algorithm", "seconds with", "without", "cost")
    for name in ("multiple-k-intervals-b", "mrucb-a"):
        pairs = [[run_seconds(TWELVE[name], name, *options) for options in ((), ("--no-sandbox",))] for _ in range(7)]
        confined, free = np.median(pairs, axis=0)
        row(f"`{name}`", f"{confined:.2f}", f"{free:.2f}", f"{confined / free - 1:+.1%}")


def scaling():
    sizes = {
        "10³, 10⁵, 10⁷ rounds": [{"rounds": 10**power} for power in (3, 5, 7)],
        "1, 100 trials": [{"trials": trials} for trials in (1, 100)],
        "2, 4, 8 players": [{"arms": [2] * players} for players in (2, 4, 8)],
        "64, 512, 4,096 joint arms": [{"arms": [each] * 3} for each in (4, 8, 16)],
        "500, 5,000 states": [{"latent": {"states": states, "clusters": 4}} for states in (500, 5000)],
    }
    table("Seconds, with one size changed from 10 trials × 10⁶ rounds", "algorithm", *sizes)
    for name, game in TWELVE.items():
        times = [
            [run_seconds(game, name, **changes) for changes in cases if "latent" in game or "latent" not in changes]
            for cases in sizes.values()
        ]
        row(f"`{name}`", *(", ".join(f"{took:.1f}" for took in entry) for entry in times))


def profile():
    header = "wakes a player", "the environment", "waiting for players", "those wakes at the wire floor"
    table("Seconds of play in one group of 10 trials × 10⁶ rounds", "algorithm", *header)
    exchange = 10 / baseline(*BASELINES["the wire floor"])
    for name, game in (TWELVE | {"mucb": WIDE}).items():
        wakes, working, waiting = play_profile(game, name)
        row(f"`{name}`", f"{wakes:,.0f}", *(f"{took:.2f}" for took in (working, waiting, wakes * exchange)))


def memory():
    table(
        "Peak memory in MB, a player / the environment", "algorithm", "10⁶ rounds", "10⁷ rounds", "1,000 trials × 10⁵"
    )
    for name in TWELVE:
        peaks = [
            peak_megabytes(TWELVE[name], name, **changes)
            for changes in ({}, {"rounds": 10**7}, {"trials": 1000, "rounds": 10**5})
        ]
        row(f"`{name}`", *(f"{peak['player']:.0f} / {peak['environment']:.0f}" for peak in peaks))


def worlds():
    table("Noise, data and natures at 10 trials × 10⁶ rounds", "case", "algorithm", "seconds")
    laws = [
        {"noise": "normal"},
        {"noise": "pareto", "shape": 2},
        {"noise": "lognormal", "shape": 1},
        {"noise": "spike", "probability": 0.01},
    ]
    rewards = {law["noise"]: {"means": "uniform", "scale": 0.25, **law} for law in laws} | {
        "bernoulli": {"means": "uniform", "noise": "bernoulli"}
    }
    rng = np.random.default_rng(0)
    arms = rng.integers(3, size=(200_000, 3))
    gains = rng.random((3, 3, 3))[tuple(arms.T)] + 0.5 * rng.standard_t(3, len(arms))
    data = write(
        SCRATCH / "data.csv",
        "a,b,c,gain\n" + "".join(f"{a},{b},{c},{gain:.4f}\n" for (a, b, c), gain in zip(arms, gains, strict=True)),
    )
    rewards["a CSV file of 200,000 rows"] = {"data": str(data), "reward": "gain", "players": ["a", "b", "c"]}
    for label, table_ in rewards.items():
        row(label, "`mrucb-a`", f"{run_seconds(STUDENT, 'mrucb-a', rewards=table_):.2f}")
    for name in ("median-of-means", "truncated"):
        params = {"estimator": name} | ({"mean_bound": 1} if name == "truncated" else {})
        row(
            name, "`mrucb-intervals`", f"{run_seconds(STUDENT, {'algorithm': 'mrucb-intervals', 'params': params}):.2f}"
        )
    natures = {name: name for name in ("cyclic", "decoy", "chaser")} | {"weights": {"weights": list(range(1, 51))}}
    natures |= {"sequence": {"sequence": rng.integers(50, size=999).tolist()}, "your own": f"{PLAIN}:Wanderer"}
    for label, nature in natures.items():
        latent = FIGURE_1["latent"] | {"nature": nature}
        row(label, "`multiple-k-intervals-b`", f"{run_seconds(FIGURE_1, 'multiple-k-intervals-b', latent=latent):.2f}")


def served_seconds(settings, delay=None):
    folder = prepared(FIGURE_1, "random")[1]
    folder.mkdir()
    with Table(folder) as room:
        start, server = time.perf_counter(), room.serve(settings)
        address = room.seat(0)["address"]
        addresses = [room.enter_context(Relay(address, delay)).address if delay else address for _ in range(3)]
        succeed(server, *(room.play(player, address=address) for player, address in enumerate(addresses)), seconds=600)
        return time.perf_counter() - start


def interfaces():
    table("Interfaces: `multiple-k-intervals-b` on Figure 1 with `sigma` = 1", "case", "seconds", "of the run")
    path, out = prepared(WIDE, "multiple-k-intervals-b")
    took = seconds(*COMMAND, "run", path, "--out", out, "--no-report")
    for label, time_ in {
        "`unspoken run`, 10 trials × 10⁶ rounds": took,
        "`run` in a Python script": seconds(
            sys.executable, "-c", f"from unspoken.launch import run; run('{path}', '{out}-python', report=False)"
        ),
        "`serve` and three `play` on loopback": served_seconds(experiment(WIDE, "multiple-k-intervals-b")),
        "the same for 1 trial, with 20 ms round trips": served_seconds(
            experiment(WIDE, "multiple-k-intervals-b", trials=1), 0.01
        ),
        "`verify`": seconds(*COMMAND, "verify", out),
        "`report`": seconds(*COMMAND, "report", out),
        "`watch`": seconds(*COMMAND, "watch", out),
    }.items():
        row(label, f"{time_:.2f}", f"{time_ / took:.1f}×")
    size = sum(file.stat().st_size for file in out.glob("record/groups/*"))
    print(f"\nThe record takes {size / 1e7:.2f} bytes a trial-round.")


def afterwards():
    table("Seconds after a sweep of 3 points × 2 teams × 10⁵ rounds", "step", "20 trials", "200 trials", "ratio")
    teams, sweep, times = ("multiple-k-mdsee", "captain"), {"team.multiple-k-mdsee.params.exploration": [5, 10, 30]}, []
    for trials in (20, 200):
        path, out = prepared(
            FIGURE_1, teams[0], rounds=10**5, trials=trials, sweep=sweep, team=[{"algorithm": team} for team in teams]
        )
        seconds(*COMMAND, "run", path, "--out", out, "--no-report")
        loaded = f"from unspoken.launch import load; results = load('{out}'); "
        steps = {
            "`run --reuse`, of everything": (
                *COMMAND,
                "run",
                path,
                "--out",
                f"{out}-again",
                "--reuse",
                out,
                "--no-report",
            ),
            "`trace`": (*COMMAND, "trace", out, "--team", teams[1], "--point", 0),
            "`watch`": (*COMMAND, "watch", out, "--team", teams[1], "--point", 0),
            "`report`": (*COMMAND, "report", out),
            "`pulls` of each series": (
                sys.executable,
                "-c",
                loaded + "[series.pulls for series in results]",
            ),
            "`figure`": (sys.executable, "-c", loaded + f"results.figure('sweep').savefig('{out}.pdf')"),
            "`latex` and `tune`": (
                sys.executable,
                "-c",
                loaded + f"results.latex(); print(results.tune('{teams[0]}'))",
            ),
        }
        times.append([seconds(*command) for command in steps.values()])
    for step, few, many in zip(steps, *times, strict=True):
        row(step, f"{few:.2f}", f"{many:.2f}", f"{many / few:.1f}×")


USUAL = baselines, algorithms, own_rules, own_scripts, every_round, start_up, interfaces, afterwards
LONG = features, slowest, collisions, sandbox, memory, thousand, scaling, worlds, profile

if __name__ == "__main__":
    try:
        run_seconds(FIGURE_1, "random", rounds=100)  # compiles the rules, if that has not been done
        named = {section.__name__: section for section in (*USUAL, *LONG)}
        for section in named.values() if sys.argv[1:] == ["all"] else [named[name] for name in sys.argv[1:]] or USUAL:
            section()
    finally:
        shutil.rmtree(SCRATCH)
