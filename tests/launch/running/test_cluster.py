"""A real Dask scheduler and two workers, on loopback."""

import json
import shutil
import sys

import pytest

from tests.launch.remote.room import Table, succeed
from tests.support import SMALL, descendants, digests, experiment, play, wait_for, write
from unspoken.launch import InputError, RunError, load, run, verify

AGENT = """
    import pathlib, time
    from unspoken.agents import Agent

    class Mine(Agent):
        groupable, arm = True, 0

        def act(self, state):
            time.sleep(0.003)
            return self.arm

        def observe(self, observation):
            self.arm = int(observation.reward > float(pathlib.Path(__file__).with_name("threshold").read_text()))
"""


def test_digests_equal_a_local_runs_even_when_a_worker_is_killed(here):
    write(here / "work" / "mine.py", AGENT)
    write(here / "work" / "threshold", "0.5")
    write(
        here / "work" / "data.csv",
        "a,b,r\n" + "".join(f"{row % 2},{row // 2 % 2},{row * 0.37 % 1}\n" for row in range(40)),
    )
    game = {"rounds": 50, "trials": 4, "rewards": {"data": "data.csv", "reward": "r", "players": ["a", "b"]}}
    path = write(
        here / "work" / "game.toml", experiment(game, {"algorithm": "mine.py:Mine", "files": ["threshold"]}, "mucb")
    )
    expected, dask = digests(play(path, in_process=True)), [sys.executable, "-m", "dask"]
    local = (
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "scheduler.json",
    )
    with Table(here) as table:
        without_project = "import sys; sys.modules['unspoken'] = None; from dask.__main__ import main; main()"
        table.start("scheduler", *local, "--port", 0, program=[sys.executable, "-c", without_project])
        wait_for(lambda: (here / "scheduler.json").exists() and (here / "scheduler.json").read_text().endswith("}"))
        address = json.loads((here / "scheduler.json").read_text())["address"]
        with pytest.raises(RunError, match="it has had no workers for 1 seconds"):
            run(experiment(SMALL, "mucb"), "unstaffed", cluster=address, deadline=1)
        launcher = table.start("run", path, "--out", "out", "--cluster", address, "--group-size", 2, "--no-report")
        workers = [table.start("worker", *local, "--nthreads", 1, "--no-nanny", program=dask) for _ in range(2)]
        busy = wait_for(lambda: next((worker for worker in workers if len(descendants(worker.pid)) >= 3), None))
        shutil.rmtree(here / "work")  # there is no shared disk
        busy.kill()
        succeed(launcher)
    results = load("out")
    assert digests(results) == expected
    assert results.manifest["isolation"]["landlock"]
    assert verify(results)


def test_a_malformed_address_is_bad_input(here):
    with pytest.raises(InputError, match="no Dask scheduler answers at"):
        run("demo", cluster="nonsense://127.0.0.1")
    assert not (here / "results").exists()
