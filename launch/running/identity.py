"""All that decides how a team's trials come out, in named parts that can be compared between runs."""

import dataclasses
import hashlib
import os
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
    """A file counts by what is in it, and by its place as seen from an agent's folder."""
    paths = [path for named in map(Path, files) for path in (named.rglob("*") if named.is_dir() else [named])]
    homes = {member.folder for member in members if member.folder}
    parts = {
        "algorithm": [
            member.label if member.label in BUILT_IN else member.code and member.code.name for member in members
        ],
        "code": [member.code for member in members],
        "params": [sorted(_params(member).items()) for member in members],
        "problem": information.problem,
        "knows": information.knows,
        "briefing on the noise": [*map(float, information.tails)],
        "files": sorted((_place(path, home), file_digest(path) or "") for path in paths for home in homes),
    }
    return tuple((name, _text(value)) for name, value in parts.items())


def _place(path: Path, home: str) -> str:
    return os.path.relpath(path, home) if path.anchor == Path(home).anchor else str(path)


def _params(member: Member) -> dict[str, Any]:
    params = member.params | ({"estimator": "own"} if member.code and member.code.estimator else {})
    if member.label not in BUILT_IN:
        return params
    filled = defaults(BUILT_IN[member.label].load()) | params
    return {name: float(value) if type(value) is int else value for name, value in filled.items()}


def _text(value: Any) -> str:
    if isinstance(value, Code):
        # A module's name matters where others import it by that.
        texts = (
            (name * (name != value.module), hashlib.sha256(source.text or b"").hexdigest())
            for name, source in value.sources.items()
        )
        return _text([code_digest(value), sorted(texts), value.estimator])
    if isinstance(value, Drawn):  # what it drew is compared trial by trial
        return "drawn"
    if isinstance(value, np.ndarray):
        return f"{value.shape} {hashlib.sha256(value.astype(float).tobytes()).hexdigest()}"
    if dataclasses.is_dataclass(value):
        return type(value).__name__ + _text(
            [getattr(value, field.name) for field in dataclasses.fields(value) if field.compare]
        )
    if isinstance(value, dict):
        return _text(list(value.items()))
    return f"[{', '.join(map(_text, value))}]" if isinstance(value, list | tuple) else repr(value)
