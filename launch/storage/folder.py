"""A results folder that is being written. One process at a time holds it."""

import dataclasses
import errno
import hashlib
import importlib.metadata
import itertools
import json
import os
import platform
import re
import secrets
import shutil
import time
from collections import defaultdict
from pathlib import Path
from typing import Any, Self

import portalocker

from unspoken.agents.catalogue import source_digest
from unspoken.agents.runtime.code import PYTHON
from unspoken.environment.world.noise import Tails
from unspoken.launch.errors import InputError
from unspoken.launch.experiments.inputs import IMPORT_PATH
from unspoken.launch.experiments.saving import copies, saved_experiment
from unspoken.launch.experiments.study import Point, Study, read_study
from unspoken.launch.experiments.sweep import label
from unspoken.launch.options import Options
from unspoken.launch.players.roster import Roster
from unspoken.launch.storage.drawn_means import load_means, save_means
from unspoken.launch.storage.files import PARTIAL, file_digest, write_atomically
from unspoken.launch.storage.groups import GROUPS, load_groups, record_path
from unspoken.launch.storage.machine import machine
from unspoken.launch.storage.manifest import FORMAT, kept_options, read_manifest, told
from unspoken.protocol.messages import VERSION

_SPARE = "record/experiment.toml.saved"
_LONGEST_NAME = f"{GROUPS}/{'x' * 80}"


def check_vacant(path: Path) -> None:
    try:
        taken = path.exists() and (not path.is_dir() or any(path.iterdir()))
        (path.absolute() / _LONGEST_NAME).exists()
    except OSError as error:
        raise InputError(f"{path} cannot be used: {error.strerror}. Choose another --out") from None
    if taken:
        hint = (
            f", with `--reuse {path}` to keep its trials, or go on with `unspoken resume {path}`"
            if (path / "manifest.json").exists()
            else ""
        )
        raise InputError(f"{path} already exists, and results are never overwritten. Choose another --out{hint}")


class Folder:
    """It holds a lock until it is closed."""

    def __init__(self, path: Path) -> None:
        self.path, self.experiment = path, path / "experiment.toml"
        self.manifest: dict[str, Any] = {}
        try:
            self._lock = (path / "record" / "lock").open("ab")
            portalocker.lock(self._lock, portalocker.LockFlags.EXCLUSIVE | portalocker.LockFlags.NON_BLOCKING)
        except portalocker.AlreadyLocked:
            self.close()
            raise InputError(f"{path} is in use by a run that is still going") from None
        except portalocker.LockException:
            pass  # some cluster file systems have no locks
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
        if study.inputs.roots:
            roots = sorted(places[root] for root in study.inputs.roots)
            write_atomically(folder.path / IMPORT_PATH, json.dumps(roots).encode())
        folder._save_experiment(text)
        sweep = {key: [label(value) for value in values] for key, values in study.sweep.items()}
        points = [
            {"values": dict(zip(sweep, values, strict=True)), "trials": point.experiment.trials, "teams": _teams(teams)}
            for values, point, teams in zip(itertools.product(*sweep.values()), study.points, rosters, strict=True)
        ]
        folder.update(
            format=FORMAT,
            status="running",
            name=study.name,
            run=secrets.token_hex(8),
            started=time.strftime("%Y-%m-%dT%H:%M:%S%z"),
            versions=_versions(),
            isolation=None,
            options=kept_options(options),
            served=served,
            failures=[],
            sweep=list(sweep),
            points=points,
            experiment_sha256=[hashlib.sha256(text).hexdigest()],
            inputs=inputs,
            libraries=study.inputs.libraries(),
            means=save_means(folder.path, study, {}),
        )
        return folder

    @classmethod
    def open(cls, path: Path) -> Self:
        read_manifest(path)
        try:
            (path / GROUPS).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}") from None
        folder = cls(path)
        folder.manifest = read_manifest(path)
        for leftover in path.rglob(f"*{PARTIAL}"):
            if not leftover.is_relative_to(path / "record" / "inputs"):
                leftover.unlink()
        return folder

    def close(self) -> None:
        self._lock.close()

    def update(self, **fields: Any) -> None:
        self.manifest |= fields
        write_atomically(self.path / "manifest.json", json.dumps(self.manifest, indent=2, default=str).encode() + b"\n")

    def finished_trials(self) -> tuple[dict[tuple[int, int], list[int]], dict[tuple[int, int], list[list[int]]]]:
        """For each point and team: its finished trials, and the groups of those whose actions are lost."""
        done: dict[tuple[int, int], list[int]] = defaultdict(list)
        lost = defaultdict(list)
        for group in load_groups(self.path, self.manifest):
            done[group.point, group.team] += group.outcome.trials
            if file_digest(record_path(self.path, group.name)) != group.record:
                lost[group.point, group.team].append(group.outcome.trials)
        return done, lost

    def check_unchanged(self) -> None:
        """Trials played under different rules or code must never share a folder."""
        changed = [str(self.path / name) for name in changed_copies(self.path, self.manifest)]
        for entry in self.manifest["inputs"].values():
            if file_digest(Path(entry["original"])) not in (None, entry["sha256"]):
                changed.append(entry["original"])
        if changed:
            raise InputError(
                f"{self.path} cannot be resumed: {', '.join(changed)} changed since the run began"
                + _remedy(self.path, self.manifest)
            )
        if (began := self.manifest["versions"]["unspoken"]) != _versions()["unspoken"]:
            raise InputError(
                f"{self.path} cannot be resumed: it began under unspoken {began}, whose algorithms may differ"
            )
        python = self.manifest["versions"]["python"]
        if not f"{python}.".startswith(f"{PYTHON}.") and any(
            name.endswith(".class") for name in self.manifest["inputs"]
        ):
            raise InputError(f"{self.path} cannot be resumed: it holds a class as the bytecode of Python {python}")
        if self.manifest["versions"].setdefault("built_ins", source_digest()) != source_digest():
            raise InputError(
                f"{self.path} cannot be resumed: the source of the built-in algorithms changed since the run began"
            )

    def extend(self, study: Study) -> None:
        trials = study.points[0].experiment.trials
        self.update(means=save_means(self.path, study, self.manifest.get("means", {})))
        text = re.sub(rb"(?m)^trials = \d+$", b"trials = %d" % trials, self.experiment.read_bytes(), count=1)
        digest = hashlib.sha256(text).hexdigest()
        # Both versions are valid until both files are written, so that a crash in between loses nothing.
        self.update(status="running", experiment_sha256=[*self.manifest["experiment_sha256"], digest])
        self._save_experiment(text)
        self.update(
            points=[point | {"trials": trials} for point in self.manifest["points"]], experiment_sha256=[digest]
        )

    def _save_experiment(self, text: bytes) -> None:
        for path in (self.path / _SPARE, self.experiment):
            write_atomically(path, text)


