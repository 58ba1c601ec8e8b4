"""Chooses a sweep's best point on some trials, so that it can be reported on the others."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from unspoken.launch.storage.saved_run import SavedRun
from unspoken.protocol.arrays import Ints


def choose_point(
    results: SavedRun, team: str, values: Mapping[str, Any] | None, share: float
) -> tuple[int, Ints, Ints]:
    """The point with the least mean regret on the first trials, those trials, and the rest."""
    candidates = results.matching(team, values)
    if len(candidates) < 2:
        raise ValueError(
            f"there is nothing to choose: team {team!r} has finished {len(candidates)} of those sweep points"
        )
    others = [
        key for key in results.manifest["sweep"] if not key.startswith(f"team.{team}.") and key not in (values or {})
    ]
    if changing := [
        key for key in others if not key.startswith("team.") and len({repr(one.values[key]) for one in candidates}) > 1
    ]:
        example = {key: candidates[0].values[key] for key in changing}
        raise ValueError(
            f"the sweep also changes the game, and the easiest would win. Name one, as in tune({team!r}, {example})"
        )
    trials = candidates[0].trials
    for series in candidates:
        trials = np.intersect1d(trials, series.trials)
    count = round(share * len(trials)) if 0 < share < 1 else 0
    if not 0 < count < len(trials):
        raise ValueError(f"a share of {share!r} of {len(trials)} trials leaves none to choose on, or none to report on")
    best = min(candidates, key=lambda series: series.final_regret[np.isin(series.trials, trials[:count])].mean())
    return best.point, trials[:count], trials[count:]
