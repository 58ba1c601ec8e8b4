import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support import LATENT, MATCHING, SMALL, experiment, unspoken, write
from unspoken import agents
from unspoken.agents import Script, pull
from unspoken.agents.catalogue import BUILT_IN
from unspoken.launch import InputError, resume, run, verify
from unspoken.launch.replay import diagnosis
from unspoken.launch.replay.costliest import costliest_stretch
from unspoken.launch.replay.diagnosis import FAILED, FOREIGN
from unspoken.launch.replay.verification import DAMAGED, PASSED

LEARNER = """
    from unspoken.agents import Agent

    class Learner(Agent):
        problem = "B"
        groupable = True
        last = 0.0

        def act(self, state):
            self.record("last", self.last)
            return int(self.last > 0.5)

        def observe(self, observation):
            self.last = observation.reward
"""


@pytest.fixture(scope="module")
def honest_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("honest")
    write(folder / "learner.py", LEARNER)
    path = write(folder / "game.toml", experiment(SMALL, {"name": "mine", "algorithm": "learner.py:Learner"}))
    return run(path, folder / "out", report=False).path


@pytest.fixture
def honest(honest_run, here):
    return shutil.copytree(honest_run, here / "out")


def statuses(result):
    return [verdict.status for verdict in result.verdicts]


@pytest.mark.parametrize("algorithm", [name for name, code in BUILT_IN.items() if ".collisions." not in code.module])
def test_every_built_in_passes(algorithm, here):
    game = LATENT | {"rounds": 16_000, "arms": [1, 4], "latent": {"assignment": [0, 1, 0], "nature": "chaser"}}
    result = verify(run(experiment(game, algorithm, trials=2), report=False))
    assert result, str(result)
    assert [verdict.trials for verdict in result.verdicts] == [2, 2]


def test_the_command_prints_a_table(honest, here):
    finished = unspoken("verify", "out", cwd=here)
    assert finished.returncode == 0
    assert [line.split() for line in finished.stdout.splitlines()[2:4]] == [
        ["mine", str(player), "passed", "3"] for player in (0, 1)
    ]


def test_signalling_by_sleep_gets_through_the_sandbox_and_fails(zoo, here):
    results = run(
        experiment(MATCHING, {"algorithm": "zoo.py:BySleeping", "params": {"notes": ""}}), "out", report=False
    )
    assert results.series[0].final_regret == 2
    finished = unspoken("verify", "out", cwd=here)
    assert finished.returncode == 1
    assert "player 1: its replay first differs in trial 0, round 2. Likely causes: a side channel" in finished.stdout
    assert "player 0:" not in finished.stdout


def test_pooling_trials_fails_at_any_point_of_a_sweep(zoo):
    sweep = {"team.mine.algorithm": ["zoo.py:Steady", "zoo.py:Pooler", "mucb"]}
    settings = experiment(SMALL, {"name": "mine", "algorithm": "mucb", "problem": "A"}, arms=[2], sweep=sweep)
    result = verify(run(settings, report=False))
    assert statuses(result) == [FAILED]
    assert all(text in str(result) for text in ("zoo.py:Pooler", "carries knowledge between the trials"))


def test_a_global_generator_in_an_unwatched_run_is_named(here, monkeypatch):
    write(here / "dice.py", LEARNER.replace("int(self.last > 0.5)", "__import__('random').randrange(2)"))
    monkeypatch.setattr("unspoken.agents.runtime.sharing.SharingCheck.check", lambda self: None)
    shown = str(verify(run(experiment(SMALL, "dice.py:Learner", arms=[2]), report=False, in_process=True)))
    assert ("global generator of `random`" in shown, "side channel" in shown) == (True, False)


