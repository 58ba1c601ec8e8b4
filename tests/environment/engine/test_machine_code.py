"""The rules are compiled once, and their cache is never trusted blindly."""

import os
import subprocess
import sys

import pytest

from tests.support import SMALL, experiment, play, write
from unspoken.environment.engine import machine_code


@pytest.fixture
def folders(tmp_path, monkeypatch):
    folders = [tmp_path / "beside", tmp_path / "user"]
    monkeypatch.setattr(machine_code, "_cache_folders", lambda: folders)
    return folders


def test_the_rules_compile_whatever_numba_is_told_and_never_import_it_here(here):
    program = f"""
        import pathlib, sys
        from unspoken.environment.engine import machine_code
        from unspoken.launch import run

        machine_code._cache_folders = lambda: [pathlib.Path("cache")]
        print(run({experiment(SMALL, "mucb")}, report=False, jobs=1)["mucb"].digests, "numba" in sys.modules)
    """
    output = subprocess.check_output(
        [sys.executable, write(here / "first.py", program)], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, text=True
    )
    assert output == f"{play(experiment(SMALL, 'mucb'))['mucb'].digests} False\n"
    assert len(list(here.glob("cache/*"))) == 1


def test_code_is_kept_by_what_it_came_from(folders):
    assert machine_code._cached("one", lambda: b"first") == b"first"
    assert machine_code._cached("one", lambda: b"second") == b"first"
    assert machine_code._cached("other", lambda: b"third") == b"third"


@pytest.mark.parametrize("kept", [0, 20, -1])
def test_a_damaged_file_is_made_again(kept, folders):
    machine_code._cached("rule", lambda: b"first")
    (file,) = folders[0].iterdir()
    file.write_bytes(file.read_bytes()[:kept])
    assert machine_code._cached("rule", lambda: b"second") == b"second"
    assert machine_code._cached("rule", lambda: b"third") == b"second"


def test_folders_that_cannot_be_written_are_passed_over(folders):
    folders[0].write_text("a file in the folder's place")
    machine_code._cached("rule", lambda: b"first")
    assert machine_code._cached("rule", lambda: b"second") == b"first"
    folders.pop()
    assert machine_code._cached("rule", lambda: b"third") == b"third"
