"""Reproducibility, the results folder, and teams that fail."""

import csv
import json
import subprocess
import time

import numpy as np
import pytest

from tests.agents.random_games import random_game
from tests.support import COMMAND, SMALL, command_line, descendants, digests, experiment, play, unspoken, write
from unspoken.launch import InputError, TeamError, load, run, verify

GLOBAL_DICE = """
    import random
    import numpy as np
    from unspoken.agents import Agent

    offset, played = random.randrange(100), []

    class Dice(Agent):
        def act(self, state):
            played.append(state)
            return (offset + random.randrange(2) + np.random.randint(2) + hash(len(played))) % 2
"""
NATURE = """
    class Contrary:
        def __init__(self, means, rng):
            self.means, self.rng = means, rng

        def choose(self, round, last_state, last_joint_arm):
            if last_joint_arm is None or self.rng.random() < 0.3:
                return self.rng.integers(len(self.means))
            from beside import ZERO
            return ZERO + self.means[:, last_joint_arm].argmin()
"""


@pytest.mark.parametrize("seed", [3, 4])
def test_a_seed_fixes_every_trial_however_it_is_played(seed):
    teams = ["multiple-k-intervals-b", {"algorithm": "mrucb-a", "params": {"gamma": 0.3}}]
    settings = experiment(random_game(seed, latent=True), *teams)
    expected = digests(play(settings, jobs=1))
    for options in ({"lockstep": True}, {"in_process": True}, {"group_size": 2, "jobs": 3}):
        assert digests(play(settings, **options)) == expected
    fewer = play(settings | {"team": settings["team"][1:], "trials": 2}, in_process=True)
    assert fewer["mrucb-a"].digests == expected[0, "mrucb-a"][:2]
    assert len({*expected[0, "mrucb-a"], *play(settings, in_process=True, seed="other")["mrucb-a"].digests}) == 6


def test_an_agent_with_global_state_gets_a_seeded_process_for_each_trial(here):
    write(here / "dice.py", GLOBAL_DICE)
    settings = experiment(SMALL, "dice.py:Dice", trials=2)
    results = run(settings, report=False)
    assert [group.outcome.trials for group in results.groups] == [[0], [1]]
    assert digests(results) == digests(play(settings, in_process=True))
    assert verify(results)


def test_an_adaptive_nature_is_reproducible_and_recorded(here):
    write(here / "nature.py", NATURE)
    write(here / "beside.py", "ZERO = 0")
    settings = experiment(
        SMALL, "multiple-k-intervals-a", latent={"states": 4, "clusters": 2, "nature": "nature.py:Contrary"}
    )
    results = run(settings, report=False)
    assert digests(results) == digests(play(settings, in_process=True, group_size=1, lockstep=True))
    assert verify(results)
    write(here / "nature.py", NATURE.replace(".argmin()", ".argmin() + 4"))
    with pytest.raises(TeamError, match=r"nature chose state \d in round \d+ of trial \d, but the states are 0 to 3"):
        play(settings, in_process=True)


def test_the_results_folder(here):
    write(here / "game.toml", experiment(SMALL, "mucb-intervals", {"name": "=1+1", "algorithm": ["random", "random"]}))
    finished = unspoken("run", "game.toml", "--out", "out", "--rounds", "1e3", "--trials", 2, "--no-report", cwd=here)
    assert (finished.returncode, "mucb-intervals" in finished.stdout) == (0, True)
    manifest = json.loads((here / "out" / "manifest.json").read_text())
    assert (manifest["format"], manifest["status"]) == (1, "complete")
    tables = {path.stem: list(csv.reader(path.read_text().splitlines())) for path in (here / "out").glob("*.csv")}
    assert tables["trials"][0] == ["team", "trial", "regret", "disagreements", "first_disagreement", "digest"]
    assert tables["curves"][0] == ["team", "trial", "round", "regret"]
    assert tables["metrics"][:2] == [
        ["team", "trial", "player", "round", "name", "value"],
        ["mucb-intervals", "0", "0", "1", "removals", "0.0"],
    ]
    series = load(here / "out")["=1+1"]
    assert tables["trials"][-1] == ["'=1+1", "1", str(series.final_regret[1]), "", "", series.digests[1]]
    assert tables["curves"][-1] == ["'=1+1", "1", "1000", str(series.final_regret[1])]

    before = {path: path.read_bytes() for path in (here / "out").rglob("*.*")}
    again = unspoken("run", "game.toml", "--out", "out", cwd=here)
    assert (again.returncode, "never overwritten" in again.stderr) == (2, True)
    assert before == {path: path.read_bytes() for path in (here / "out").rglob("*.*")}