def _remedy(path: Path, manifest: dict[str, Any]) -> str:
    saved, spare = (file_digest(path / name) in manifest["experiment_sha256"] for name in ("experiment.toml", _SPARE))
    return f". To undo that, copy {path / _SPARE} over experiment.toml" * (spare and not saved)


def changed_copies(path: Path, manifest: dict[str, Any]) -> list[str]:
    """The experiment and the copied inputs that are no longer as they were saved."""
    kept = manifest["inputs"] | manifest.get("means", {})
    changed = [name for name, entry in kept.items() if file_digest(path / name) != entry["sha256"]]
    return changed + ["experiment.toml"] * (file_digest(path / "experiment.toml") not in manifest["experiment_sha256"])


def damage(path: Path, manifest: dict[str, Any]) -> str | None:
    """Why the folder no longer describes the game that was played. Changed code is for a replay to judge."""
    changed = changed_copies(path, manifest)
    lost = [name for name in changed if not (name.endswith((".py", ".class")) and (path / name).exists())]
    return f"{', '.join(lost)} changed after the run{_remedy(path, manifest)}" if lost else None


def read_saved(path: Path, manifest: dict[str, Any], **overrides: Any) -> Study:
    """The experiment of a results folder, on its own copies of the inputs."""
    if reason := damage(path, manifest):
        raise InputError(f"{path} no longer describes what was played: {reason}")
    study = read_study(
        path / "experiment.toml", stored=True, drawn=load_means(path, manifest.get("means", {})), **overrides
    )
    if len(study.points) != len(manifest["points"]):
        raise InputError(f"{path / 'manifest.json'} is damaged: its `points` are not the experiment's")
    study.points[:] = map(_as_briefed, study.points, manifest["points"])
    for name, entry in manifest["inputs"].items():
        if file_digest(Path(entry["original"])) == entry["sha256"]:
            study.inputs.originals[Path(os.path.abspath(path / name))] = Path(entry["original"])
    return study


def _as_briefed(point: Point, saved: dict[str, Any]) -> Point:
    """What a sweep leaves to be derived may be derived otherwise today. A team that states none of it was told it."""
    for team, entry in zip(point.experiment.team, saved["teams"], strict=False):
        if isinstance(params := team.params or {}, dict) and not params.keys() & Tails._fields:
            return dataclasses.replace(point, game=dataclasses.replace(point.game, tails=told(entry).tails))
    return point


def _claim(path: Path) -> Path:
    """Making the `record` folder is atomic, so of two runs that want one place only one gets it."""
    try:
        (path / "record").mkdir(parents=True)
    except FileExistsError:
        raise InputError(f"{path} already exists, and results are never overwritten. Choose another --out") from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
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
            "knows": roster.information.knows,
            **roster.information.tails._asdict(),
        }
        for roster in rosters
    ]


def _versions() -> dict[str, Any]:
    packages = {name: importlib.metadata.version(name) for name in ("unspoken", "numba", "pyzmq", "msgpack")}
    return (
        packages
        | machine()
        | {"built_ins": source_digest(), "protocol": VERSION, "platform": f"{platform.system()} {platform.machine()}"}
    )