def test_a_changed_built_in_is_named_and_is_not_resumed(here, monkeypatch):
    write(here / "game.toml", experiment(SMALL, "mrucb-a", arms=[2]))
    copy = shutil.copytree(Path(agents.__file__).parents[1], here / "edited" / "unspoken")
    monkeypatch.setenv("PYTHONPATH", str(copy.parent))
    assert unspoken("run", "game.toml", "--out", "out", "--no-report", cwd=here).returncode == 0
    path = copy / "agents" / "algorithms" / "heavy_tailed" / "mrucb_a.py"
    path.write_text(path.read_text("utf-8").replace("pull(leader,", "pull(1 - leader,"), "utf-8")
    resumed, verified = unspoken("resume", "out", "--trials", 4, cwd=here), unspoken("verify", "out", cwd=here)
    assert (resumed.returncode, "source of the built-in algorithms changed" in resumed.stderr) == (2, True)
    assert (verified.returncode, "a changed built-in" in verified.stdout, "side channel" in verified.stdout) == (
        1,
        True,
        False,
    )


def test_a_class_stored_by_another_python_is_not_run(here, monkeypatch):
    class Mine(agents.Agent):
        def act(self, state):
            return 0

    results = run(experiment(SMALL, Mine, trials=1, rounds=5), report=False)
    for module in ("replay.diagnosis", "replay.verification", "storage.folder"):
        monkeypatch.setattr(f"unspoken.launch.{module}.PYTHON", "3.99")
    result = verify(results)
    assert (statuses(result), "another Python version" in str(result)) == ([FOREIGN, FOREIGN], True)
    with pytest.raises(InputError, match="bytecode of Python 3"):
        resume(results.path, trials=2)


@pytest.mark.parametrize(
    ("algorithm", "seed", "guessable"),
    [("zoo.py:Steady", 1, True), ("zoo.py:Steady", "0" * 32, True), ("zoo.py:Steady", None, False), ("mucb", 1, False)],
)
def test_the_verdict_says_when_a_users_code_could_guess_the_seed(algorithm, seed, guessable, zoo):
    result = verify(run(experiment(SMALL, algorithm, seed=seed, trials=1, rounds=5, arms=[2]), report=False))
    assert result
    assert ("the seed can be guessed" in str(result), "Verified" in str(result)) == (guessable, not guessable)


def test_unseeded_randomness_fails_unless_the_machine_differs(zoo, monkeypatch):
    results = run(experiment(SMALL, "zoo.py:Unseeded"), report=False)
    shown = str(verify(results))
    assert ("unseeded randomness" in shown, "side channel" in shown) == (True, False)
    monkeypatch.setattr(diagnosis, "machine", lambda: {"numpy": "0.1", "arithmetic": "other"})
    assert statuses(verify(results)) == [FOREIGN, FOREIGN]


def test_changed_code_is_named(honest):
    copy = honest / "record" / "inputs" / "learner.py"
    copy.write_text(copy.read_text().replace("> 0.5", "< 0.5"))
    result = verify(honest)
    assert (result.verdicts[0].status, result.verdicts[0].trial, result.verdicts[0].round) == (FAILED, 0, 0)
    assert "Likely cause: changed agent code" in str(result)


@pytest.mark.parametrize(
    "pattern", ["record/groups/*.actions", "record/groups/*.outcome", "experiment.toml", "trials.csv"]
)
@pytest.mark.parametrize("damage", ["flip", "delete"])
def test_damage_is_not_called_cheating(honest, pattern, damage):
    (path,) = honest.glob(pattern)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content) if damage == "flip" else path.unlink()
    result = verify(honest)
    assert not result
    assert set(statuses(result)) <= {PASSED, DAMAGED}
    assert "damaged" in str(result).lower()


def test_the_record_of_random_play_is_under_a_byte_a_round(here):
    results = run(experiment(SMALL, "random", arms=[3, 3, 3], rounds=200_000), report=False)
    assert sum(path.stat().st_size for path in results.path.glob("record/groups/*")) < 0.7 * 600_000


def rows(finished):
    assert finished.returncode == 0, finished.stderr
    return [line.split() for line in finished.stdout.splitlines()[4:]]


def test_trace_shows_a_signal(here):
    results = run(experiment(LATENT, "multiple-k-intervals-b"), "out", report=False)
    first = results.series[0].first_disagreement[1]
    (row,) = rows(unspoken("trace", "out", "--trial", 1, "--rounds", first, cwd=here))
    assert row[4] == row[2][0] + "," + row[3][2]  # each player's own coordinate is played
    assert {"signal", "removals=1"} <= set(row)


