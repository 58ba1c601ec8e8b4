"""Users' code, laid out and written as they have it, plays in the sandbox and verifies."""

import copy
import json
import os
import pickle
import platform
import resource
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.support import LATENT, MATCHING, SMALL, experiment, play, unspoken, write
from unspoken.agents import Agent
from unspoken.launch import TeamError, load, run, verify
from unspoken.launch.pettingzoo import BanditEnv

AGENT = """
{top}
from unspoken.agents import Agent

class Mine(Agent):
    groupable = True
    def act(self, state): return {arm}
"""
GAME = experiment(MATCHING, "agents/mine.py:Mine", trials=2, rounds=5)
# What setuptools leaves for an editable install: a hook, and nothing on the import path.
HOOK = """
    import importlib.util, sys
    class Finder:
        def find_spec(name, path=None, target=None):
            return importlib.util.spec_from_file_location(name, "{project}/lab/__init__.py") if name == "lab" else None
    sys.meta_path.append(Finder)
"""


def plays_best(here, top, arm="ARM", variables=None, game=GAME, **keywords):
    write(here / "agents" / "mine.py", AGENT.format(top=top, arm=arm))
    write(here / "game.toml", game)
    environment = os.environ | (variables or {})
    finished = unspoken("run", "game.toml", "--out", "out", "--no-report", cwd=here, env=environment, **keywords)
    assert finished.returncode == 0, finished.stderr
    results = load(here / "out")
    return not results.series[0].final_regret.any() and results.isolation


@pytest.mark.parametrize(
    ("top", "path"),
    [
        ("", "."),
        ("import os, sys; sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))", None),
        (
            "import sys, pathlib; ROOT = pathlib.Path(__file__).resolve().parents[1]; sys.path.append(str(ROOT))",
            ".",
        ),
        ("import sys; sys.path.append('..')", None),
    ],
)
def test_modules_elsewhere_in_a_project_travel_with_the_run(top, path, here):
    write(here / "common" / "helpers.py", "ARM = 1")
    assert plays_best(
        here, f"{top}\nfrom common.helpers import ARM", variables={"PYTHONPATH": path or "", "PYTHONSAFEPATH": "1"}
    )["landlock"]
    shutil.rmtree(here / "common")
    assert verify("out")
    assert not play(here / "out" / "experiment.toml").series[0].final_regret.any()


def test_a_module_that_cannot_be_found_comes_with_advice(here):
    write(here / "agents" / "mine.py", AGENT.format(top="import nowhere", arm=0))
    assert "set PYTHONPATH to the folder" in unspoken("run", write(here / "game.toml", GAME), cwd=here).stderr


@pytest.mark.parametrize("install", ["hook", "links"])
def test_an_editable_or_linked_package_is_open_and_the_secrets_in_it_are_not(install, here):
    package, site = here / "project" / "lab", here / "site"
    write(package / "__init__.py", "import pathlib\nARM = int(pathlib.Path(__file__).with_name('arm.txt').read_text())")
    write(package / "arm.txt", "1")
    # Links lead into an installer's cache, where nobody keeps results.
    earlier = run(experiment(SMALL, "mucb"), (package if install == "hook" else here) / "earlier", report=False).path
    data = write(package / "data.csv", "a,b,reward\n0,0,0\n1,0,1\n")
    if install == "hook":
        write(site / "sitecustomize.py", HOOK.format(project=str(package.parent)))
        write(site / "lab-1.dist-info" / "direct_url.json", json.dumps({"dir_info": {"editable": True}}))
    else:
        for target in (
            package / "__init__.py",
            package / "arm.txt",
            write(here / "project" / "lab-1.dist-info" / "METADATA", ""),
        ):
            link = site / target.relative_to(package.parent)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)
    top = f"""
from lab import ARM
for secret in {[str(data), str(earlier / "experiment.toml"), str(here / "game.toml")]}:
    try: open(secret)
    except PermissionError: continue
    raise AssertionError(secret)
"""
    game = GAME | {"arms": [2, 1], "rewards": {"data": str(data), "reward": "reward", "players": ["a", "b"]}}
    assert plays_best(here, top, "ARM * (self.briefing.player == 0)", {"PYTHONPATH": str(site)}, game)["landlock"]


