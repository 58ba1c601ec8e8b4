"""The experiment as it is kept with its results: every default filled in, and every path pointing at a copy."""

import os
from pathlib import Path
from typing import Any

import tomli_w

from unspoken.environment.world.collision_game import CollisionGame
from unspoken.launch.experiments.inputs import INPUTS, Inputs
from unspoken.launch.experiments.study import Point, Study
from unspoken.launch.experiments.teams import filled_team
from unspoken.launch.players.roster import Roster

_PATH_KEYS = ("algorithm", "files", "nature", "data", "estimator", "means")


def copies(inputs: Inputs) -> dict[Path, str]:
    """Where each file, named folder and import root goes within the results, laid out as they are now."""
    paths = [*inputs.files, *(path for path, _ in inputs.references.values())]
    if not paths:
        return {}
    folders = [*inputs.roots, *(path.parent for path in paths)]
    drives = sorted({folder.anchor for folder in folders})
    places: dict[Path, str] = {}
    for number, drive in enumerate(drives):
        root = Path(os.path.commonpath([folder for folder in folders if folder.anchor == drive]))
        home = Path(INPUTS, f"drive-{number}") if len(drives) > 1 else Path(INPUTS)
        places |= {
            path: (home / path.relative_to(root)).as_posix() for path in (*paths, *inputs.roots) if path.anchor == drive
        }
    return places


def _saved_sweep(study: Study) -> dict[str, list[Any]]:
    return {key: _relocated(values, key.rpartition(".")[2], _references(study)) for key, values in study.sweep.items()}


def saved_experiment(study: Study, rosters: list[list[Roster]]) -> str:
    """TOML that repeats the run. A default that differs between sweep points is left to be derived again."""
    points = [_filled(point, teams) for point, teams in zip(study.points, rosters, strict=True)]
    settings = _relocated(_common(points, study.points[0].experiment.as_dict()), "", _references(study))
    tables = [(f"[{key}]", settings.pop(key)) for key in ("rewards", "latent", "collisions") if key in settings]
    tables += [("[[team]]", team) for team in settings.pop("team")]
    tables += [("[sweep]", _saved_sweep(study))] if study.sweep else []
    return "\n".join([_inline(settings), *(f"{heading}\n{_inline(table)}" for heading, table in tables)])


def _inline(table: dict[str, Any]) -> str:
    """A line for each key, as people write these files."""

    def value(entry: Any) -> str:
        if isinstance(entry, dict):
            return "{ " + ", ".join(line(*item) for item in entry.items()) + " }" if entry else "{}"
        if isinstance(entry, list):
            return "[" + ", ".join(map(value, entry)) + "]"
        return tomli_w.dumps({"key": entry}).removeprefix("key = ").rstrip("\n")

    def line(key: str, entry: Any) -> str:
        return tomli_w.dumps({key: 0}).removesuffix("0\n") + value(entry)

    # In a file that a user names, a bare no-break space is read as a plain one.
    return "".join(f"{line(*item)}\n" for item in table.items()).replace("\u00a0", "\\u00A0")


def _filled(point: Point, rosters: list[Roster]) -> dict[str, Any]:
    experiment, game = point.experiment, point.game
    settings = experiment.as_dict()
    settings["rewards"] |= game.tails._asdict()
    settings["rewards"].setdefault(*(("noise", "normal") if not game.is_data else ("missing", "refuse")))
    if not game.is_data and game.latent:
        usual = {"states": game.states, "clusters": game.clusters, "assignment": "blocks", "nature": "uniform"}
        settings["latent"] = usual | settings["latent"]
    if isinstance(game, CollisionGame):
        settings["collisions"] = {"shuffle": game.shuffle, "per_player": game.per_player}
    settings["team"] = [filled_team(team, roster) for team, roster in zip(experiment.team, rosters, strict=True)]
    return settings


def _common(versions: list[Any], written: Any) -> Any:
    """What all the versions agree on, and otherwise what was written for the first."""
    first = versions[0]
    if all(version == first for version in versions):
        return first
    if all(isinstance(version, dict) for version in versions):
        written = written if isinstance(written, dict) else {}
        merged = {key: _common([version.get(key) for version in versions], written.get(key)) for key in first}
        return {key: value for key, value in merged.items() if value is not None}
    if isinstance(first, list) and first and isinstance(first[0], dict) and "algorithm" in first[0]:
        return [_common([version[index] for version in versions], team) for index, team in enumerate(written)]
    return written


def _references(study: Study) -> dict[Any, str]:
    places = copies(study.inputs)
    return {reference: places[path] + suffix for reference, (path, suffix) in study.inputs.references.items()}


def _relocated(value: Any, key: str, references: dict[Any, str]) -> Any:
    if isinstance(value, dict):
        return {
            name: entry if key == "params" and name != "estimator" else _relocated(entry, name, references)
            for name, entry in value.items()
        }
    if isinstance(value, list):
        return [_relocated(entry, key, references) for entry in value]
    if callable(value):
        return references.get(value, f"{value.__module__}:{value.__qualname__}")
    if key in _PATH_KEYS and isinstance(value, str | Path):
        return references.get(str(value).strip(), str(value))
    return value
