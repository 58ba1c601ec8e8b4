"""Turns a failed validation into one message that names the key and what would be right."""

from collections.abc import Mapping

from pydantic import BaseModel, ValidationError

from unspoken.launch.errors import SettingError, suggest
from unspoken.launch.experiments import limits
from unspoken.launch.experiments.values import TAGS

Tables = Mapping[str, type[BaseModel]]  # by their keys in an experiment, whose own is ""

_HINTS = {
    "team": "; an algorithm's own parameters go in params = { ... }",
    "collisions": '; sensing is each team\'s own, as in problem = "no-sensing"',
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


def complaint(failure: ValidationError, tables: Tables, table: str = "") -> SettingError:
    """`table` is the one that was validated."""
    # A misspelt key is also a missing one, and the misspelling is the more useful to hear of.
    error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    path = [part for part in (*filter(None, [table]), *error["loc"]) if part not in [tag.tag for tag in TAGS]]
    depth = 3 if path[:1] == ["team"] and not table else 2 if path and path[0] in tables else 1
    path, within = path[:depth], path[depth:]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")
    names = [part for part in path if isinstance(part, str)]
    if error["type"] == "extra_forbidden":
        return SettingError(key, _unknown_key(names[-1], names[-2] if len(names) > 1 else "", tables))
    if error["type"] == "value_error":
        where = "".join(f"entry {part} " if isinstance(part, int) else f"`{part}` " for part in within)
        return SettingError(key, f"{where}{error['ctx']['error']}")
    example = _EXAMPLES.get(names[-1] if names else "", "a table with text for keys")
    return SettingError(key, f"{'is missing' if error['type'] == 'missing' else 'has the wrong form'}. Write {example}")


def _unknown_key(name: str, table: str, tables: Tables) -> str:
    for home, model in tables.items():
        if name in model.model_fields:
            if table == "team" and name in ("sigma", "epsilon", "v"):
                return f"unknown key. Write params = {{ {name} = ... }} to change this team's briefing"
            place = {"": "above the first table", "team": "under [[team]]"}.get(home, f"under [{home}]")
            return f"unknown key here. It belongs {place}"
    hint = _HINTS.get(table, "")
    return f"unknown key. {suggest(name, tables[table].model_fields, 'keys here')}{hint}"
