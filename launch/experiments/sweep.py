"""Expands a [sweep] table into one set of settings for each point."""

import copy
import itertools
import math
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from unspoken.launch.errors import SettingError, suggest
from unspoken.launch.experiments import limits
from unspoken.launch.experiments.values import plain, shown


def team_name(team: Any) -> str:
    """The name that a team's table gives it, or else its algorithm."""
    if not isinstance(team, dict):
        return ""
    if team.get("name") is not None:
        return str(team["name"]).strip()
    algorithms = team.get("algorithm")
    algorithms = algorithms if isinstance(algorithms, list | tuple) else [algorithms]
    return " + ".join(dict.fromkeys(getattr(entry, "__name__", None) or str(entry).strip() for entry in algorithms))


def label(value: Any) -> Any:
    """A swept value as results show it: as it was written, with a class as its name."""
    if isinstance(value, dict):
        return {key: label(entry) for key, entry in value.items()}
    if isinstance(value := plain(value), list):
        return [label(entry) for entry in value]
    return (
        value.__name__
        if callable(value) and hasattr(value, "__name__")
        else value
        if isinstance(value, bool | int | float)
        else str(value)
    )


def value_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e12:
        return str(int(value))
    text = str(label(value))
    return text if len(text) <= 40 else f"{text[:39]}…"


def point_text(values: dict[str, Any], separator: str = ", ") -> str:
    return separator.join(f"{key} = {value_text(value)}" for key, value in values.items())


def read_sweep(table: Any, prefix: str = "") -> dict[str, list[Any]]:
    """Dotted keys and their values. TOML nests a dotted key that has no quotes, so that is undone here."""
    if not isinstance(table, dict):
        raise SettingError("sweep", 'must be a table, with lines such as "latent.states" = [10, 50]')
    sweep: dict[str, list[Any]] = {}
    for key, values in table.items():
        if isinstance(values, dict):
            sweep |= read_sweep(values, f"{prefix}{key}.")
        elif not isinstance(values, list) or not values:
            raise SettingError(f"sweep.{prefix}{key}", f"must be a list of values to try, not {shown(values)}")
        else:
            sweep[f"{prefix}{key}"] = values
            if any(value is None for value in values):
                raise SettingError(f"sweep.{prefix}{key}", "cannot list None, which a saved experiment could not hold")
            names = [value.__name__ for value in values if isinstance(value, FunctionType)]
            if len(set(names)) < len(names):
                raise SettingError(f"sweep.{prefix}{key}", "lists two functions of one name. Set each one's `__name__`")
            if len(values) <= limits.SWEEP_POINTS and any(
                value in values[:place] for place, value in enumerate(values)
            ):
                raise SettingError(f"sweep.{prefix}{key}", "lists a value twice")
    if (points := math.prod(map(len, sweep.values()))) > limits.SWEEP_POINTS:
        raise SettingError("sweep", f"has {points:,} points, and the limit is {limits.SWEEP_POINTS:,}")
    return sweep


def expand(settings: dict[str, Any], sweep: dict[str, list[Any]]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each point's swept values, and the settings with those values in place."""
    for combination in itertools.product(*sweep.values()):
        values, point = dict(zip(sweep, combination, strict=True)), copy.deepcopy(settings) if sweep else settings
        # Whole tables first, so that a key within one is not overwritten.
        for key in sorted(values, key=lambda key: key.count(".")):
            _assign(point, key, copy.deepcopy(values[key]))
        yield values, point


def _assign(settings: dict[str, Any], key: str, value: Any) -> None:
    table, path, arms = settings, key.split("."), settings.get("arms")
    if path[0] == "team":
        table, path = _team_of(settings, key)
    elif path[0] == "sweep":
        raise SettingError(f"sweep.{key}", "a sweep cannot sweep itself")
    elif key.startswith("arms.") and isinstance(arms, list) and arms and arms.count(arms[0]) == len(arms):
        settings["arms"] = {"players": len(arms), "each": arms[0]}
    for part in path[:-1]:
        table = table.setdefault(part, {})
        if not isinstance(table, dict):
            raise SettingError(f"sweep.{key}", f"`{part}` is {shown(table)}, not a table with keys of its own")
    table[path[-1]] = value


def _team_of(settings: dict[str, Any], key: str) -> tuple[dict[str, Any], list[str]]:
    teams = settings.get("team")
    named = {
        team_name(team): team for team in (teams if isinstance(teams, list) else [teams]) if isinstance(team, dict)
    }
    for name in sorted(named, key=len, reverse=True):
        if key.startswith(prefix := f"team.{name}."):
            if key == f"{prefix}name":
                raise SettingError(f"sweep.{key}", "a team keeps its name at every point")
            named[name]["name"] = name  # it outlasts a swept algorithm
            return named[name], key.removeprefix(prefix).split(".")
    hint = suggest(key.removeprefix("team.").partition(".")[0], named, "teams")
    raise SettingError(f"sweep.{key}", f'must name a team, as in "team.NAME.params.gamma". {hint}')