def test_numba_may_be_asked_to_cache(here):
    top = "import numba\n@numba.njit(cache=True)\ndef one(): return 1\n"
    top += "@numba.vectorize(cache=True)\ndef same(x): return x"
    assert plays_best(here, top, "same(one())", game=GAME | {"arms": [2], "rewards": {"means": [0, 1], "scale": 0}})


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the call is made by its number")
def test_a_shared_futex_can_be_woken_as_cpp_futures_and_so_jax_need(here):
    top = "import ctypes\nWOKEN = ctypes.CDLL(None).syscall(202, ctypes.byref(ctypes.c_int()), 1, 1)"
    assert plays_best(here, top, "WOKEN + 1")["seccomp"]


def test_a_large_stack_limit_does_not_use_up_the_memory_cap(here):
    def enlarge():
        resource.setrlimit(resource.RLIMIT_STACK, (2**31, resource.RLIM_INFINITY))

    assert plays_best(here, "", "1", preexec_fn=enlarge)["memory_cap"]


@pytest.mark.parametrize(
    ("system", "landlock"),
    [
        ("import landlock\ndef refuse(): int('21+')\nlandlock.Ruleset = refuse", False),
        (
            "import pyseccomp\nknown = pyseccomp.resolve_syscall\npyseccomp.resolve_syscall = "
            "lambda arch, name: -1 if name in ('rseq', 'faccessat2', 'clone3', 'statx') else known(arch, name)",
            True,
        ),
    ],
    ids=["no Landlock on a kernel with a plus in its name", "an old libseccomp"],
)
def test_older_systems_get_what_they_have(system, landlock, here):
    variables = {"PYTHONPATH": str(write(here / "site" / "sitecustomize.py", system).parent)}
    isolation = plays_best(here, "import threading\nthreading.Thread().start()", "1", variables)
    assert (isolation["landlock"], isolation["seccomp"]) == (landlock, True)


def test_act_may_return_any_one_integer():
    class Mine(Agent):
        groupable, round = True, 0

        def act(self, state):
            self.round += 1
            forms = np.array([1]), np.array([[1]]), np.array(1), np.uint8(1), np.True_, True, [1], np.ones(2, int)
            return forms[self.round % len(forms)]

    assert play(experiment(MATCHING, Mine), in_process=True).series[0].final_regret == 0


def test_a_seed_that_is_too_large_points_to_one_that_fits():
    class Mine(Agent):
        def __init__(self, briefing, seed):
            self.rng = np.random.RandomState(getattr(briefing, seed))

        def act(self, state):
            return self.rng.randint(2)

    teams = [{"name": seed, "algorithm": Mine, "params": {"seed": seed}} for seed in ("private_seed", "private_seed32")]
    with pytest.raises(TeamError, match="use `shared_seed32` or `private_seed32`") as error:
        play(experiment(MATCHING, *teams), in_process=True)
    assert [series.team for series in error.value.results] == ["private_seed32"]


def test_a_reply_that_is_too_large_is_named(monkeypatch):
    class Mine(Agent):
        def act(self, state):
            for value in range(100_000):
                self.record("value", value)
            return 0

    monkeypatch.setattr("unspoken.protocol.messages.MAX_MESSAGE_BYTES", 2**20)
    with pytest.raises(TeamError, match="a Reply of 2 MB is over the limit of 1 MB"):
        play(experiment(MATCHING, Mine), in_process=True)


def test_a_scripts_class_may_be_made_by_a_call_and_use_numba_and_cached_properties(here):
    script = """
        import functools, numba
        from unspoken.agents import Agent
        from unspoken.launch import run, verify

        @numba.njit
        def double(x): return 2 * x

        class Base(Agent):
            groupable = True
            @functools.cached_property
            def arm(self): return int(double(self.half))
            def act(self, state): return self.arm

        game = {"rounds": 5, "trials": 2, "arms": [2], "rewards": {"means": [0, 1], "scale": 0}}
        results = run(game | {"team": [{"algorithm": type("Variant", (Base,), {"half": 0.5})}]}, report=False)
        print(results["Variant"].final_regret, bool(verify(results)))
    """
    finished = subprocess.run([sys.executable, write(here / "script.py", script)], capture_output=True, text=True)
    assert finished.stdout == "[0. 0.] True\n", finished.stderr


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copied_environment_goes_on_by_itself(duplicate):
    env, actions = BanditEnv(LATENT | {"rounds": 20}, "B", render_mode="ansi"), {"player_0": 1, "player_1": 0}
    env.reset(seed=1)
    env.step(actions)
    twin = duplicate(env)
    rewards = [[one.step(actions)[1] for _ in range(19)] for one in (env, twin)]
    assert (rewards[0], env.regret, twin.agents) == (rewards[1], twin.regret, [])
    assert twin.render().startswith("round 19: state")
    assert "arms (1, 0)" in twin.render()
