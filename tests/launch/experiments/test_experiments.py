"""Experiment files: what is accepted, and what is said about the rest."""

import ntpath
import subprocess
import tomllib
from pathlib import PureWindowsPath
from types import SimpleNamespace

import pytest

from tests.support import SMALL, digests, experiment, play, unspoken, write
from unspoken.launch import InputError, run
from unspoken.launch.cli import playing
from unspoken.launch.cli.flags import given
from unspoken.launch.experiments import saving
from unspoken.launch.experiments.catalogue import bundled
from unspoken.launch.experiments.study import read_study

CLEAN = """\
rounds = 200
trials = 2
seed = 1
arms = [2, 2]

[rewards]
means = [0.2, 0.5, 0.9, 0.1]
noise = "normal"
scale = 0.2

[[team]]
algorithm = "mucb"
"""
NORMAL = 'noise = "normal"'
TEAM = 'algorithm = "mucb"'
LATENT = "[latent]\nstates = 3\nclusters = 1\n"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("rounds", "runds", "runds: unknown key. Did you mean `rounds`?"),
        ("rounds = 200", "", "rounds: is missing. Write rounds = "),
        ("200", "2.5", "rounds: must be a whole number from 1 to 1,000,000,000, not 2.5"),
        ("200", "true", "rounds: must be a whole number"),
        ("200", "1e12", "rounds: must be a whole number from 1 to 1,000,000,000"),
        ("200", "1,000", "is not valid TOML"),
        ("[2, 2]", "4", "arms: must be a list such as [3, 3]"),
        ("[2, 2]", "[2, 0]", "arms: entry 1 must be a whole number from 1"),
        ("[2, 2]", "{ players = 30, each = 1000 }", "joint arms, and the limit is 32,768"),
        ("[2, 2]", "[2, 3]", "rewards.means: must be one flat list of 6 means"),
        ("0.5", "nan", "rewards.means: entry 1 must be a number"),
        ("scale = 0.2", "scale = -1", "rewards.scale: must not be negative"),
        ("scale = 0.2", "scale = [1, 2]", "rewards.scale: has 2 entries; give one number, or 4"),
        (
            "scale = 0.2",
            "scale = 0.2\ntrials = 5",
            "rewards.trials: unknown key here. It belongs above the first table",
        ),
        ("scale = 0.2", "scale = 0.2\nv = 0.01", "rewards.v: is 0.01, but E|X − μ|^2 reaches 0.04"),
        ('"normal"', '"parreto"', "rewards.noise: 'parreto' is not known. Did you mean `pareto`?"),
        (NORMAL, 'noise = "pareto"', "rewards.shape: is missing, and pareto noise needs it"),
        (NORMAL, 'noise = "student"\nshape = 1', "rewards.shape: student noise of shape 1 has no mean"),
        (NORMAL, 'noise = "pareto"\nshape = 1.5\nepsilon = 0.7', "rewards.epsilon: this noise has no finite moment"),
        (NORMAL, 'noise = "bernoulli"', "rewards.scale: does not apply to bernoulli noise"),
        ("mucb", "mrucb-interval", "team[0].algorithm: `mrucb-interval` is not known. Did you mean `mrucb-intervals`?"),
        ("mucb", "nowhere.py:Mine", "nowhere.py does not exist"),
        ("mucb", "zoo.py:Peker", "zoo.py defines no `Peker`. Did you mean `Peeker`?"),
        ("mucb", "zoo.py", 'must name a class, as in "file.py:Class"'),
        ("mucb", "nowhere:Mine", "no module `nowhere`"),
        ("mucb", "multiple-k-ucb", "team[0]: multiple-k-ucb cannot play: it needs the clusters' means"),
        (TEAM, f'algorithm = "multiple-k-ucb"\nknows = "count"\n{LATENT}', "it needs the clusters' means"),
        (
            TEAM,
            'algorithm = "mrucb-intervals"\nproblem = "C"',
            "it needs to see the joint action, which problem C hides",
        ),
        (TEAM, 'algorithm = "mrucb-a"\nparams = { gama = 1 }', "no parameter `gama`. Did you mean `gamma`?"),
        (TEAM, 'algorithm = "mrucb-a"\nparams = { gamma = "high" }', "`gamma` must be a number"),
        (TEAM, 'algorithm = "mrucb-a"\nparams = { estimator = "truncated" }', "needs `mean_bound`"),
        (TEAM, 'algorithm = ["mucb", "random"]', "team[0].problem: is needed, because its algorithms are made for"),
        (TEAM, 'algorithm = ["mucb"]', "team[0].algorithm: has 1 entries"),
        (TEAM, f"{TEAM}\nparams = {{ sigma = 0 }}", "team[0].params.sigma: must be a number"),
        (TEAM, f"{TEAM}\n[[team]]\n{TEAM}", 'team[1].name: two teams are called "mucb"'),
        (TEAM, f"{TEAM}\n{LATENT}assignment = [0, 0]", "latent.assignment: has 2 entries"),
        (TEAM, f"{TEAM}\n{LATENT}nature = [1, 2, 0]", "latent.nature: a bare list is ambiguous"),
        (TEAM, f"{TEAM}\n{LATENT}nature = {{ sequence = [3] }}", "latent.nature: names state 3"),
        (TEAM, f'{TEAM}\n[sweep]\n"rewards.scale" = [1, -1]', "(at the sweep's point rewards.scale = -1)"),
        (TEAM, f'{TEAM}\n[sweep]\n"team.mucc.problem" = ["A"]', "Did you mean `mucb`?"),
        (f"[[team]]\n{TEAM}", "", "team: is missing"),
    ],
)
def test_bad_input_is_named_before_anything_starts(old, new, complaint, zoo, here, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)
    write(here / "game.toml", CLEAN.replace(old, new, 1))
    with pytest.raises(InputError, match=r"^game\.toml: ") as error:
        run("game.toml")
    assert complaint in str(error.value)
    assert not (here / "results").exists()


