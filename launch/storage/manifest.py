"""Reading a results folder's manifest."""

import json
import os
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from unspoken.environment.world.information import Information, KnowsName
from unspoken.environment.world.noise import Tails
from unspoken.launch.errors import InputError
from unspoken.launch.options import Options
from unspoken.protocol.problems import ProblemName

FORMAT = 1


class _Entry(BaseModel):
    model_config = ConfigDict(strict=True)


class _Knows(_Entry):
    error: float


class _Team(_Entry):
    name: str
    algorithms: list[str]
    problem: ProblemName
    knows: KnowsName | _Knows
    sigma: float
    epsilon: float
    v: float


class _Point(_Entry):
    values: dict[str, Any]
    trials: int
    teams: list[_Team] = Field(min_length=1)


class _Input(_Entry):
    original: str
    sha256: str | None


class _Means(_Entry):
    point: int
    trials: int
    sha256: str


class _Failure(_Entry):
    team: str
    message: str


class _Versions(_Entry):
    unspoken: str
    python: str
    numpy: str
    platform: str


class _Seats(_Entry):
    folder: str
    pace: float | None


class _Kept(_Entry):
    """The options that agents may need. Those for debugging are not kept, so a folder cannot lift the sandbox."""

    group_size: float | None = None
    memory: float = Options.memory
    deadline: float = Options.deadline


class _Manifest(_Entry):
    """What is read of it."""

    status: Literal["running", "complete", "failed"]
    name: str
    started: str
    versions: _Versions
    options: _Kept
    served: bool
    seats: _Seats | None = None
    failures: list[_Failure]
    sweep: list[str]
    points: list[_Point] = Field(min_length=1)
    experiment_sha256: list[str]
    inputs: dict[str, _Input]
    means: dict[str, _Means] = {}
    libraries: dict[str, str] = {}
    reused: list[str] = []


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / "manifest.json"
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        if (version := manifest["format"]) != FORMAT:
            raise InputError(
                f"{folder} holds results in format {version}, and this release reads format {FORMAT}. Upgrade it"
            )
        _Manifest.model_validate(manifest)
    except InputError:
        raise
    except (FileNotFoundError, NotADirectoryError):
        reason = "it has no manifest.json" if os.path.exists(folder) else "it does not exist"
        raise InputError(f"{folder} is not a results folder: {reason}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except ValidationError as failure:
        first = failure.errors()[0]
        key = ".".join(map(str, first["loc"]))
        fault = f"it lacks `{key}`" if first["type"] == "missing" else f"`{key}` has the wrong form"
        raise InputError(f"{path} is damaged: {fault}") from None
    except (ValueError, KeyError, TypeError) as error:
        fault = "it lacks `format`" if isinstance(error, KeyError | TypeError) else str(error)
        raise InputError(f"{path} is damaged: {fault}") from None
    return manifest


def kept_options(options: Options) -> dict[str, Any]:
    return {name: getattr(options, name) for name in _Kept.model_fields}


def saved_options(folder: Path, changes: dict[str, Any]) -> Options:
    """The options that the run has kept, and some changes."""
    saved = read_manifest(folder)["options"]
    return Options(**{name: saved[name] for name in _Kept.model_fields if name in saved} | changes)


def told(team: dict[str, Any]) -> Information:
    """What a team of the manifest was briefed with."""
    return Information(team["problem"], Tails(team["sigma"], team["epsilon"], team["v"]), team["knows"])
