"""Small games, and ways to play them."""

import os
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import numpy as np
import tomli_w

from unspoken.launch import run

LATENT = {
    "rounds": 100_000,
    "arms": [2, 2],
    "rewards": {"means": [[0.2, 0.6, 0.8, 0.5], [0.8, 0.1, 0.7, 0.3]], "noise": "normal", "scale": 0.2},
    "latent": {"assignment": [0, 1, 0]},
}
HEAVY = {
    "rounds": 100_000,
    "arms": [2, 2],
    "rewards": {
        "means": [0.2, 0.5, 0.9, 0.1],
        "noise": "pareto",
        "shape": 2,
        "scale": 0.25,
        "epsilon": 0.5,
        "v": 0.263,
    },
}
FIGURE_1 = {
    "rounds": 1_000_000,
    "arms": [3, 3, 3],
    "rewards": {"means": "uniform", "noise": "normal", "scale": 0.2},
    "latent": {"states": 50, "clusters": 4},
}
# With this seed, player 0's private bit in trial 0 is 1. The team is optimal only if both play it.
MATCHING = {"rounds": 30, "arms": [2, 2], "rewards": {"means": [0, 0, 0, 1], "scale": 0}, "trials": 1, "seed": 4}
SMALL = {"rounds": 300, "arms": [2, 3], "rewards": {"means": "uniform", "scale": 0.1}}
COLLISIONS = {
    "rounds": 10_000,
    "arms": {"players": 3, "each": 9},
    "rewards": {"means": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9], "noise": "bernoulli"},
    "collisions": {},
}
COMMAND = [sys.executable, "-m", "unspoken.launch"]


def experiment(game, *teams, **changes):
    """A team is its table, or just its algorithm."""
    tables = [team if isinstance(team, dict) else {"algorithm": team} for team in teams]
    return {"trials": 3, "seed": 1, **game, "team": tables, **changes}


def play(settings, **options):
    """Results whose folder is already gone. Players are real processes unless `in_process` is given."""
    with tempfile.TemporaryDirectory() as folder:
        return run(settings, folder, report=False, **options)


def digests(results):
    return {(series.point, series.team): series.digests for series in results}


def agrees(regrets, mean, deviation, trials):
    """Whether two samples' means are within four standard errors of their difference, and the reference's rounding."""
    error = np.sqrt(max(regrets.var(ddof=1), deviation**2) / len(regrets) + deviation**2 / trials)
    return abs(regrets.mean() - mean) <= 4 * error + max(0.05, 0.001 * mean)


def write(path, content):
    """Source text, or a dict as TOML."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(tomli_w.dumps(content) if isinstance(content, dict) else textwrap.dedent(content), "utf-8")
    return path


def unspoken(*arguments, cwd, timeout=120, **keywords):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, timeout=timeout, **keywords
    )


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the awaited condition never held"
        time.sleep(0.02)
    return value


def descendants(pid):
    """The ids of a process's children, and of theirs."""
    children = []
    try:
        for thread in os.listdir(f"/proc/{pid}/task"):
            children += map(int, Path(f"/proc/{pid}/task/{thread}/children").read_text().split())
    except OSError:
        pass
    return [each for child in children for each in (child, *descendants(child))]


def command_line(pid):
    """Empty once the process has ended."""
    try:
        return Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ")
    except OSError:
        return ""