def test_the_command_gives_one_message_and_status_2(here):
    finished = unspoken("run", "dmo", cwd=here)
    assert (finished.returncode, finished.stdout, finished.stderr.count("\n")) == (2, "", 1)
    assert "Did you mean `demo`?" in finished.stderr


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("class Mine:\n  pass", "must be a subclass of unspoken.agents.Agent"),
        ("from unspoken.agents import Agent\nclass Mine(Agent): pass", "it must define act"),
        ("import not_installed\nclass Mine: pass", "No module named 'not_installed'"),
        ("class Mine(:", "mine.py, line 1 is not valid Python"),
    ],
)
def test_a_class_that_is_no_agent_is_refused(source, complaint, here):
    write(here / "mine.py", source)
    with pytest.raises(InputError, match=complaint):
        run(experiment(SMALL, "mine.py:Mine"))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("200", "2e2")
        .replace(TEAM, 'algorithm = "MUCB"\nproblem = "a"')
        .replace("normal", "Normal")
        .encode(),
        CLEAN.replace("[[team]]", "[team]").replace("seed = 1", 'seed = "1"').encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"# Café\n{CLEAN}".encode("cp1252"),
    ],
)
def test_files_as_people_save_them(content, here):
    (here / "typed.toml").write_bytes(content)
    typed, clean = (play(path, in_process=True) for path in (here / "typed.toml", write(here / "clean.toml", CLEAN)))
    assert typed.series[0].digests == clean.series[0].digests