def test_a_newer_format_is_refused(here):
    path = run(experiment(SMALL, "mucb"), report=False, in_process=True).path / "manifest.json"
    path.write_text(path.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(InputError, match="format 2"):
        load(path.parent)


def test_what_a_plain_agent_sees_and_records(here):
    source = """
        from unspoken.agents import Agent
        class Witness(Agent):
            problem = "b"
            groupable = True
            def act(self, state):
                return (1, None) if self.briefing.player == 0 else [0, 2]
            def observe(self, seen):
                assert (seen.state, seen.arm, seen.joint_action) == (0, self.briefing.player + 1, (1, 2))
                self.record("round", seen.round)
                self.record("reward", seen.reward)
    """
    write(here / "witness.py", source)
    (series,) = play(experiment(SMALL, "witness:Witness", rewards={"means": [6, 1, 2, 3, 4, 5], "scale": 0}))
    assert (series.metrics["round"] == series.rounds - 1).all()
    assert (series.metrics["reward"] == 5).all()
    assert np.array_equal(series.regret[0], series.rounds)
    assert np.array_equal(series.disagreements[0], series.rounds)


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ("raises", 'line LINE, in raises\n    return {}["missing"]'),
        ("too_large", "illegal arm: act returned 3, but player 1's arms are the integers 0 to 2"),
        ("fraction", "illegal arm: act returned 0.5"),
        ("short_tuple", "a joint arm has 2 coordinates"),
        ("exits", "exited with status 3, after printing:\nlast words"),
        ("segfaults", "was killed by SIGSEGV"),
        ("hangs", "did not answer within 5 seconds"),
    ],
)
def test_a_failing_player_ends_only_its_team(how, cause, zoo, here):
    write(
        here / "game.toml",
        experiment(SMALL, {"name": "bad", "algorithm": "zoo.py:Breaks", "params": {"how": how}}, "mucb"),
    )
    arguments = ["run", "game.toml", "--out", "out", "--no-report", "--jobs", "1", "--deadline", "5"]
    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as launcher:
        family = set()
        while launcher.poll() is None:
            family.update(descendants(launcher.pid))
            time.sleep(0.05)
        message = launcher.stderr.read()
    assert launcher.returncode == 1
    assert 'team "bad": player 1 failed in round 7' in message
    line = zoo.read_text().splitlines().index('        return {}["missing"]') + 1
    assert cause.replace("LINE", str(line)) in message
    assert "unspoken/agents" not in message or how == "segfaults"
    results = load(here / "out")
    assert (results.status, [series.team for series in results]) == ("failed", ["mucb"])
    assert len(family) >= 3
    assert not any(map(command_line, family))


def test_concurrent_runs_do_not_collide(here):
    write(here / "game.toml", experiment(SMALL, "mucb"))
    launchers = [
        subprocess.Popen([*COMMAND, "run", "game.toml", "--no-report"], stdout=subprocess.DEVNULL) for _ in range(3)
    ]
    assert [launcher.wait(120) for launcher in launchers] == [0, 0, 0]
    first, second, third = (digests(load(path)) for path in (here / "results").iterdir())
    assert first == second == third
