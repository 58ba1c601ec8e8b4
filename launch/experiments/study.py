"""An experiment that has been read and checked: its sweep points, each with a game. No agent code runs here."""

import os
import sys
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from unspoken.environment.world.game import Game
from unspoken.launch.errors import InputError, SettingError, suggest
from unspoken.launch.experiments import limits
from unspoken.launch.experiments.catalogue import bundled
from unspoken.launch.experiments.games import Names, build_game
from unspoken.launch.experiments.inputs import Inputs
from unspoken.launch.experiments.schema import Experiment, Section, validate
from unspoken.launch.experiments.secrecy import fresh_seed
from unspoken.launch.experiments.sweep import expand, point_text, read_sweep, team_name
from unspoken.launch.experiments.text_files import read_text
from unspoken.launch.experiments.values import plain
from unspoken.protocol.arrays import Floats

ExperimentSource = str | PathLike[str] | Mapping[str, Any] | Experiment


@dataclass(frozen=True)
class Point:
    """One point of the sweep. An experiment without a sweep has a single one, with no `values`."""

    values: dict[str, Any]
    experiment: Experiment
    game: Game
    names: Names | None
    team_names: list[str]

    @property
    def seed(self) -> str:
        return str(self.experiment.seed)


@dataclass(frozen=True)
class Study:
    """`label` names the experiment in messages, and `settings` are as written, less the sweep."""

    name: str
    label: str
    settings: dict[str, Any]
    sweep: dict[str, list[Any]]
    points: list[Point]
    inputs: Inputs

    @property
    def dropped_rows(self) -> list[str]:
        """A sentence for each set of data that lost rows to missing = "drop"."""
        sentences = (
            f"Dropped {point.names.dropped:,} of the rows of {Path(point.experiment.rewards.data or '').name}, "
            "for a missing value."
            for point in self.points
            if point.names and point.names.dropped
        )
        return list(dict.fromkeys(sentences))


@contextmanager
def blaming(label: str, values: dict[str, Any] | None = None) -> Iterator[None]:
    """Add the file, and the sweep point if there is one, to any complaint."""
    try:
        yield
    except InputError as error:
        where = f" (at the sweep's point {point_text(values)})" if values else ""
        raise InputError(f"{label}: {error}{where}") from None


def read_study(
    source: ExperimentSource,
    *,
    stored: bool = False,
    drawn: Mapping[int, Floats] | None = None,
    usual_seed: object = None,
    **overrides: Any,
) -> Study:
    """`overrides` replace top-level keys such as `rounds`, and any sweep over them, unless they are None.

    A `stored` experiment is one that a run saved, and passed its checks then. `drawn` has its points' means, where a
    function drew them.
    """
    if isinstance(source, str | PathLike):
        path = _find(source)
        name, label, inputs = path.stem, str(source), Inputs(path.absolute().parent, stored)
        inputs.secret.add(path.absolute())
        with blaming(label):
            own = stored or path in bundled().values()
            settings = (
                tomllib.loads(path.read_text("utf-8")) if own else _parse(read_text(path, limits.EXPERIMENT_BYTES))
            )
    elif isinstance(source, Mapping | Experiment):
        name, label, inputs, settings = "experiment", "the experiment", Inputs(Path.cwd()), _unwrapped(source)
    else:
        raise InputError(
            f"an experiment is a path, a bundled name, a dict or an Experiment, not {type(source).__name__}"
        )
    if script := getattr(sys.modules.get("__main__"), "__file__", None):
        inputs.secret.add(Path(script).absolute())

    overrides = {key: value for key, value in overrides.items() if value is not None}
    with blaming(label):
        sweep = {key: values for key, values in read_sweep(settings.pop("sweep", {})).items() if key not in overrides}
        settings = {**settings, **overrides}
        settings.setdefault("seed", fresh_seed() if usual_seed is None else usual_seed)
        expanded = list(expand(settings, sweep))
    points: list[Point] = []
    for values, point_settings in expanded:
        with blaming(label, values):
            experiment = validate(point_settings)
            game, names = build_game(experiment, inputs, (drawn or {}).get(len(points)))
            points.append(Point(values, experiment, game, names, _team_names(experiment)))
    return Study(name, label, settings, sweep, points, inputs)


def _find(source: str | PathLike[str]) -> Path:
    path, known = Path(source), bundled()
    if os.path.isfile(path / "experiment.toml") and str(source) not in known:
        raise InputError(f"{source} is a folder. To repeat its run, name {path / 'experiment.toml'}")
    if os.path.exists(path) and not path.is_dir():
        return path
    if str(source) in known:
        return known[str(source)]
    choices = [*sorted(str(entry) for entry in path.parent.glob("*.toml") if entry.name != "pyproject.toml"), *known]
    raise InputError(f"{source}: no such file or bundled experiment. {suggest(source, choices, 'experiments')}")


def _parse(text: str) -> dict[str, Any]:
    lines = text.replace("\u00a0", " ").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    try:
        return tomllib.loads("\n".join(lines))
    except RecursionError:
        raise InputError("is nested too deeply") from None
    except ValueError as error:
        number = str(error).partition("(at line ")[2].partition(",")[0]
        line = lines[int(number) - 1].strip()[:100] if number.isdigit() else ""
        hint = "Text needs straight quotes, and numbers are written like 0.25, 1_000_000 or 1e6."
        raise InputError(f"is not valid TOML: {error}" + (f"\n    {line}\n{hint}" if line else "")) from None


def _unwrapped(value: Any, keep_none: bool = False) -> Any:
    """Typed tables as dicts, and arrays as lists, at any depth."""
    if isinstance(value, Section):
        return _unwrapped(value.as_dict(only_set=True))
    if isinstance(value, Mapping):
        # None leaves a key at its default. As an algorithm's parameter it would mean something, so there it stays.
        return {
            key: _unwrapped(entry, keep_none or key == "params")
            for key, entry in value.items()
            if keep_none or entry is not None
        }
    value = plain(value)
    return [_unwrapped(entry, keep_none) for entry in value] if isinstance(value, list) else value


def _team_names(experiment: Experiment) -> list[str]:
    names = [team_name(team.as_dict()) for team in experiment.team]
    for index, name in enumerate(names):
        if name in names[:index]:
            raise SettingError(f"team[{index}].name", f'two teams are called "{name}". Give each its own name = "..."')
    return names
