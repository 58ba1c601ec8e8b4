"""What a finished group of trials amounts to."""

import dataclasses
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
    signals: Ints | None = None  # these two are None in results of a release that did not keep them
    player_seconds: list[float] | None = None  # for the whole group

    def of_rows(self, rows: list[int]) -> "Outcome":
        """The outcome of some of its trials."""
        by_trial = ("regret", "optimal", "disagreements", "signals")
        listed = ("trials", "states_others", "first_disagreement", "digests")
        changes: dict[str, Any] = {
            name: values[rows] for name in by_trial if (values := getattr(self, name)) is not None
        }
        changes |= {name: [getattr(self, name)[row] for row in rows] for name in listed}
        changes["metrics"] = [{name: values[rows] for name, values in curves.items()} for curves in self.metrics]
        changes["scores"] = {name: values[rows] for name, values in self.scores.items()}
        if self.player_seconds:
            changes["player_seconds"] = [seconds * len(rows) / len(self.trials) for seconds in self.player_seconds]
        return dataclasses.replace(self, **changes)
