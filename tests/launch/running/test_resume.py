"""Nothing is lost, and nothing is left running. UNSPOKEN_KILLS=120 makes the random kills a soak test."""

import contextlib
import json
import os
import random
import shlex
import signal
import subprocess
import time

import pytest

from tests.support import (
    COMMAND,
    SMALL,
    command_line,
    descendants,
    digests,
    experiment,
    play,
    unspoken,
    wait_for,
    write,
)
from unspoken.launch import InputError, load, resume, run, verify

GAME = experiment(SMALL, "mucb", {"name": "slow", "algorithm": "zoo.py:Slow"}, rounds=100, trials=4)
ROLES = {"launcher": None, "environment": "running.worker", "player": "runtime.process"}


@contextlib.contextmanager
def launched(here, settings=GAME, deadline=8, options=""):
    write(here / "game.toml", settings)
    arguments = f"run game.toml --out out --no-report --group-size 2 --jobs 2 --deadline {deadline} {options}".split()
    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, process_group=0
    ) as launcher:
        try:
            wait_for((here / "out" / "manifest.json").exists)
            yield launcher
        finally:
            launcher.kill()


def members(launcher, role):
    return (
        [pid for pid in descendants(launcher.pid) if ROLES[role] in command_line(pid)]
        if ROLES[role]
        else [launcher.pid]
    )


def status(here):
    return json.loads((here / "out" / "manifest.json").read_text())["status"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("UNSPOKEN_KILLS", 3))))
def test_a_kill_at_a_random_moment_resumes_to_the_same_results(seed, zoo, here):
    rng, role = random.Random(seed), list(ROLES)[seed % 3]
    with launched(here) as launcher:
        # A number of finished groups and then a delay, so that the run is still going on any machine.
        groups = rng.randrange(3)
        wait_for(lambda: len(list(here.glob("out/record/groups/*.outcome"))) >= groups)
        time.sleep(rng.random() * 0.2)
        # The launcher is the first job's environment, and may be the only one left.
        victim = rng.choice(wait_for(lambda: members(launcher, role) or (role != "player" and [launcher.pid])))
        family = descendants(launcher.pid)
        with contextlib.suppress(ProcessLookupError):
            os.kill(victim, rng.choice([signal.SIGKILL, signal.SIGTERM]))
        launcher.wait(60)
    wait_for(lambda: not any(map(command_line, family)), 10)
    assert (status(here) == "complete") == (
        sum(len(series.trials) for series in load("out")) == 8 and launcher.returncode == 0
    )
    finished = {path: path.stat().st_mtime_ns for path in here.glob("out/record/groups/*.outcome")}
    assert len(finished) >= groups
    results, unbroken = resume("out", report=False), run("game.toml", "unbroken", report=False, in_process=True)
    assert results.status == "complete"
    assert all(path.stat().st_mtime_ns == written for path, written in finished.items())
    assert all((here / "out" / path.name).read_bytes() == path.read_bytes() for path in unbroken.path.glob("*.csv"))
    assert not list(here.glob("out/**/*.partial"))


@pytest.mark.parametrize("seconds", [0.002, 1000], ids=["playing", "hung"])
def test_ctrl_c_prints_one_line_and_leaves_no_process(seconds, zoo, here):
    team = {"algorithm": "zoo.py:Slow", "params": {"seconds": seconds}}
    with launched(here, GAME | {"rounds": 100_000, "team": [team]}, deadline=1000) as launcher:
        # The second job's players are the last to start. No interpreter that was started early may idle beside them.
        wait_for(lambda: any(len(descendants(worker)) == 2 for worker in members(launcher, "environment")))
        wait_for(lambda: len(members(launcher, "player")) == 4)
        family = descendants(launcher.pid)
        with pytest.raises(InputError, match="in use by a run that is still going"):
            resume("out")
        os.killpg(launcher.pid, signal.SIGINT)  # as a terminal does
        assert launcher.wait(30) == 130
        assert launcher.stderr.read().splitlines()[1:] == [
            "Interrupted. No group had finished, and `unspoken resume out` goes on."
        ]
    wait_for(lambda: not any(map(command_line, family)), 5)
    assert status(here) == "running"
    assert not (here / "out" / "trials.csv").exists()
    assert not (here / "out" / "logs").exists()


