"""Final regret against the first swept key, with a panel for each value of the others."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator

from unspoken.launch.experiments.sweep import value_text
from unspoken.launch.reporting.canvas import Canvas
from unspoken.launch.reporting.statistics import bootstrap_interval, margin
from unspoken.launch.reporting.style import SpacedTicks, literal, number_axis, short_number
from unspoken.launch.reporting.wording import key_words, point_words
from unspoken.launch.storage.series import Series
from unspoken.protocol.arrays import Floats

MAX_PANELS = 24


def _lines(canvas: Canvas) -> dict[tuple[str, str], dict[str, list[Series]]]:
    """Each panel's series by team. A panel's title may be cut short, so it goes by the whole values too."""
    lines: dict[tuple[str, str], dict[str, list[Series]]] = defaultdict(lambda: defaultdict(list))
    for series in sorted(canvas.series, key=lambda series: series.point):
        others = {key: series.values[key] for key in canvas.free_keys[1:]}
        lines[point_words(others), repr(others)][series.team].append(series)
    return lines


def sweep_pages(canvas: Canvas) -> int:
    """How many figures it takes to show every panel."""
    return math.ceil(len(_lines(canvas)) / MAX_PANELS) if canvas.free_keys else 0


def sweep_figure(canvas: Canvas, page: int = 0) -> None:
    if page >= sweep_pages(canvas):
        raise ValueError("`values` leaves nothing to draw in this figure of the sweep")
    key, lines, first = canvas.free_keys[0], _lines(canvas), page * MAX_PANELS
    values: list[object] = []
    for series in sorted(canvas.series, key=lambda series: series.point):
        values += [series.values[key]] * (series.values[key] not in values)
    numeric = all(type(value) in (int, float) for value in values)
    places = np.array(values, float) if numeric else np.arange(len(values), dtype=float)
    means = [mean for series in canvas.series if (mean := series.final_regret.mean()) > 0]
    logarithmic = bool(means) and max(means) > 12 * min(means)

    shown = list(lines)[first : first + MAX_PANELS]
    grid = canvas.panels([title for title, _ in shown])
    if len(shown) < len(lines):
        canvas.remark(f"Panels {first + 1} to {first + len(shown)} of {len(lines)}, over {sweep_pages(canvas)} figures")
    for axes, teams in zip(grid, map(lines.__getitem__, shown), strict=True):
        for team, line in teams.items():
            points = sorted(
                (places[values.index(one.values[key])], *_bar(one.final_regret, logarithmic)) for one in line
            )
            (x, mean, low, high), style = np.array(points).T, canvas.style(team)
            if not numeric:
                style["linestyle"], x = "", x + 0.5 * ((canvas.teams.index(team) + 0.5) / len(canvas.teams) - 0.5)
            bars = np.maximum([mean - low, high - mean], 0)
            axes.errorbar(x, mean, bars, marker=canvas.marker(team), ms=5, capsize=2, label=canvas.label(team), **style)
        _set_x_axis(axes, key, places, None if numeric else [literal(value_text(value), 14) for value in values])
        if logarithmic and len(means) == len(canvas.series):
            axes.set_yscale("log")
        elif logarithmic:  # some team has no regret at all
            axes.set_yscale("symlog", linthresh=10 ** math.floor(math.log10(min(means))), linscale=0.4)
            axes.set_ylim(-min(means) / 30, 3 * max(means))
        number_axis(axes.yaxis)
    canvas.label_y("final regret")
    canvas.team_legend(
        [team for team in canvas.teams if any(team in teams for teams in lines.values())], markers=True, lines=numeric
    )


def _bar(regrets: Floats, logarithmic: bool) -> tuple[float, float, float]:
    """The mean and the ends of its interval. Student's can reach 0, which a log axis does not have."""
    mean = float(regrets.mean())
    if logarithmic:
        low, high = bootstrap_interval(regrets)
        return mean, max(low, mean / 10), high
    return mean, max(mean - float(margin(regrets)), 0), mean + float(margin(regrets))


def _set_x_axis(axes: Axes, key: str, places: Floats, names: list[str] | None) -> None:
    axes.set_xlabel(literal(key_words(key)))
    if names:
        crowded = len(names) * max(map(len, names)) > 30
        slanted: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        axes.set_xticks(places, names, **slanted)
        return
    if 0 < 8 * places.min() <= places.max():
        axes.set_xscale("log")
    axes.xaxis.set_major_locator(SpacedTicks({place: short_number(place) for place in places.tolist()}))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(short_number))
