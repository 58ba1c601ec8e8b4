"""Where in a trial its regret was lost."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from unspoken.protocol.arrays import Floats


class Stretch(NamedTuple):
    rounds: range
    regret: float


def costliest_stretch(blocks: Iterable[Floats], mean_gap: float) -> Stretch:
    """The consecutive rounds whose gaps exceed half the trial's mean gap by the most, in sum."""
    toll, best, most = mean_gap / 2, range(0), 0.0
    first = lowest_at = 0
    level = lowest = 0.0
    for gaps in blocks:
        levels = np.concatenate([[level], level + np.cumsum(gaps - toll)])  # as each round begins
        lows = np.minimum(np.minimum.accumulate(levels), lowest)
        end = int((levels - lows).argmax())
        if levels[end] - lows[end] > most:
            start = first + int(levels[: end + 1].argmin()) if lows[end] < lowest else lowest_at
            best, most = range(start, first + end), levels[end] - lows[end]
        if lows[-1] < lowest:
            lowest, lowest_at = lows[-1], first + int(levels.argmin())
        level, first = levels[-1], first + len(gaps)
    return Stretch(best, float(most + toll * len(best)))
