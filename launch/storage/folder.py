"""A results folder that is being written. One process at a time holds it."""

import hashlib
import importlib.metadata
import itertools
import json
import os
import platform
import re
import shutil
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import portalocker

from unspoken.launch.errors import InputError
from unspoken.launch.experiments.saving import copies, saved_experiment
from unspoken.launch.experiments.study import Study, read_study
from unspoken.launch.experiments.sweep import label
from unspoken.launch.players.roster import Roster
from unspoken.launch.running.options import Options
from unspoken.launch.storage.files import PARTIAL, DamageError, file_digest, write_atomically
from unspoken.launch.storage.groups import GROUPS, load_group, outcome_paths
from unspoken.launch.storage.machine import machine
from unspoken.launch.storage.manifest import FORMAT, read_manifest
from unspoken.launch.storage.tables import TABLES
from unspoken.protocol.messages import VERSION


def check_vacant(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        hint = f", or finish that run with `unspoken resume {path}`" if (path / "manifest.json").exists() else ""
        raise InputError(f"{path} already exists, and results are never overwritten. Choose another --out{hint}")


class Folder(ExitStack):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path, self.experiment = path, path / "experiment.toml"
        self.manifest: dict[str, Any] = {}
        try:
            self.enter_context(portalocker.Lock(path / "record" / "lock", timeout=0, fail_when_locked=True))
        except portalocker.LockException:
            raise InputError(f"{path} is in use by a run that is still going") from None
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}") from None

    @classmethod
    def create(
        cls, path: Path | None, study: Study, rosters: list[list[Roster]], options: Options, served: bool
    ) -> Self:
        """Without a path, the folder is a new one under `results`."""
        text = saved_experiment(study, rosters).encode()
        folder = cls(_claim(path) if path else _claim_fresh(study.name))
        (folder.path / GROUPS).mkdir()
        inputs, places = {}, copies(study.inputs)
        for original, content in study.inputs.files.items():
            copy = folder.path / places[original]
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, copy) if content is None else copy.write_bytes(content)
            inputs[places[original]] = {"original": str(original), "sha256": file_digest(copy)}
        write_atomically(folder.experiment, text)
        sweep = {key: [label(value) for value in values] for key, values in study.sweep.items()}
        points = [
            {"values": dict(zip(sweep, values, strict=True)), "trials": point.experiment.trials, "teams": _teams(teams)}
            for values, point, teams in zip(itertools.product(*sweep.values()), study.points, rosters, strict=True)
        ]
        folder.update(
            format=FORMAT,
            status="running",
            name=study.name,
            started=time.strftime("%Y-%m-%dT%H:%M:%S%z"),
            versions=_versions(),
            isolation=None,
            options={key: getattr(options, key) for key in ("lockstep", "in_process", "sandbox", "memory", "deadline")},
            served=served,
            failures=[],
            sweep=list(sweep),
            points=points,
            experiment_sha256=[hashlib.sha256(text).hexdigest()],
            inputs=inputs,
        )
        return folder

    @classmethod
    def open(cls, path: Path) -> Self:
        read_manifest(path)
        folder = cls(path)
        folder.manifest = read_manifest(path)
        for leftover in path.rglob(f"*{PARTIAL}"):
            if not leftover.is_relative_to(path / "record" / "inputs"):
                leftover.unlink()
        return folder

    def update(self, **fields: Any) -> None:
        self.manifest |= fields
        write_atomically(self.path / "manifest.json", json.dumps(self.manifest, indent=2, default=str).encode() + b"\n")

    def discard_summaries(self) -> None:
        """Tables and figures of fewer trials must not pass for those of the whole run."""
        names = ("sweep", "regret", "regret-log", "final-regret", "optimal-play", "disagreements", "metric-[0-9]*")
        figures = (f"figures/{name}.{suffix}" for name in names for suffix in ("png", "pdf", "svg"))
        for pattern in ("report.html", "regret.png", *(f"{table}.csv" for table in TABLES), *figures):
            for path in self.path.glob(pattern):
                path.unlink()

    def finished_trials(self) -> dict[tuple[int, int], list[int]]:
        done: dict[tuple[int, int], list[int]] = defaultdict(list)
        try:
            for group in map(load_group, outcome_paths(self.path)):
                done[group.point, group.team] += group.outcome.trials
        except DamageError as error:
            raise InputError(str(error)) from None
        return done

    def check_unchanged(self) -> None:
        """Trials played under different rules or code must never share a folder."""
        changed = [str(self.path / name) for name in changed_copies(self.path, self.manifest)]
        for entry in self.manifest["inputs"].values():
            if file_digest(Path(entry["original"])) not in (None, entry["sha256"]):
                changed.append(entry["original"])
        if changed:
            raise InputError(f"{self.path} cannot be resumed: {', '.join(changed)} changed since the run began")
        if (began := self.manifest["versions"]["unspoken"]) != _versions()["unspoken"]:
            raise InputError(
                f"{self.path} cannot be resumed: it began under unspoken {began}, whose algorithms may differ"
            )

    def extend(self, trials: int) -> None:
        text = re.sub(rb"(?m)^trials = \d+$", b"trials = %d" % trials, self.experiment.read_bytes(), count=1)
        digest = hashlib.sha256(text).hexdigest()
        # Both versions are valid until both files are written, so that a crash in between loses nothing.
        self.update(status="running", experiment_sha256=[*self.manifest["experiment_sha256"], digest])
        write_atomically(self.experiment, text)
        self.update(
            points=[point | {"trials": trials} for point in self.manifest["points"]], experiment_sha256=[digest]
        )


