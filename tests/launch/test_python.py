"""Using the project from Python: typed experiments, classes from scripts and notebooks, and the check on an agent."""

import subprocess
import sys

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from tests.support import LATENT, SMALL, digests, experiment, play, write
from unspoken.agents import Agent, GroupAgent, Orders
from unspoken.launch import Experiment, InputError, Rewards, Team, TeamError, check_agent, load, run, verify
from unspoken.launch.pettingzoo import BanditEnv

SCRIPT = """
import collections, dataclasses, enum, functools, logging, os
from random import random
import numpy as np
from numpy import sqrt
from helper import double
from unspoken.agents import Agent
from unspoken.launch import run, verify

print("the script runs once")
MEANS = np.array([0.0, 0.125, 0.25, 1.0])
ARMS, PAIR = (2, 2), [0.5, 0.25]
ARM = 1

@dataclasses.dataclass
class Memory:
    visits: int = 0

log, Pair, Phase = logging.getLogger("mine"), collections.namedtuple("Pair", "a b"), enum.Enum("Phase", "early late")

@functools.cache
def choose():
    log.debug("%s", Pair(Phase.early, 0))
    return int(double(ARM) / sqrt(4))

class Mine(Agent):
    weights = (0.5, 0.25)
    windows, copy, settings = (2, 2), [0.5, 0.25], {"arms": [2, 2], "radius": sqrt(ARM)}

    def __init__(self, briefing, spans=[1, 2]):
        super().__init__(briefing)
        self.memory = Memory()

    def act(self, state):
        self.record("pid", os.getpid())
        self.record("roll", random())
        return choose()

game = {"rounds": 20, "trials": 2, "arms": [2, 2], "rewards": {"means": MEANS, "scale": 0}}
results = run(game | {"team": [{"algorithm": Mine}]}, "out", report=False)
print(results["Mine"].final_regret, len({os.getpid(), *results["Mine"].metrics["pid"].ravel()}))
assert len({*results["Mine"].metrics["roll"][:, 0, -1]}) == 2
"""


def script(source, here):
    write(here / "helper.py", "def double(x): return 2 * x")
    return subprocess.run(
        [sys.executable, write(here / "script.py", source)], capture_output=True, text=True, timeout=100
    )


def test_a_class_from_an_unguarded_script(here):
    finished = script(SCRIPT, here)
    assert finished.stdout.splitlines() == ["the script runs once", "[0. 0.] 5"], finished.stderr
    assert finished.returncode == 0, finished.stderr
    assert not any(b"0.125" in path.read_bytes() for path in here.glob("out/record/inputs/*"))
    assert verify("out")


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("return choose()", "return int(MEANS.argmax() > 1)", "`MEANS` (ndarray)"),
        ("double(ARM)", "[MEANS[arm] for arm in (0, 1)][0]", "`MEANS` (ndarray)"),
        ("weights = (0.5, 0.25)", "weights = MEANS.tolist()", "`MEANS` (ndarray)"),
        ("def choose():", "def choose(table=MEANS):", "`a default of choose` (ndarray)"),
        ("double(ARM)", "ARMS[0]", "`ARMS` (tuple)"),
        ("ARM = 1", "ARM = np.array(1)", "`ARM` (ndarray)"),
        ("visits: int = 0", "seen: list = dataclasses.field(default_factory=lambda: list(MEANS))", "`MEANS` (ndarray)"),
        ("weights = (0.5, 0.25)", "BEST = PAIR.index(0.5)", "`PAIR` (list)"),
        ("weights = (0.5, 0.25)", "weights = [PAIR[arm] for arm in (0, 1)]", "`PAIR` (list)"),
        ("briefing, spans=[1, 2]", "briefing, spans=PAIR", "`PAIR` (list)"),
        ("game = {", "Mine.settings['more'] = PAIR\ngame = {", "`Mine.settings` (dict)"),
        ("game = {", "Mine.later = PAIR\ngame = {", "`Mine.later` (list)"),
    ],
)
def test_a_class_may_not_bring_containers_from_its_surroundings(old, new, name, here):
    assert f"Mine uses {name} from the script" in script(SCRIPT.replace(old, new), here).stderr
    assert not (here / "out").exists()


def test_a_class_from_a_notebook_cell_shows_its_own_traceback(here):
    cells = [
        "from unspoken.agents import Agent\nfrom unspoken.launch import run, TeamError",
        "class Mine(Agent):\n    spans = [1, 2]\n    def act(self, state):\n        return 1 // state",
        f"game = {experiment(SMALL, trials=1)} | dict(team=[dict(algorithm=Mine)])",
        "try: run(game, report=False)\nexcept TeamError as error: print(error)",
    ]
    notebook = f"""
        from IPython.core.interactiveshell import InteractiveShell
        for cell in {cells}:
            InteractiveShell.instance().run_cell(cell, store_history=True)
    """
    shown = script(notebook, here).stdout
    assert "player 0 failed in round 0 of trial 0" in shown
    assert "line 4, in act\n    return 1 // state" in shown


def test_a_closure_is_refused_too():
    means = [0.1, 0.9]

    class Mine(Agent):
        def act(self, state):
            return int(np.argmax(means))

    with pytest.raises(InputError, match=r"Mine uses `means` \(list\)"):
        play(experiment(SMALL, Mine))


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: Rewards(means=[1, "x"]), "rewards.means: entry 1 must be a number"),
        (lambda: Team(algorithm="mucb", parms={}), r"team.parms: unknown key. Did you mean `params`"),
        (
            lambda: Experiment(rounds=0, trials=1, rewards={}, team={"algorithm": "mucb"}),
            "rounds: must be a whole number",
        ),
    ],
)
def test_a_typed_table_names_bad_input_at_once(make, complaint):
    with pytest.raises(InputError, match=f"^{complaint}"):
        make()


