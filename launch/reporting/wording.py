"""An experiment's dotted keys in words, for axes and titles."""

import re
from collections.abc import Mapping
from typing import Any

from unspoken.launch.experiments.sweep import value_text

_WORDS = {
    "arms.each": "arms for each player",
    "rewards.scale": "noise scale",
    "rewards.shape": "noise shape",
    "rewards.shapes": "noise shapes",
    "rewards.probability": "spike probability",
    "rewards.means.best": "best mean",
    "rewards.data": "data file",
    "collisions.per_player": "per-player means",
}
_OF_A_TEAM = re.compile(r"team\.(.+?)\.(?:params\.(.+)|(algorithm|problem|params|files|knows(?:\.error)?))")
_TEAM_WORDS = {"knows": "knowledge", "knows.error": "error in the told means", "params": "parameters"}


def key_words(key: str) -> str:
    if match := _OF_A_TEAM.fullmatch(key):
        team, parameter, setting = match.groups()
        return f"{parameter.replace('_', ' ') if parameter else _TEAM_WORDS.get(setting, setting)} of {team}"
    return _WORDS.get(key, key.rpartition(".")[2])


def point_words(values: Mapping[str, Any]) -> str:
    return "\n".join(f"{key_words(key)} = {value_text(value)}" for key, value in values.items())
