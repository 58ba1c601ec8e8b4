"""Times each step of a study through the command line and through Python, on games that no tuning has used."""

import sys

from tests.benchmarks.timing import LISTINGS, prepared, row, seconds, table
from tests.support import COMMAND

_TABLE = {"seed": "untuned", "arms": [4, 2, 5], "rewards": {"means": "uniform", "scale": 0.3}}
_LATENT = _TABLE | {"latent": {"states": 30, "clusters": 5}}
_COLLISIONS = {
    "seed": "untuned",
    "arms": {"players": 4, "each": 7},
    "rewards": {"means": "uniform", "noise": "bernoulli"},
    "collisions": {},
}
_CASES = {
    "`PhasedElimination`": (_TABLE, f"{LISTINGS}:PhasedElimination"),
    "`sic-mmab`": (_COLLISIONS, "sic-mmab"),
    "`agnostic-b`": (_LATENT, {"algorithm": "agnostic-b", "knows": "nothing"}),
}


def _python(statement):
    return seconds(sys.executable, "-c", f"from unspoken.launch import load, report, run, verify; {statement}")


def _steps(path, out):
    """For each step, the seconds of its command and of its call, where it has one."""
    running = *COMMAND, "run", path, "--no-report", "--out"
    return [
        (seconds(*running, out), _python(f"run('{path}', '{out}-python', report=False)")),
        (
            seconds(*running, f"{out}-again", "--reuse", out),
            _python(f"run('{path}', '{out}-python-again', reuse='{out}', report=False)"),
        ),
        (seconds(*COMMAND, "verify", out), _python(f"assert verify('{out}')")),
        (seconds(*COMMAND, "report", out), _python(f"report('{out}')")),
        (seconds(*COMMAND, "watch", out),),
        (_python(f"load('{out}').series[0].pulls"),),
    ]


def features():
    steps = "`run`", "`--reuse`", "`verify`", "`report`", "`watch`", "`pulls`"
    table("Seconds, by the command / from Python", "algorithm", "trials × rounds", *steps)
    for name, (game, team) in _CASES.items():
        for trials, rounds in ((3, 2000), (60, 10**6)):
            times = _steps(*prepared(game, team, trials=trials, rounds=rounds))
            row(name, f"{trials} × {rounds:,}", *(" / ".join(f"{took:.1f}" for took in step) for step in times))