def changed_copies(path: Path, manifest: dict[str, Any]) -> list[str]:
    """The experiment and the copied inputs that are no longer as they were saved."""
    changed = [name for name, entry in manifest["inputs"].items() if file_digest(path / name) != entry["sha256"]]
    return changed + ["experiment.toml"] * (file_digest(path / "experiment.toml") not in manifest["experiment_sha256"])


def read_saved(path: Path, manifest: dict[str, Any], **overrides: Any) -> Study:
    """The experiment of a results folder, on its own copies of the inputs."""
    study = read_study(path / "experiment.toml", **overrides)
    for name, entry in manifest["inputs"].items():
        if file_digest(Path(entry["original"])) == entry["sha256"]:
            study.inputs.originals[Path(os.path.abspath(path / name))] = Path(entry["original"])
    return study


def _claim(path: Path) -> Path:
    """Making the `record` folder is atomic, so of two runs that want one place only one gets it."""
    try:
        (path / "record").mkdir(parents=True)
    except FileExistsError:
        raise InputError(f"{path} already exists, and results are never overwritten. Choose another --out") from None
    except (PermissionError, NotADirectoryError) as error:
        raise InputError(f"{path} cannot be made: {error.strerror}. Choose another --out") from None
    return path


def _claim_fresh(name: str) -> Path:
    Path("results").mkdir(exist_ok=True)
    for number in itertools.count(1):
        path = Path("results", name if number == 1 else f"{name}-{number}")
        try:
            path.mkdir()
        except FileExistsError:
            continue
        return _claim(path)
    raise AssertionError


def _teams(rosters: list[Roster]) -> list[dict[str, Any]]:
    return [
        {
            "name": roster.name,
            "algorithms": [member.label for member in roster.members],
            "problem": roster.information.problem,
            "knows": {"error": roster.information.error} if roster.information.error else roster.information.knows,
            **roster.information.tails._asdict(),
        }
        for roster in rosters
    ]


def _versions() -> dict[str, Any]:
    packages = {name: importlib.metadata.version(name) for name in ("unspoken", "numba", "pyzmq", "msgpack")}
    return packages | machine() | {"protocol": VERSION, "platform": f"{platform.system()} {platform.machine()}"}
