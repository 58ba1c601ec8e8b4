"""What is accepted runs in the memory that it needs, and the rest is refused at once."""

import resource
import subprocess
import tracemalloc

import pytest

from tests.support import SMALL, experiment, play, unspoken, write
from unspoken.agents import Script, pull
from unspoken.launch import InputError, load, run
from unspoken.launch.running import capacity
from unspoken.launch.storage.csv_files import altered_tables

MANY_CELLS = experiment(SMALL, "mucb", arms=[32, 32, 32], latent={"states": 1024, "clusters": 4}, rounds=200, trials=1)
TEAMS = [{"name": str(number), "algorithm": "random"} for number in range(10)]


def test_the_largest_table_is_played_under_a_cap(here):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (800 * 2**20,) * 2)

    finished = unspoken("run", write(here / "game.toml", MANY_CELLS), "--no-report", cwd=here, preexec_fn=cap)
    assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize(
    ("settings", "options", "gigabytes", "complaint"),
    [
        (
            MANY_CELLS,
            {"memory": 256},
            16,
            'each player of team "mucb" needs about 5.. MB of memory, and may take 256 MB',
        ),
        (MANY_CELLS, {}, 1, "needs about 2.. GB of memory with its 3 players, so 1 would not fit in 1.0 GB"),
        (MANY_CELLS | {"trials": 9}, {"jobs": 9}, 8, "so 9 would not fit in 8.0 GB. Use --jobs 3"),
        (
            experiment(SMALL, *TEAMS, trials=100_000, sweep={"rounds": list(range(1000, 1100))}),
            {},
            64,
            "the results of 100,000,000 trials",
        ),
        (
            experiment(SMALL, "split-commit", arms=[64, 64], latent={"states": 4000, "clusters": 1000}),
            {},
            16,
            "499,500 pairs of clusters × 4,096 joint arms, and the limit is",
        ),
    ],
)
def test_what_does_not_fit_is_refused_before_anything_starts(settings, options, gigabytes, complaint, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)
    monkeypatch.setattr(capacity, "machine_memory", lambda: gigabytes * 2**30)
    with pytest.raises(InputError, match=complaint):
        play(settings, **options)


def test_recorded_values_are_written_a_little_at_a_time(here):
    class Recording(Script):
        def play(self, state):
            for name in range(10):
                self.record(str(name), name)
            return pull(0)

    run(experiment(SMALL, Recording, arms=[1], rounds=10, trials=4000), "out", report=False, in_process=True)
    tracemalloc.start()
    assert not altered_tables(load("out"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 11e6