def test_trace_goes_to_the_costliest_stretch(here):
    class Lapses(Script):
        def play(self, state):
            yield pull([0, 3, 1, 3, 2], repeats=[10, 14_980, 50, 100, 15])
            return 3

    run(experiment(MATCHING, Lapses, rounds=16_000, rewards={"means": [0, 0.5, 0, 1], "scale": 0}), "out", report=False)
    finished = unspoken("trace", "out", cwd=here)
    assert "costliest stretch is rounds 14,990 to 15,154, which lose 40 of 50." in finished.stdout
    assert [(row[0], *row[-2:]) for row in rows(finished)[3:5]] == [("14989", "1,1", "0"), ("14990", "1,1", "0.5")]


@pytest.mark.parametrize("seed", range(5))
def test_the_costliest_stretch_is_the_best_of_all_however_blocks_are_cut(seed):
    gaps = np.random.default_rng(seed).random(60) ** 6
    spans = [range(*ends) for ends in itertools.combinations(range(61), 2)]
    best = max(spans, key=lambda span: (gaps[span] - gaps.mean()).sum())
    assert costliest_stretch(np.split(gaps, 6), 2 * gaps.mean()) == (best, pytest.approx(gaps[best].sum()))


def test_trace_shows_a_player_only_its_own_view(honest, here):
    everything = rows(unspoken("trace", "out", "--team", "mine", "--trial", 2, "--rounds", "100:104", cwd=here))
    own = rows(unspoken("trace", "out", "--trial", 2, "--rounds", "100:104", "--player", 1, cwd=here))
    assert [row[0] for row in own] == ["100", "101", "102", "103"]
    assert [row[5] for row in own] == [row[6] for row in everything]
    assert not {row[5] for row in everything} & {cell for row in own for cell in row}
    assert float(own[1][6].removeprefix("last=")) == pytest.approx(float(own[0][5]), rel=1e-3)


def test_trace_stops_in_the_agents_code(honest, here):
    finished = unspoken(
        "trace", "out", "--rounds", "50:52", "--player", 0, "--pdb", cwd=here, input="p f'{self.last:.6g}!'\nc\n"
    )
    assert "learner.py(10)act()" in finished.stdout
    assert '-> self.record("last", self.last)' in finished.stdout
    shown = finished.stdout.split("'")[1].removesuffix("!")
    assert f"last={shown}" in finished.stdout.splitlines()[-2]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--team", "min"], "Did you mean `mine`"),
        (["--trial", 3], "0 to 2"),
        (["--rounds", "300:310"], "within 0:300"),
        (["--player", 2], "0 to 1"),
    ],
)
def test_trace_names_bad_input(honest, here, arguments, complaint):
    finished = unspoken("trace", "out", *arguments, cwd=here)
    assert (finished.returncode, complaint in finished.stderr) == (2, True)


@pytest.mark.parametrize("has_init", [True, False])
def test_an_agent_in_a_package_that_reads_a_file_by_its_full_path(has_init, here):
    source = """
        from unspoken.agents import Agent
        from algorithms.reading import read
        from . import reading
        class Mine(Agent):
            groupable = True
            def __init__(self, briefing, path): self.arm = read(path)
            def act(self, state): return self.arm
    """
    write(here / "algorithms" / "mine.py", source)
    write(here / "algorithms" / "reading.py", "def read(path): return int(open(path).read())")
    if has_init:
        write(here / "algorithms" / "__init__.py", "")
    path = write(here / "algorithms" / "arm.txt", "1")
    team = {"algorithm": "algorithms.mine:Mine", "files": [path], "params": {"path": str(path)}}
    run(experiment(SMALL, team, trials=1, rounds=5), "out", report=False)
    (here / "algorithms" / "mine.py").unlink()
    assert resume("out", trials=2, report=False).status == "complete"
    assert verify("out")
