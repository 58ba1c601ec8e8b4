"""Times whole processes, and prints tables in Markdown."""

import csv
import functools
import itertools
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tests.support import COMMAND, command_line, descendants, experiment, write

SCRATCH = Path(tempfile.mkdtemp(prefix="unspoken-bench-"))
LISTINGS = Path(__file__).parents[1] / "agents" / "listings.py"
_numbers = itertools.count()


def seconds(*command, repeats=1, before=lambda: None):
    """The median time of a command."""
    times = []
    for _ in range(repeats):
        before()
        start = time.perf_counter()
        finished = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        times.append(time.perf_counter() - start)
        assert finished.returncode == 0, finished.stdout + finished.stderr
    return statistics.median(times)


def prepared(game, team, /, **changes):
    """An experiment's file, and a place for its results."""
    name = SCRATCH / str(next(_numbers))
    return write(name.with_suffix(".toml"), experiment(game, team, **changes)), name


def run_seconds(game, team, *options, repeats=1, **changes):
    path, out = prepared(game, team, **changes)
    clear = functools.partial(shutil.rmtree, out, ignore_errors=True)
    try:
        return seconds(*COMMAND, "run", path, "--out", out, "--no-report", *options, repeats=repeats, before=clear)
    finally:
        clear()


def timed_digests(game, team, command=COMMAND, **changes):
    """The seconds of one run, and its trials' digests."""
    path, out = prepared(game, team, **changes)
    took = seconds(*command, "run", path, "--out", out, "--no-report")
    digests = [row["digest"] for row in csv.DictReader((out / "trials.csv").read_text().splitlines())]
    shutil.rmtree(out)
    return took, digests


def peak_megabytes(game, team, **changes):
    """The largest resident memory of any player, and of the launcher or any other environment, sampled as they run."""
    path, out = prepared(game, team, **changes)
    peaks = {"player": 0, "environment": 0}
    with subprocess.Popen(
        [*COMMAND, "run", path, "--out", out, "--no-report"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as launcher:
        while launcher.poll() is None:
            for pid in (launcher.pid, *descendants(launcher.pid)):
                with suppress(OSError, IndexError):
                    role = "player" if "runtime.process" in command_line(pid) else "environment"
                    peak = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
                    peaks[role] = max(peaks[role], peak)
            time.sleep(0.02)
    assert launcher.returncode == 0
    shutil.rmtree(out)
    return peaks


def baseline(name, trials, rounds, repeats=3):
    """Trial-rounds a second, as a median."""
    command = [sys.executable, "-m", "tests.benchmarks.baselines", name, str(trials), str(rounds)]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(repeats))


def beside(arguments, timed, work, repeats):
    """The median seconds of `timed`, and the rate of each run as a multiple of a baseline's.

    A shared machine's speed drifts, so every run is compared with the baseline just before and just after it.
    """
    times, rates = [], [baseline(*arguments, repeats=1)]
    for _ in range(repeats):
        times.append(timed())
        rates.append(baseline(*arguments, repeats=1))
    around = map(statistics.mean, itertools.pairwise(rates))
    return statistics.median(times), [work / took / rate for took, rate in zip(times, around, strict=True)]


def table(title, *header):
    print(f"\n## {title}\n")
    row(*header)
    row(*["---"] * len(header))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def rate(value):
    return f"{float(f'{value:.3g}'):,.0f}"
