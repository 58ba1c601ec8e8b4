"""Final regret against the first swept key, with a panel for each value of the others."""

import math
from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure

from unspoken.launch.experiments.sweep import point_text, value_text
from unspoken.launch.reporting.statistics import margin
from unspoken.launch.reporting.style import NUMBERS, add_legend, line_style, literal, marker, panels, short_number
from unspoken.launch.storage.saved_run import SavedRun
from unspoken.launch.storage.series import Series

MAX_PANELS = 24


def _lines(results: SavedRun) -> dict[tuple[str, str], dict[str, list[Series]]]:
    """Each panel's series by team. A panel's title may be cut short, so it goes by the whole values too."""
    lines: dict[tuple[str, str], dict[str, list[Series]]] = defaultdict(lambda: defaultdict(list))
    for series in results:
        others = {key: series.values[key] for key in results.manifest["sweep"][1:]}
        lines[point_text(others, "\n"), repr(others)][series.team].append(series)
    return lines


def sweep_pages(results: SavedRun) -> int:
    """How many figures it takes to show every panel."""
    return math.ceil(len(_lines(results)) / MAX_PANELS) if results.manifest["sweep"] else 0


def sweep_figure(results: SavedRun, page: int = 0) -> Figure:
    key, lines, first = results.manifest["sweep"][0], _lines(results), page * MAX_PANELS
    values: list[object] = []
    for series in results:
        values += [series.values[key]] * (series.values[key] not in values)
    numeric = all(type(value) in (int, float) for value in values)
    places = np.array(values, float) if numeric else np.arange(len(values))
    means = [series.final_regret.mean() for series in results]

    shown = list(lines)[first : first + MAX_PANELS]
    figure, grid = panels([title for title, _ in shown])
    if len(shown) < len(lines):
        figure.supxlabel(
            f"Panels {first + 1} to {first + len(shown)} of {len(lines)}, over {sweep_pages(results)} figures"
        )
    for axes, teams in zip(grid, map(lines.__getitem__, shown), strict=True):
        for name, line in teams.items():
            team = results.teams.index(name)
            points = sorted(
                (places[values.index(one.values[key])], one.final_regret.mean(), float(margin(one.final_regret)))
                for one in line
            )
            x, mean, error = np.array(points).T
            style = line_style(team)
            if not numeric:
                style["linestyle"], x = "", x + 0.5 * ((team + 0.5) / len(results.teams) - 0.5)
            axes.errorbar(
                x, mean, [np.minimum(error, mean), error], marker=marker(team), markersize=5, capsize=2, **style
            )
        axes.set_xlabel(literal(key))
        if numeric and 0 < 8 * places.min() <= places.max():
            axes.set_xscale("log")
        if len(values) <= 8 or not numeric:
            labels = [
                short_number(float(place)) if numeric else literal(value_text(value), 14)
                for place, value in zip(places, values, strict=True)
            ]
            axes.set_xticks(places, labels)
            axes.set_xticks([], minor=True)
        if 0 < 20 * min(means) < max(means):
            axes.set_yscale("log")
            axes.set_ylim(min(means) / 2, 2 * max(means))  # a bar that reaches 0 runs off the panel
        axes.yaxis.set_major_formatter(NUMBERS)
    grid[0].set_ylabel("final regret")
    add_legend(figure, {results.teams.index(series.team): series.team for series in results}, markers=True)
    return figure
