import os

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.agents.random_games")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait on deadlines."""
    return min(os.cpu_count() + 1, 9)


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
