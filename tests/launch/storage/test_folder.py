"""The results folder loses nothing and misleads nobody, whatever is done to it or to the command's output."""

import errno
import json
import os
import shlex
import shutil
import subprocess

import pytest

from tests.support import COMMAND, SMALL, digests, experiment, unspoken, write
from unspoken.launch import InputError, TeamError, load, report, resume, run, verify

GAME = experiment(SMALL, "mucb", arms=[2], rounds=50, trials=4)


@pytest.fixture
def out(here):
    results = run(GAME, "out", report=False, in_process=True, group_size=2)
    write(here / "out" / "report.html", "four trials")
    return results


def tables(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.csv")}


@pytest.mark.parametrize("lost", ["record/groups", "record/groups/point-0-team-0-trials-2-3.actions"])
def test_a_lost_record_is_played_again(lost, out):
    before, path = tables(out.path), out.path / lost
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert resume("out", report=False).status == "complete"
    assert tables(out.path) == before
    assert (out.path / "superseded" / "1" / "report.html").read_text() == "four trials"
    assert verify("out")


def test_tables_outlast_a_resume_that_fails_and_go_once_they_are_replaced(out, monkeypatch):
    before = tables(out.path)
    shutil.rmtree(out.path / "record" / "groups")
    with monkeypatch.context() as patch, pytest.raises(TeamError):  # noqa: PT012
        patch.setattr("unspoken.launch.running.group.source_digest", str)
        resume("out", report=False, in_process=True)
    assert tables(out.path / "superseded" / "1") == before
    resume("out", in_process=True)
    assert (tables(out.path), (out.path / "superseded").exists()) == (before, False)


def test_a_copied_outcome_counts_once_and_another_runs_is_refused(out):
    groups = out.path / "record" / "groups"
    for name in ("copy.outcome", "point-0-team-0-trials-0-1 (1).outcome"):
        shutil.copy(groups / "point-0-team-0-trials-0-1.outcome", groups / name)
    assert digests(load("out")) == digests(out)
    assert verify("out")
    before, other = tables(out.path), run(GAME | {"seed": 2}, "other", report=False, in_process=True, group_size=2)
    shutil.copytree(other.path / "record" / "groups", groups, dirs_exist_ok=True)
    for action in (load, resume):
        with pytest.raises(InputError, match="is from another run"):
            action("out")
    assert tables(out.path) == before


def test_a_group_from_a_backup_that_was_since_played_in_another_grouping_is_refused(out, here):
    groups = out.path / "record" / "groups"
    backup = shutil.move(groups, here / "backup")
    resume("out", group_size=4, report=False, in_process=True)
    shutil.copytree(backup, groups, dirs_exist_ok=True)
    with pytest.raises(InputError, match="both hold trial 0"):
        load("out")


def test_an_edited_experiment_relabels_nothing_and_can_be_restored(out, here):
    path = out.path / "experiment.toml"
    path.write_text(path.read_text().replace("rounds = 50", "rounds = 5000"))
    with pytest.raises(InputError, match=r"experiment.toml changed after the run. To undo that, copy .*\.saved"):
        report("out")
    assert unspoken("trace", "out", cwd=here).returncode == 2
    assert (out.path / "report.html").read_text() == "four trials"
    shutil.copy(out.path / "record" / "experiment.toml.saved", path)
    assert verify("out")


def test_resume_keeps_the_group_size_but_not_the_lack_of_isolation(out):
    new = resume("out", trials=8, report=False).groups[2:]
    assert [group.outcome.trials for group in new] == [[4, 5], [6, 7]]
    assert all("landlock" in layers for group in new for layers in group.isolation)


def test_a_manifest_that_lacks_any_key_opens_or_is_named(out):
    path = out.path / "manifest.json"
    whole, refused = path.read_text(), 0
    for pick in (
        lambda top: top,
        lambda top: top["versions"],
        lambda top: top["options"],
        lambda top: top["points"][0],
        lambda top: top["points"][0]["teams"][0],
    ):
        for key in pick(json.loads(whole)):
            del pick(manifest := json.loads(whole))[key]
            path.write_text(json.dumps(manifest))
            try:
                assert "mucb" in repr(resume("out", report=False))
            except InputError as error:
                refused += (
                    f"{key}`" in str(error) or (key == "run" and "another run" in str(error)) or pytest.fail(str(error))
                )
    assert refused == 27


def test_an_overlong_folder_is_bad_input(here):
    for arguments in (
        ["run", "demo", "--out", "x" * 300],
        ["run", "demo", "--out", "a/" + "x" * 300],
        ["verify", "x" * 300],
    ):
        finished = unspoken(*arguments, cwd=here)
        assert (finished.returncode, "name too long" in finished.stderr, "Traceback" in finished.stderr) == (
            2,
            True,
            False,
        )


@pytest.mark.parametrize(
    ("redirection", "status"), [(">/dev/full", 1), ("2>/dev/full", 0), ("2>&1 | true", 0), (">&- 2>&-", 0)]
)
def test_output_that_cannot_be_written_does_not_end_the_run(redirection, status, here):
    write(here / "game.toml", GAME)
    command = f"set -o pipefail; {shlex.join(COMMAND)} run game.toml --out out --no-report {redirection}"
    finished = subprocess.run(["bash", "-c", command], capture_output=True, text=True, timeout=100)
    assert (finished.returncode, load("out").status, "Traceback" in finished.stderr) == (status, "complete", False)
    assert ("No space left" in finished.stderr) == bool(status)


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks_is_not_taken_to_be_in_use(number, here, monkeypatch):
    def refuse(*arguments):
        calls.append(arguments)
        raise OSError(number, os.strerror(number))

    calls = []
    monkeypatch.setattr("portalocker.portalocker.LOCKER", refuse)
    assert run(GAME, "out", report=False, in_process=True).status == "complete"
    assert calls


@pytest.mark.parametrize("seed", ["A→B", "a\u00a0b"])
def test_text_comes_back_from_the_saved_experiment_as_it_was(seed, here):
    results = run(
        experiment(GAME, {"name": "A→B", "algorithm": "mucb"}, seed=seed), "out", report=False, in_process=True
    )
    again = run(here / "out" / "experiment.toml", report=False, in_process=True)
    assert (again.teams, digests(again)) == (["A→B"], digests(results))
    assert verify("out")