def test_a_typed_experiment_gives_arrays_frames_and_figures(here):
    typed = Experiment(
        rounds=300,
        trials=3,
        seed=1,
        arms=(2, 3),
        rewards=Rewards(means="uniform", scale=0.1),
        team=[Team(algorithm="mucb")],
    )
    results = run(typed, report=False, in_process=True)
    assert digests(load(results.path)) == digests(play(experiment(SMALL, "mucb"), in_process=True))
    assert results.frame()["regret"].tolist() == results["mucb"].final_regret.tolist()
    assert np.array_equal(results.figure().axes[0].lines[0].get_ydata(), results["mucb"].regret.mean(axis=0))
    assert results.figure()._repr_png_().startswith(b"\x89PNG")
    assert "mucb" in repr(results)
    assert all(part in results._repr_html_() for part in ("<table>", "data:image/png", "Not isolated"))


def test_a_failed_team_raises_with_the_others_results(zoo):
    with pytest.raises(TeamError, match="illegal arm") as error:
        play(experiment(SMALL, {"algorithm": "zoo.py:Breaks", "params": {"how": "fraction"}}, "mucb"), in_process=True)
    assert [series.team for series in error.value.results] == ["mucb"]


def test_the_check_passes_a_sound_agent_and_names_each_fault(zoo):
    class Stubborn(GroupAgent):
        def observe(self, seen):
            pass

        def decide(self, request):
            return Orders(request.cells, request.visits % 6, visits=5)

    check_agent("unspoken.agents.algorithms.latent.multiple_k_intervals_b:MultipleKIntervalsB", latent=True, rounds=200)
    with pytest.raises(AssertionError, match="illegal arm"):
        check_agent("zoo.py:Breaks", params={"how": "too_large"})
    with pytest.raises(AssertionError, match="does not repeat its own actions"):
        check_agent("zoo.py:Unseeded", rounds=100)
    with pytest.raises(AssertionError, match="disagree with lockstep in trial 0, by round 2"):
        check_agent(Stubborn, rounds=100)


@pytest.mark.parametrize("problem", ["A", "B", "C", "full"])
@pytest.mark.parametrize("game", [SMALL, LATENT | {"rounds": 50, "latent": {"states": 3, "nature": "chaser"}}])
def test_pettingzoos_own_checks(game, problem):
    parallel_api_test(BanditEnv(game, problem), num_cycles=400)
    parallel_seed_test(lambda: BanditEnv(game, problem), num_cycles=400)


def test_pettingzoo_plays_the_same_trials_as_a_run():
    class Echo(Agent):
        groupable, problem, arm = True, "B", 0

        def act(self, state):
            return (self.arm + state) % 2

        def observe(self, observation):
            self.arm = int(observation.reward > 0.5) + observation.joint_action[0]

    game, regrets = LATENT | {"rounds": 100}, []
    env = BanditEnv(game, "B")
    for seed in (1, None, None):
        seen, arms = env.reset(seed=seed)[0], dict.fromkeys(env.agents, 0)
        while env.agents:
            seen, rewards, *_ = env.step({name: (arm + seen[name]["state"]) % 2 for name, arm in arms.items()})
            assert all(env.observation_space(name).contains(seen[name]) for name in seen)
            arms = {name: int(reward > 0.5) + seen[name]["joint_action"][0] for name, reward in rewards.items()}
        regrets.append(env.regret)
    assert regrets == play(experiment(game, Echo), in_process=True).series[0].final_regret.tolist()


def test_an_agent_defined_in_a_users_own_test_file(here):
    source = """
        from unspoken.agents import Agent
        from unspoken.launch import check_agent

        class Mine(Agent):
            groupable, arm = True, 0
            def act(self, state): return self.arm

        def test_mine(): check_agent(Mine, rounds=20)
    """
    write(here / "test_mine.py", source)
    finished = script(
        "import test_mine as mine\nmine.test_mine()\nmine.Mine.arm = 1\nprint('ok')\nmine.test_mine()", here
    )
    assert finished.stdout == "ok\n", finished.stderr
    assert "its `arm` is 1 here, but 0 in its file" in finished.stderr


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"team": [{"algorithm": "mrucb-a", "params": {"gamma": None}}]}, "may hold only numbers"),
        ({"team": [{"algorithm": "mrucb-a", "params": {"table": {0: 1}}}]}, "must have text for keys"),
        ({"sweep": {"latent": [None, {"states": 2, "clusters": 2}]}}, "cannot list None"),
    ],
)
def test_what_a_saved_experiment_could_not_hold_is_refused(changes, complaint):
    with pytest.raises(InputError, match=complaint):
        play(experiment(SMALL, "mucb") | changes)


def test_swept_values_keep_the_form_in_which_they_were_given(zoo):
    means = [{"best": 1, "gap": gap} for gap in np.array([0.5, 1])]
    sweep = {"rewards.means": means, "team.mucb.algorithm": ["mucb", "zoo.py:Unseeded"]}
    results = play(experiment(SMALL, "mucb", sweep=sweep, rounds=5), in_process=True)
    assert results.select("mucb", {"rewards.means": means[1], "team.mucb.algorithm": "zoo.py:Unseeded"}).point == 3
