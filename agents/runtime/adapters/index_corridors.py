"""For how long a leader keeps the largest index: a line under the sum of its rewards, guessed and then proved.

The rounds ahead are cut into stretches. An index is monotone, so within a stretch no rival's is above its value at the
end, and the leader's is not below its value at the line's lowest mean, the last count and the first visit.
"""

import math
from typing import NamedTuple

import numpy as np

from unspoken.agents.errors import RefusalError
from unspoken.agents.runtime.adapters.formula import Formula
from unspoken.protocol.arrays import Floats, Ints
from unspoken.protocol.orders import COUNT, CURVED_FIELDS, LOW, LOW_SLOPE, OPEN, TOTAL

STRETCHES = 16  # of equal length, over the visits for which the leader would last if its mean stayed as it is
_STEPS, _OPEN = np.arange(1.0, STRETCHES + 1), np.array(OPEN)
_WORTHWHILE = 16  # visits

# An index may be curved, or rounded by a search, so the guess is tried at several heights.
_LIFTS_IN_SIGMAS = np.array([0.01, 0.1, 0.5, 2.5, 12, 0])
_LIFTS_IN_SLACK = np.array([0.01, 0.04, 0.12, 0.3, 0.5, 0.8])
_SIDES = np.array([-1.0, 0.0, 1.0])[:, None, None]


class Arms(NamedTuple):
    """The first three are (cells, joint arms), and `visits` (cells, 1). `rewards` are the least and greatest so far."""

    counts: Floats
    totals: Floats
    means: Floats
    visits: Floats
    rewards: tuple[float, float]


def leaders_of(formula: Formula, arms: Arms) -> tuple[Ints, Ints, Floats]:
    """Each cell's leader, its place in a flat table of (cells, joint arms), and that table of indices."""
    now = formula(arms.means, arms.counts, arms.visits)
    leaders = now.argmax(axis=1)
    places = np.arange(0, now.size, now.shape[1]) + leaders
    if math.isnan(now.item(place := now.argmax())):
        mean, count, visits = arms.means.item(place), arms.counts.item(place), arms.visits.item(place // now.shape[1])
        raise RefusalError(f"its index({mean:.6g}, {count:.6g}, {visits:.6g}) is NaN")
    return leaders, places, now


def hold_leaders(
    formula: Formula, arms: Arms, sigma: float, reach: int, crowded: bool
) -> tuple[Ints, Ints | int, Floats | None]:
    """Each cell's leader, and the visits and the corridor of its order, which looks up to `reach` visits ahead.

    Where states are `crowded`, one of them soon needs a wake anyway, so short holds are not worth proving.
    """
    (leaders, places, now), means, visits = leaders_of(formula, arms), arms.means, arms.visits
    mean, count, top = means.take(places)[:, None], arms.counts.take(places)[:, None], now.take(places)
    rows = np.arange(len(visits))
    now.put(places, -np.inf)
    if crowded:
        lasting = formula(mean, count + _WORTHWHILE, visits)[:, 0] > now.max(axis=1)
        if 2 * np.count_nonzero(lasting) < len(rows):
            return leaders, 1, None

    # By a secant, when the first rival would catch up.
    glance, pulled = np.ceil(np.sqrt(count)), arms.counts.copy()
    pulled.put(places, count + glance)
    soon = formula(means, pulled, visits + glance)
    shrinking = (soon.take(places)[:, None] - soon) / (top[:, None] - now)  # of each rival's lag
    shrinking.put(places, 1)
    lasting = np.fmin(glance / (1 - np.fmin.reduce(shrinking, axis=1, keepdims=True)), reach)
    # (cells, stretches): each covers the decisions after `firsts` to `lasts` more rewards.
    length = np.ceil(np.maximum(lasting, 1) / STRETCHES)
    lasts = length * _STEPS
    firsts = lasts - (length - 1)

    arguments = means[:, None], arms.counts[:, None], (visits + lasts)[:, :, None]
    later = formula(*arguments)  # (cells, stretches, arms)
    formula.check_rising("visits", later, arguments, axis=1)
    later[rows, :, leaders] = -np.inf
    rivals, counts, earliest = np.maximum.reduce(later, axis=2), count + lasts, visits + firsts

    # By another, how far from its mean the leader would be overtaken.
    width = 2 * sigma / glance
    probes = np.minimum(np.maximum(mean + _SIDES * width, arms.rewards[0]), arms.rewards[1])
    levels, lowest = formula(probes, counts, earliest), probes[0]
    shifts = (rivals - levels[1]) * (probes[2] - lowest) / (levels[2] - levels[0])
    shifts = np.fmin(np.fmax(shifts, lowest - mean), width)

    # The line starts tight, and is steep enough for the last stretch, since the bound bends upwards.
    needs = counts * shifts
    slope = np.maximum.reduce((needs[:, 1:] - needs[:, :1]) / lasts[:, :-1], axis=1, keepdims=True, initial=0)
    start = np.maximum(needs[:, :1], needs[:, :1] * (count + 1) / counts[:, :1])
    starts = start + (sigma * _LIFTS_IN_SIGMAS + abs(start) * _LIFTS_IN_SLACK)  # (cells, lifts)

    # (cells, lifts, stretches): the proof.
    bases = (starts - slope * (count + 1))[:, :, None]  # the line's mean at a count n is mean + slope + base / n
    floors = np.minimum(bases / (count + firsts)[:, None], bases / counts[:, None]) + (mean + slope)[:, None]
    safe = formula(np.minimum(floors, arms.rewards[1]), counts[:, None], earliest[:, None]) > rivals[:, None]
    spans = np.minimum(np.add.reduce(np.logical_and.accumulate(safe, axis=2), axis=2) * length, reach)
    best = (np.maximum(sigma - starts, 0.1 * sigma) * np.sqrt(spans)).argmax(axis=1)  # about how long each would last

    corridors = np.empty((len(rows), CURVED_FIELDS))
    corridors[:] = _OPEN
    steep = (mean + slope + 2e-15 * (abs(mean) + slope))[:, 0]  # the environment rounds otherwise
    corridors[:, LOW], corridors[:, LOW_SLOPE] = bases[rows, best, 0] + steep, steep
    corridors[:, COUNT], corridors[:, TOTAL] = count[:, 0], arms.totals.take(places)
    return leaders, spans[rows, best].astype(np.int64) + 1, corridors
