"""What a finished group of trials amounts to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from unspoken.protocol.arrays import Floats, Ints


@dataclass(frozen=True)
class Outcome:
    """Arrays are (trials, curve rounds) and cumulative; lists have an entry a trial, and `metrics` one a player.

    `scores` are the game's own, each with a row for each trial.
    """

    trials: list[int]
    rounds: list[int]
    regret: Floats
    optimal: Ints
    disagreements: Ints
    states_others: list[bool]  # whether any player ever stated another's coordinate
    first_disagreement: list[int | None]
    digests: list[str]
    metrics: Sequence[Mapping[str, Floats]]
    scores: Mapping[str, Any] = field(default_factory=dict)
