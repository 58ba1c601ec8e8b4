"""Checks on an algorithm's parameters and on what its briefing gives it."""

import math
from collections.abc import Collection

from unspoken.agents.errors import RefusalError
from unspoken.protocol.briefing import Briefing
from unspoken.protocol.problems import PROBLEMS

_MAX_KEYS = 2**20


def number(name: str, value: object, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise RefusalError(f"`{name}` must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise RefusalError(f"`{name}` must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value.lower()


def require_joint_actions(briefing: Briefing) -> None:
    if not PROBLEMS[briefing.problem].shows_actions:
        raise RefusalError(
            f'it needs to see the joint action, which problem {briefing.problem} hides; use "B" or "full"'
        )


def require_room(keys: int, advice: str = "") -> None:
    """For an algorithm that keeps a histogram or buckets for each key."""
    if keys > _MAX_KEYS:
        raise RefusalError(f"it takes at most {_MAX_KEYS:,} states × joint arms, not {keys:,}{advice}")


def log_horizon(rounds: float) -> float:
    """The papers' ln T, kept positive at T = 1."""
    return math.log(max(rounds, 2))
