"""A team, ready to be started."""

import hashlib
from dataclasses import dataclass
from typing import Any

from unspoken.agents.runtime.code import Code
from unspoken.environment.world.information import Information


@dataclass(frozen=True)
class Member:
    """One player's algorithm. `code` is None where a remote seat brings its own. `folder` is where it runs."""

    label: str
    code: Code | None
    params: dict[str, Any]
    folder: str | None = None


@dataclass(frozen=True)
class Roster:
    """`files` are those that its players may read. `trial_bytes` is about the memory that one needs for a trial.

    The players of a team `in_step` have a common reward, and one algorithm that promises to play alike on it.
    """

    name: str
    members: tuple[Member, ...]
    information: Information
    files: tuple[str, ...] = ()
    groupable: bool = True
    decides_every_round: bool = False
    settles: bool = False
    trial_bytes: int = 0
    in_step: bool = False


def code_digest(code: Code) -> str:
    """A hash of the class's name and local code, wherever its files lie."""
    if code.is_built_in:  # a run's hash of the built-ins' source is kept apart, and their modules may move
        return ""
    texts = sorted(source.text for source in code.sources.values() if source.text is not None)
    parts = [code.name.encode(), code.pickled or b"", *(texts or [code.module.encode()])]
    parts += [code_digest(code.estimator).encode()] if code.estimator else []
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
