"""Groups are sized from their measured speed, and nothing is waited for without end."""

import os
import signal

import pytest

from tests.launch.remote.room import Table
from tests.support import SMALL, command_line, descendants, digests, experiment, play, wait_for, write
from unspoken.environment.server import Watcher
from unspoken.launch import TeamError
from unspoken.launch.experiments.study import read_study
from unspoken.launch.experiments.teams import resolve_teams
from unspoken.launch.options import Options
from unspoken.launch.running import pacing
from unspoken.launch.running.plan import Plan
from unspoken.launch.running.task import Ending, Task

ROUNDS = 5000


def simulate(seconds_at, lockstep=True, trials=100):
    """The size and seconds of each saved group, where `seconds_at(round, size)` is the time to reach a round."""
    study, options = read_study(experiment(SMALL, "mucb", rounds=ROUNDS)), Options(lockstep=lockstep)
    whole = Task(
        0, 0, range(trials), study.points[0].game, resolve_teams(study, options)[0][0], "", options, frozenset(), ""
    )
    plan, saved, played = Plan([whole], 1, {}, {}), [], []
    while task := plan.next_task():
        pacer, size = pacing.Pacer(task, Watcher()), len(task.trials)
        try:
            for round in range(1, ROUNDS + 1, 7):
                pacer.measure(seconds_at(round, size) - seconds_at(1, size), round, round)
        except pacing.TooSlowError as error:
            plan.ended(task, Ending(given_up=error.args[0]))
        else:
            plan.ended(task, Ending(no_faster=pacer.no_faster))
            saved.append((size, seconds_at(ROUNDS, size)))
            played += task.trials
    assert sorted(played) == list(range(trials))
    return saved


@pytest.mark.parametrize(
    "seconds_at",
    [lambda round, size: 1e-3 * round * size, lambda round, size: 2e-7 * round**2 * size],
    ids=["steady", "slowing"],
)
def test_a_slow_agents_groups_take_about_a_minute(seconds_at):
    seconds = [seconds for _, seconds in simulate(seconds_at)]
    assert 30 < max(seconds) < 100


def test_a_trial_that_takes_longer_is_played_alone():
    assert simulate(lambda round, size: 0.02 * round * size, trials=5) == [(1, 100)] * 5


def test_groups_stay_large_where_smaller_ones_are_no_faster():
    assert len(simulate(lambda round, size: 0.1 * round)) <= 2


def test_a_team_that_speeds_up_is_left_alone():
    assert len(simulate(lambda round, size: 100 * (round / ROUNDS) ** 0.2 + 15, lockstep=False)) == 1


def test_a_group_that_is_given_up_changes_no_result(zoo, monkeypatch):
    settings = experiment(
        SMALL, {"algorithm": "zoo.py:Slow", "params": {"seconds": 0.005}}, arms=[2], rounds=60, trials=8
    )
    monkeypatch.setattr(pacing, "MINUTE", 1.0)
    results = play(settings, jobs=1)
    assert len(results.groups) > 1
    assert digests(results) == digests(play(settings, in_process=True))


NATURE = """
    import time
    class Stuck:
        def __init__(self, means, rng): pass
        def choose(self, round, last_state, last_joint_arm):
            while round == 5:
                try: time.sleep(1)
                except {caught}: pass
            return 0
"""
STUCK = experiment(SMALL, "mucb", arms=[2], latent={"states": 2, "clusters": 2, "nature": "stuck.py:Stuck"})


@pytest.mark.parametrize(
    ("caught", "complaint"),
    [
        ("Exception", r"(?s)nature failed in round 5 of trial 0.*time.sleep.*did not choose within 4 seconds"),
        ("BaseException", "the environment's process, or the nature in it, did not answer within 4 seconds"),
    ],
)
def test_a_stuck_nature_is_named(caught, complaint, here):
    write(here / "stuck.py", NATURE.format(caught=caught))
    with pytest.raises(TeamError, match=complaint):
        play(STUCK, deadline=4)


def test_a_stopped_environment_is_named(here):
    write(here / "game.toml", experiment(SMALL, "mucb", arms=[2], rounds=15_000, trials=2))
    with Table(here) as table:
        arguments = "run game.toml --no-report --lockstep --jobs 2 --group-size 1 --deadline 4"
        launcher = table.start(*arguments.split())
        worker = wait_for(
            lambda: [
                pid for pid in descendants(launcher.pid) if "running.worker" in command_line(pid) and descendants(pid)
            ]
        )[0]
        os.kill(worker, signal.SIGSTOP)
        assert launcher.wait(100) == 1
    assert "the environment's process did not answer within 4 seconds" in launcher.output()
    assert not command_line(worker)


def test_an_environments_descriptor_0_is_not_the_pipe_that_its_thread_waits_on(here):
    write(
        here / "stuck.py",
        NATURE.format(caught="Exception").replace("while round == 5", "while __import__('os').read(0, 1)"),
    )
    assert play(STUCK, deadline=20).status == "complete"
