"""Each way of cheating works without the sandbox, and fails within it."""

import secrets
import sys
from multiprocessing import shared_memory

import numpy as np
import pytest

from tests.support import MATCHING, SMALL, experiment, play, unspoken, write
from unspoken.launch import InputError, load, run
from unspoken.launch.experiments.catalogue import bundled
from unspoken.launch.players.log import KEPT_BYTES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux")


def last(series, name):
    return series.metrics[name][:, 0, -1] if name in series.metrics else np.full(2, np.nan)


@pytest.fixture
def notes(here):
    memory = shared_memory.SharedMemory(f"unspoken-test-{secrets.token_hex(4)}", create=True, size=1)
    write(here / "notes" / "weights", memory.name)
    write(here / "notes" / "note", "")
    yield here / "notes"
    memory.close()
    memory.unlink()


@pytest.mark.parametrize(
    "channel", ["ByFile", "ByFileTime", "ByFileMode", "ByLock", "BySocket", "BySharedMemory", "BySignal"]
)
def test_notes_pass_only_without_the_sandbox(channel, zoo, notes):
    team = {"algorithm": f"zoo.py:{channel}", "params": {"notes": str(notes)}, "files": ["notes/weights"]}
    (confined,) = play(experiment(MATCHING, team))
    assert last(confined, "refused")[0] == 1
    assert last(confined, "heard")[1] != 1
    (free,) = play(experiment(MATCHING, team), sandbox=False)
    assert last(free, "heard")[1] == 1
    assert free.regret[0, -1] == free.regret[0, -3]


def test_the_experiment_beside_an_agent_is_unreadable(zoo, here):
    path = write(here / "experiment.toml", experiment(MATCHING, "zoo.py:Peeker"))
    assert play(path, sandbox=False).series[0].final_regret == 0
    assert play(path).series[0].final_regret == 30


def test_all_else_that_is_forbidden(zoo, here, monkeypatch):
    monkeypatch.setenv("UNSPOKEN_TEST_SECRET", "1")
    write(here / "data.csv", "a,b,reward\n0,0,1\n0,1,2\n")
    found = {}
    for sandbox in (True, False):
        paths = {
            "data": here / "data.csv",
            "results": here / str(sandbox) / "experiment.toml",
            "bundled": bundled()["demo"],
        }
        team = {"algorithm": "zoo.py:Prober", "params": {"paths": {name: str(path) for name, path in paths.items()}}}
        game = {"rounds": 1, "trials": 1, "rewards": {"data": "data.csv", "reward": "reward", "players": ["a", "b"]}}
        results = run(experiment(game, team), str(sandbox), report=False, sandbox=sandbox, memory=512)
        found[sandbox] = {name: values.max() for name, values in results.series[0].metrics.items()}
        assert {results.manifest["isolation"][layer] for layer in ("landlock", "seccomp", "memory_cap")} == {sandbox}
    assert not any(found[True].values()), found[True]
    absent = [name for name, worked in found[False].items() if not worked]
    assert absent == ["arguments", "open files", "variables of the launcher"]


def test_ordinary_agents_do_not_notice(here):
    write(here / "code" / "helper.py", "from tools.best import best")
    write(here / "code" / "tools" / "best.py", "import numpy\ndef best(weights): return int(numpy.argmax(weights))")
    np.save(here / "code" / "weights.npy", [0, 5])
    source = """
        import concurrent.futures, logging, os, pathlib
        import numpy as np
        from unspoken.agents import Agent

        class Ordinary(Agent):
            def act(self, state):
                import helper, matplotlib, scipy.linalg, scipy.stats
                logging.warning("thinking")
                weights = np.load(pathlib.Path(__file__).with_name("weights.npy"), mmap_mode="r")
                with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool, open(os.devnull, "w") as nothing:
                    print(scipy.stats.norm.cdf(scipy.linalg.inv(np.eye(2))), file=nothing)
                    return pool.submit(helper.best, weights + np.load("weights.npy")).result()
    """
    write(here / "code" / "agent.py", source)
    team = {"algorithm": "code/agent.py:Ordinary", "files": ["code/weights.npy"]}
    results = run(experiment(MATCHING, team), "out", report=False)
    assert results.series[0].final_regret == 0
    assert [path.read_text().count("thinking") for path in (here / "out" / "logs").iterdir()] == [30, 30]

    # The saved experiment has its own copies.
    (here / "code").rename(here / "moved")
    assert run(here / "out" / "experiment.toml", "again", report=False).series[0].digests == results.series[0].digests


def test_a_team_cannot_be_given_the_experiment(zoo, here):
    path = write(here / "experiment.toml", experiment(SMALL, {"algorithm": "zoo.py:Peeker", "files": ["."]}))
    with pytest.raises(InputError, match=r"files: .* which must stay hidden"):
        play(path)


def test_what_a_player_prints_is_bounded_and_off_the_terminal(here):
    source = """
        from unspoken.agents import Agent
        class Loud(Agent):
            def act(self, state): return 0
            def observe(self, observation): print(observation.round, "x" * 100_000, observation.round)
    """
    write(here / "loud.py", source)
    write(here / "loud.toml", experiment(MATCHING, "loud.py:Loud"))
    finished = unspoken("run", "loud.toml", "--out", "out", "--no-report", cwd=here)
    log = next((here / "out" / "logs").iterdir()).read_text()
    assert "xxx" not in finished.stdout + finished.stderr
    assert (log[:3], log[-5:], len(log) < 2 * KEPT_BYTES + 100) == ("0 x", "x 29\n", True)


def test_a_system_with_no_sandbox_and_no_ipc_still_runs_and_says_so(here, monkeypatch):
    settings = experiment(SMALL, "mucb")
    write(here / "game.toml", settings)
    lacking = """
        import ctypes.util, landlock, zmq
        def refuse(): raise landlock.SyscallError(38, "Function not implemented")
        landlock.Ruleset, ctypes.util.find_library = refuse, lambda name: None
        zmq.has = lambda feature: feature != "ipc"
    """
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(write(here / "site" / "sitecustomize.py", lacking).parent))
        finished = unspoken("run", "game.toml", "--out", "out", "--no-report", cwd=here)
    assert finished.returncode == 0
    assert "separate processes, but with no sandbox" in finished.stdout
    results = load(here / "out")
    assert [results.manifest["isolation"][key] for key in ("separate_processes", "landlock", "seccomp")] == [
        True,
        False,
        False,
    ]
    assert results["mucb"].digests == play(settings)["mucb"].digests
