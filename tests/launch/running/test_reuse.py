"""No trial is played twice, and none is taken that would have come out otherwise."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support import COLLISIONS, LATENT, SMALL, digests, experiment, play, unspoken, write
from unspoken.launch import InputError, resume, run, verify
from unspoken.launch.running import runner

AGENT = """
from unspoken.agents import Agent

class Mine(Agent):
    groupable = True
    def act(self, state):
        self.record("seed", self.briefing.private_seed % 100)
        return 1
"""
FAST = {"report": False, "in_process": True}


@pytest.fixture
def played(monkeypatch):
    """The (team, point, trial) of all that is played in this process."""
    trials, play_group = [], runner.play_group

    def noting(task, *rest):
        trials.extend((task.roster.name, task.point, trial) for trial in task.trials)
        return play_group(task, *rest)

    monkeypatch.setattr(runner, "play_group", noting)
    return trials


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_team_a_point_and_trials_are_added_and_the_new_folder_stands_alone(here):
    write(here / "mine.py", AGENT)
    game = LATENT | {"rounds": 200, "latent": {"states": 3, "nature": "chaser"}, "seed": None}
    old = run(experiment(game, "mine.py:Mine", trials=2), "old", report=False)
    before = contents(here / "old")
    settings = experiment(game, "mucb", {"name": "renamed", "algorithm": "mine.py:Mine"}, sweep={"rounds": [100, 200]})
    write(here / "more.toml", {key: value for key, value in settings.items() if value is not None})
    finished = unspoken("run", "more.toml", "--out", "new", "--reuse", "old", "--no-report", cwd=here)
    assert 'Team "renamed": 2 trials reused from old.' in finished.stderr
    assert 'Team "renamed": 1 trial to play, because no folder has more.' in finished.stderr
    assert (
        'Team "renamed": 3 trials to play, because team "mine.py:Mine" in old differs in its rounds.' in finished.stderr
    )
    assert 'Team "mucb": 6 trials to play, because no folder has its algorithm.' in finished.stderr
    assert contents(here / "old") == before
    fresh = run(settings, "fresh", seed=old.truth.study.points[0].seed, **FAST)
    shutil.rmtree("old")
    assert verify("new")
    assert all(
        (here / "new" / name).read_bytes() == (fresh.path / name).read_bytes() for name in ("curves.csv", "metrics.csv")
    )


def test_folders_are_merged_and_a_group_is_cut_to_the_trials_wanted(here, played):
    first = run(experiment(COLLISIONS, "selfish", rounds=40, trials=2), **FAST)
    second = run(experiment(COLLISIONS, "selfish", "random", rounds=40, trials=5), **FAST)
    played.clear()
    merged = run(experiment(COLLISIONS, "selfish", "random", rounds=40, trials=4), reuse=[first, second.path], **FAST)
    assert played == []
    assert all(np.array_equal(series.pulls, second[series.team].pulls[:4]) for series in merged)
    assert verify(merged)


@pytest.mark.parametrize(
    ("team", "changes", "reason"),
    [
        ({"params": {"gamma": 2.0}, "problem": "A"}, {}, None),
        ({"params": {"gamma": 1}}, {}, "params"),
        ({"params": {"v": 1}}, {}, "briefing on the noise"),
        ({"problem": "C"}, {}, "problem"),
        ({}, {"seed": 2}, "seed"),
        ({}, {"rewards": {"means": "uniform", "scale": 0.2, "sigma": 0.1, "v": 0.04}}, "noise"),
        ({}, {"rewards": {"means": [0.5] * 6, "scale": 0.1}}, "means"),
        ({}, {"latent": {"states": 2, "clusters": 1}}, "states"),
    ],
)
def test_any_difference_is_named_and_played(team, changes, reason, here, played):
    old = run(experiment(SMALL, "mrucb-a"), **FAST)
    played.clear()
    (sentence,) = run(experiment(SMALL, {"algorithm": "mrucb-a"} | team, **changes), reuse=old, **FAST).manifest[
        "reused"
    ]
    assert len(played) == 3 * bool(reason)
    assert (f"differs in its {reason}" if reason else "reused") in sentence


@pytest.mark.parametrize("edited", ["mine.py", "weights.txt", "draw.py", "nature.py"])
def test_edited_code_files_and_means_are_played_again(edited, here):
    texts = {
        "mine.py": AGENT,
        "weights.txt": "1",
        "draw.py": "def means(rng, shape): return rng.random(shape) / 1",
        "nature.py": "class Nature:\n    def __init__(self, means, rng): pass\n    def choose(self, *last): return 1",
    }
    for name, text in texts.items():
        write(here / name, text)
    game = SMALL | {
        "rewards": {"means": "draw.py:means", "scale": 0.1},
        "latent": {"states": 3, "clusters": 1, "nature": "nature.py:Nature"},
    }
    settings = experiment(game, {"algorithm": "mine.py:Mine", "files": ["weights.txt"]}, rounds=10, trials=1)
    old = run(settings, **FAST)
    assert "reused" in run(settings, reuse=old, **FAST).manifest["reused"][0]
    write(here / edited, texts[edited].replace("1", "0.5" if edited == "draw.py" else "0").replace("% 000", "% 100"))
    assert "to play" in run(settings, reuse=old, **FAST).manifest["reused"][0]


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ({"one.py": "X = 0", "two.py": "X = 1"}, {"one.py": "X = 1", "two.py": "X = 0"}, "differs in its code"),
        (
            {"lib/one/__init__.py": "X = 0", "lib/one/data.bin": ""},
            {"lib/one/__init__.py": "X = 1"},
            "another version of one",
        ),
    ],
)
def test_a_change_in_what_an_agent_imports_is_noticed(before, after, reason, here, monkeypatch):
    for name, text in ({"mine.py": f"import one, two\n{AGENT}", "two.py": ""} | before).items():
        write(here / name, text)
    monkeypatch.syspath_prepend(here / "lib")
    old = run(settings := experiment(SMALL, "mine.py:Mine", rounds=5), report=False)
    for name, text in after.items():
        write(here / name, text)
    assert reason in run(settings, reuse=old, report=False).manifest["reused"][0]


def test_the_same_code_beside_other_files_is_another_team(here):
    for version in "01":
        write(here / version / "mine.py", AGENT.replace("return 1", "return int(open('arm').read())"))
        write(here / version / "arm", version)
    team = {"name": "mine", "algorithm": "0/mine.py:Mine", "files": ["0/arm", "1/arm"]}
    first, second = run(
        experiment(SMALL, team, rounds=5, sweep={"team.mine.algorithm": ["0/mine.py:Mine", "1/mine.py:Mine"]}), **FAST
    )
    assert first.digests != second.digests


def test_what_might_not_verify_is_played_again(here):
    settings = experiment(SMALL, "mucb", trials=1)
    old = run(settings, "old", **FAST)
    assert "less isolation" in run(settings, reuse=old, report=False).manifest["reused"][0]
    next(here.glob("old/record/groups/*.actions")).write_bytes(b"")
    assert "damaged record" in run(settings, reuse=old, **FAST).manifest["reused"][0]
    old.manifest["versions"]["built_ins"] = "other"
    (here / "old" / "manifest.json").write_text(json.dumps(old.manifest))
    assert "another source" in run(settings, reuse=old, **FAST).manifest["reused"][0]
    for out, reuse, complaint in (("old/inside", "old", "would lie inside"), ("out", "nowhere", "does not exist")):
        with pytest.raises(InputError, match=complaint):
            run(settings, out, reuse=reuse)


def test_a_team_that_a_sweep_does_not_change_is_played_once(here, played):
    settings = experiment(SMALL, "mrucb-a", "mucb", trials=2, sweep={"team.mrucb-a.params.gamma": [1, 2, 3]})
    run(settings, "out", **FAST)
    for path in here.glob("out/record/groups/point-[01]-team-1*"):
        path.unlink()
    results = resume("out", trials=3, **FAST)
    assert sorted(entry for entry in played if entry[0] == "mucb") == [("mucb", 0, trial) for trial in range(3)]
    assert len(played) == 12
    alone = digests(play(experiment(SMALL, "mucb"), in_process=True))[0, "mucb"]
    assert [digests(results)[point, "mucb"] for point in range(3)] == [alone] * 3


def test_results_of_the_first_release_are_reused(here):
    shutil.unpack_archive(Path(__file__).parents[1] / "storage" / "stored" / "format-1.zip", here / "stored")
    (old,) = (path.parent for path in here.glob("stored/**/manifest.json"))
    sentences = run(old / "experiment.toml", reuse=old, **FAST).manifest["reused"]
    assert all("reused" in sentence or "another numpy or CPU" in sentence for sentence in sentences), sentences