def test_the_saved_experiment_has_every_default_and_repeats_the_run(here):
    settings = experiment(SMALL, {"algorithm": "mrucb-a", "params": {"epsilon": 0.5}}, seed=None)
    first = run(settings, "first", report=False, in_process=True)
    saved = tomllib.loads((here / "first" / "experiment.toml").read_text())
    assert (len(saved["seed"]), saved["rewards"]["noise"], saved["rewards"]["sigma"]) == (32, "normal", 0.1)
    assert (saved["team"][0]["problem"], saved["team"][0]["params"]["estimator"]) == ("A", "catoni")
    again = run(here / "first" / "experiment.toml", "again", report=False, in_process=True)
    assert (digests(again), again.manifest["points"]) == (digests(first), first.manifest["points"])
    assert read_study(settings).points[0].seed != saved["seed"]


def test_a_sweep_plays_each_point_as_it_would_be_played_alone(here):
    sweep = {"arms": {"players": [1, 2]}, "rewards.scale": [0.05, 0.3], "team.a.b.algorithm": ["mucb", "mdsee"]}
    team = {"name": "a.b", "algorithm": "mucb"}
    results = run(experiment(SMALL, team, arms=[3], sweep=sweep), "out", report=False, in_process=True)
    alone = experiment(SMALL, "mdsee", arms=[3, 3], rewards={"means": "uniform", "scale": 0.3})
    point = {"arms.players": 2, "rewards.scale": 0.3, "team.a.b.algorithm": "mdsee"}
    assert results.select("a.b", point).digests == play(alone, in_process=True).series[0].digests
    assert list(results.frame().columns[-3:]) == list(point)
    again = run(here / "out" / "experiment.toml", "again", report=False, in_process=True)
    assert (digests(again), again.manifest["points"]) == (digests(results), results.manifest["points"])


@pytest.mark.parametrize("name", bundled())
def test_bundled_experiments_play(name):
    results = play(name, rounds=200, trials=2, in_process=True)
    assert (results.status, {series.regret.shape[0] for series in results}) == ("complete", {2})


def test_list_shows_algorithms_parameters_and_experiments(here):
    shown = unspoken("list", cwd=here).stdout
    assert all(text in shown for text in ("mrucb-intervals ", 'estimator = "catoni"', "latent-figure-1"))


def test_init_writes_a_working_start_and_overwrites_nothing(here):
    assert unspoken("init", cwd=here).returncode == 0
    assert play(here / "experiment.toml", rounds=200).teams == ["mine", "mucb"]
    assert unspoken("init", "other", cwd=here).returncode == 0
    seeds = {
        tomllib.loads(path.read_text())["seed"]
        for path in (here / "experiment.toml", here / "other" / "experiment.toml")
    }
    assert [len(bytes.fromhex(seed)) for seed in seeds] == [16, 16]
    write(here / "agent.py", "mine")
    assert unspoken("init", cwd=here).returncode == 2
    assert (here / "agent.py").read_text() == "mine"


def test_inputs_on_two_windows_drives_are_both_copied(monkeypatch):
    monkeypatch.setattr(saving, "Path", PureWindowsPath)
    monkeypatch.setattr(saving, "os", SimpleNamespace(path=ntpath))
    code, data = PureWindowsPath("C:/lab/agent.py"), PureWindowsPath("D:/data/rows.csv")
    places = saving.copies(SimpleNamespace(files={code: None, data: None}, references={}, roots=set()))
    assert places == {code: "record/inputs/drive-0/agent.py", data: "record/inputs/drive-1/rows.csv"}


def test_switches_are_off_unless_given():
    for arguments, expected in (
        ([], {}),
        (["--no-sandbox", "--no-report", "--lockstep"], {"sandbox": False, "report": False, "lockstep": True}),
    ):
        assert given(playing.run.make_context("run", ["demo", *arguments]).params) == {
            "experiment": "demo",
            "reuse": (),
            **expected,
        }


def test_a_name_may_hold_joiners():
    name = "👨\u200d💻 می\u200cروم"
    assert play(experiment(SMALL, {"name": name, "algorithm": "random"}), in_process=True).teams == [name]