def test_ctrl_c_ends_unconfined_players_that_linger_and_what_they_started(here):
    agent = """
        import pathlib, subprocess, threading, time
        from unspoken.agents import Agent

        def linger():
            threading.main_thread().join()
            pathlib.Path(f"lingering-{subprocess.Popen(['sleep', '60']).pid}").touch()
            time.sleep(60)

        class Lingering(Agent):
            def __init__(self, briefing):
                threading.Thread(target=linger).start()

            def act(self, state):
                return 0
    """
    write(here / "lingering.py", agent)
    settings = experiment(SMALL, "lingering.py:Lingering", rounds=2, trials=2)
    with launched(here, settings, options="--no-sandbox") as launcher:
        wait_for(lambda: len(list(here.glob("lingering-*"))) == 4)
        family = descendants(launcher.pid)
        os.killpg(launcher.pid, signal.SIGINT)
        assert launcher.wait(20) == 130
    wait_for(lambda: not any(map(command_line, family)), 5)


def test_a_stopped_player_is_named(zoo, here):
    with launched(here, GAME | {"rounds": 100_000, "team": GAME["team"][1:], "trials": 1}) as launcher:
        victim = wait_for(lambda: members(launcher, "player"))[0]
        os.kill(victim, signal.SIGSTOP)
        assert launcher.wait(60) == 1
        assert "player 0 failed in round" in (message := launcher.stderr.read())
        assert "did not answer within 8 seconds" in message
    assert not command_line(victim)


def test_a_player_left_waiting_is_not_mistaken_for_dead(zoo):
    team = {"algorithm": ["random", "zoo.py:Slow"], "params": [{}, {"seconds": 0.02}]}
    assert play(experiment(SMALL, team, trials=1, rounds=250), deadline=4).status == "complete"


def test_a_finished_run_is_extended(here):
    run(experiment(SMALL, "mucb"), "out", report=False)
    stale, own = write(here / "out" / "report.html", "3 trials"), write(here / "out" / "figures" / "mine.png", "")
    assert unspoken("resume", "out", "--trials", 5, "--no-report", cwd=here).returncode == 0
    assert (stale.exists(), own.exists()) == (False, True)
    assert digests(load("out")) == digests(play(here / "out" / "experiment.toml", in_process=True))
    assert [verdict.trials for verdict in verify("out").verdicts] == [5, 5]
    with pytest.raises(InputError, match="can only extend"):
        resume("out", trials=4)


@pytest.mark.parametrize("changed", ["zoo.py", "out/record/inputs/zoo.py", "out/experiment.toml"])
def test_a_changed_run_is_not_resumed(changed, zoo, here):
    run(GAME, "out", rounds=5, report=False, in_process=True)
    (here / changed).write_text((here / changed).read_text() + "\n# edited\n")
    with pytest.raises(InputError, match=f"{changed} changed since the run began"):
        resume("out", trials=9)


def test_a_full_disk_is_a_clear_error(here):
    if subprocess.run(["sh", "-c", "unshare -rm mount -t tmpfs none /tmp"], capture_output=True).returncode:
        pytest.skip("this user may not mount a small file system in a namespace of its own")
    write(here / "game.toml", experiment(SMALL, "random", rounds=200_000, trials=4))
    (here / "disk").mkdir()
    launch = shlex.join(
        [*COMMAND, "run", "game.toml", "--out", "disk/out", "--no-report", "--group-size", "1", "--jobs", "1"]
    )
    script = f"mount -t tmpfs -o size=220k none disk && {launch}; echo $?; cp -r disk/out rescued"
    finished = subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True, timeout=120)
    assert (finished.stdout, "the disk is full" in finished.stderr, "Traceback" in finished.stderr) == (
        "1\n",
        True,
        False,
    )
    assert (load("rescued").status, len(load("rescued").groups) > 0) == ("running", True)
    assert digests(resume("rescued", report=False)) == digests(play("game.toml", in_process=True))
