"""Turns a failed validation into one message that names the key and what would be right."""

from typing import Any

from pydantic import ValidationError

from unspoken.launch.errors import SettingError, suggest
from unspoken.launch.experiments import limits
from unspoken.launch.experiments.schema import Collisions, Experiment, Latent, Rewards, Section, StatedTails, Team
from unspoken.launch.experiments.values import TAGS

_TABLES: dict[str, type[Section]] = {
    "": Experiment,
    "rewards": Rewards,
    "latent": Latent,
    "collisions": Collisions,
    "team": Team,
}
_EXAMPLES = {
    "rounds": "rounds = 100_000, above the first table",
    "trials": "trials = 10, above the first table",
    "rewards": 'a [rewards] table, with means = "uniform", noise = "normal" and scale = 0.2 for instance',
    "latent": "a [latent] table, with states = 50 and clusters = 4 for instance",
    "collisions": "a [collisions] table, which may be empty",
    "team": f'1 to {limits.TEAMS} [[team]] tables, each with a line such as algorithm = "mrucb-a"',
    "algorithm": 'algorithm = "mrucb-a"; `unspoken list` shows the others',
}


def validate(settings: dict[str, Any]) -> Experiment:
    try:
        return Experiment.model_validate(settings)
    except ValidationError as failure:
        raise SettingError(*_complaint(failure)) from None


def validate_tails(key: str, params: dict[str, Any]) -> dict[str, float]:
    try:
        return StatedTails.model_validate(params).as_dict()
    except ValidationError as failure:
        name, problem = _complaint(failure)
        raise SettingError(f"{key}.{name}", problem) from None


def _complaint(failure: ValidationError) -> tuple[str, str]:
    """The key at fault, and what is wrong with it."""
    # A misspelt key is also a missing one, and the misspelling is the more useful to hear of.
    error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    path = [part for part in error["loc"] if part not in [tag.tag for tag in TAGS]]
    depth = 3 if path[:1] == ["team"] else 2 if path and path[0] in _TABLES else 1
    path, within = path[:depth], path[depth:]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")
    names = [part for part in path if isinstance(part, str)]
    if error["type"] == "extra_forbidden":
        return key, _unknown_key(names[-1], names[-2] if len(names) > 1 else "")
    if error["type"] == "value_error":
        where = "".join(f"entry {part} " if isinstance(part, int) else f"`{part}` " for part in within)
        return key, f"{where}{error['ctx']['error']}"
    example = _EXAMPLES.get(names[-1] if names else "", "a table with text for keys")
    return key, f"{'is missing' if error['type'] == 'missing' else 'has the wrong form'}. Write {example}"


def _unknown_key(name: str, table: str) -> str:
    for home, model in _TABLES.items():
        if name in model.model_fields:
            if table == "team" and name in ("sigma", "epsilon", "v"):
                return f"unknown key. Write params = {{ {name} = ... }} to change this team's briefing"
            place = {"": "above the first table", "team": "under [[team]]"}.get(home, f"under [{home}]")
            return f"unknown key here. It belongs {place}"
    hint = "; an algorithm's own parameters go in params = { ... }" if table == "team" else ""
    return f"unknown key. {suggest(name, _TABLES[table].model_fields, 'keys here')}{hint}"
