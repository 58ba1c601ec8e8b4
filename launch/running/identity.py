"""All that decides how a team's trials come out, in named parts that can be compared between runs."""

import dataclasses
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from unspoken.agents.catalogue import BUILT_IN
from unspoken.agents.runtime.code import Code
from unspoken.agents.runtime.traits import defaults
from unspoken.environment.world.information import Information
from unspoken.environment.world.means import Drawn
from unspoken.launch.experiments.study import Point
from unspoken.launch.players.roster import Member, code_digest
from unspoken.launch.storage.files import file_digest

Identity = tuple[tuple[str, str], ...]

_GAME_PARTS = {"law": "noise", "scale": "noise", "latent": "states", "per_player": "means"}
_NOT_THE_GAME = ("tails", "noise_floor")  # they reach a team only through its briefing


def game_identity(point: Point) -> Identity:
    game, parts = point.game, {"seed": point.seed, "kind of game": type(point.game).__name__}
    for field in dataclasses.fields(game):
        if field.name not in _NOT_THE_GAME:
            name = _GAME_PARTS.get(field.name, field.name)
            parts[name] = parts.get(name, "") + _text(getattr(game, field.name))
    return tuple(parts.items())


def team_identity(members: Sequence[Member], information: Information, files: Sequence[str]) -> Identity:
    """Names and places of files do not count, only what is in them."""
    paths = [path for named in map(Path, files) for path in (named.rglob("*") if named.is_dir() else [named])]
    parts = {
        "algorithm": [
            member.label if member.label in BUILT_IN else member.code and member.code.name for member in members
        ],
        "code": [member.code for member in members],
        "params": [*map(_params, members)],
        "problem": information.problem,
        "knows": information.knows,
        "briefing on the noise": [*map(float, information.tails)],
        "files": sorted({(path.name, file_digest(path)) for path in paths if path.is_file()}),
    }
    return tuple((name, _text(value)) for name, value in parts.items())


def _params(member: Member) -> dict[str, Any]:
    params = member.params | ({"estimator": "own"} if member.code and member.code.estimator else {})
    if member.label not in BUILT_IN:
        return params
    filled = defaults(BUILT_IN[member.label].load()) | params
    return {name: float(value) if type(value) is int else value for name, value in filled.items()}


def _text(value: Any) -> str:
    if isinstance(value, Code):
        return code_digest(value)
    if isinstance(value, Drawn):  # what it drew is compared trial by trial
        return "drawn"
    if isinstance(value, np.ndarray):
        return f"{value.shape} {hashlib.sha256(value.astype(float).tobytes()).hexdigest()}"
    if dataclasses.is_dataclass(value):
        return type(value).__name__ + _text(
            [getattr(value, field.name) for field in dataclasses.fields(value) if field.compare]
        )
    if isinstance(value, dict):
        return _text(sorted(value.items()))
    return f"[{', '.join(map(_text, value))}]" if isinstance(value, list | tuple) else repr(value)
