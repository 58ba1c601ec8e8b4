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
    candidates, own = results.matching(team, values), f"team.{team}."
    varied = [key for key in results.manifest["sweep"] if len({repr(one.values[key]) for one in candidates}) > 1]
    if not any(key.startswith(own) for key in varied):
        raise ValueError(f'there is nothing to choose: that needs finished points of a sweep over "{own}params.NAME"')
    if changing := [key for key in varied if not key.startswith("team.")]:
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
    regrets = {
        (series.point, series.team): series.final_regret[np.isin(series.trials, trials[:count])].sum()
        for series in results
    }
    # Where other teams are swept too, they get their own best, so that the comparison is fair.
    totals = np.bincount([point for point, _ in regrets], list(regrets.values()))
    best = min(candidates, key=lambda series: (regrets[series.point, team], totals[series.point]))
    return best.point, trials[:count], trials[count:]
