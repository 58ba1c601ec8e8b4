"""Checks on an algorithm's parameters and on what its briefing gives it."""

import math
from collections.abc import Collection

from unspoken.agents.errors import RefusalError
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.problems import COLLISION_PROBLEMS, PROBLEMS

_MAX_KEYS = 2**20


def number(name: str, value: object, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise RefusalError(f"`{name}` must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise RefusalError(f"`{name}` must be true or false, not {value!r}")
    return value


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise RefusalError(f"`{name}` must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value.lower()


def require_joint_actions(briefing: Briefing) -> None:
    if not PROBLEMS[briefing.problem].shows_actions:
        raise RefusalError(
            f'it needs to see the joint action, which problem {briefing.problem} hides; use "B" or "full"'
        )


def require_sensing(briefing: Briefing, every_collision: bool = True) -> None:
    """For a rule that must be told of every collision, or of those in which its draw is not 0."""
    enough = [
        name
        for name, problem in COLLISION_PROBLEMS.items()
        if problem.shows_collisions or (problem.senses and not every_collision)
    ]
    if briefing.problem not in enough:
        need = "to sense every collision" if every_collision else "to sense collisions"
        choices = " or ".join(f'"{name}"' for name in enough)
        raise RefusalError(f"it needs {need}, which problem {briefing.problem} does not allow; use {choices}")


def known_players(briefing: Briefing) -> int:
    if briefing.players is None:
        raise RefusalError('it needs to know the number of players; use knows = "players" or "rank"')
    return briefing.players


def require_room(keys: int, advice: str = "") -> None:
    """For an algorithm that keeps a histogram or buckets for each key."""
    if keys > _MAX_KEYS:
        raise RefusalError(f"it takes at most {_MAX_KEYS:,} states × joint arms, not {keys:,}{advice}")


def log_horizon(rounds: float) -> float:
    """The papers' ln T, kept positive at T = 1."""
    return math.log(max(rounds, 2))
