"""A user's own estimator: a class with one instance for each arm."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unspoken.agents.errors import RefusalError
from unspoken.agents.estimators.checkpointed import Checkpointed
from unspoken.agents.estimators.estimator import Interval
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.briefing import Briefing

_BATCH = 4096


def check_estimator(kind: Any) -> None:
    if lacking := [name for name in ("add", "interval") if not (isinstance(kind, type) and hasattr(kind, name))]:
        raise RefusalError(
            f"its estimator lacks {' and '.join(f'`{name}`' for name in lacking)}. It must be a class with "
            "__init__(briefing), add(rewards) and interval(level)"
        )


class Custom(Checkpointed):
    """Rewards are handed over in batches that follow from an arm's count alone, so even `sum` is reproducible."""

    bytes_per_key = 1000
    foresees = False

    def __init__(self, keys: int, level: float, kind: type, briefings: Sequence[Briefing]) -> None:
        check_estimator(kind)
        super().__init__(keys, level, briefings[0].epsilon, briefings[0].v)
        self._kind, self._briefings, self._keys_a_trial = kind, briefings, keys // len(briefings)
        self._arms: dict[int, Any] = {}
        self._waiting: dict[int, list[float]] = {}

    def radius(self, count: Ints, level: Floats | float) -> Floats:
        """Not known, so every checkpoint is kept."""
        return np.zeros(np.shape(count))

    def _store(self, keys: Ints, rewards: Floats) -> None:
        order = keys.argsort(kind="stable")
        present, starts = np.unique(keys[order], return_index=True)
        for key, own in zip(present.tolist(), np.split(rewards[order], starts[1:]), strict=True):
            waiting = self._waiting.setdefault(key, [])
            waiting += own.tolist()
            while len(waiting) >= _BATCH:
                self._hand_over(key)

    def _hand_over(self, key: int) -> None:
        if key not in self._arms:
            self._arms[key] = self._kind(self._briefings[key // self._keys_a_trial])
        if waiting := self._waiting[key]:
            self._arms[key].add(np.array(waiting[:_BATCH]))
            del waiting[:_BATCH]

    def _solve(self, keys: Ints, count: Ints, level: Floats | float, extra: Floats | None = None) -> Interval:
        ends = np.empty((len(keys), 2))
        for row, key, each in zip(ends, keys.tolist(), np.broadcast_to(level, keys.shape).tolist(), strict=True):
            self._hand_over(key)
            interval = self._arms[key].interval(each)
            row[:] = interval if np.shape(interval) == (2,) else np.nan
            if not row[0] <= row[1]:
                raise RefusalError(
                    f"{self._kind.__name__}.interval must return (lower, upper) with lower ≤ upper, not {interval!r}"
                )
        return Interval(*ends.T)
