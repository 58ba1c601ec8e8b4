"""Figures of something over the rounds."""

import functools
from collections.abc import Callable

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from unspoken.launch.reporting.canvas import Canvas
from unspoken.launch.reporting.statistics import margin
from unspoken.launch.reporting.style import literal, number_axis
from unspoken.launch.storage.series import Series
from unspoken.protocol.arrays import Floats

_DRAWABLE = 1e150  # a larger value stands for infinity, and its square would be
_FLATTENED = 12  # beside a curve this many times as high, another cannot be read on a linear axis

Curve = Callable[[Series], Floats | None]


def regret(canvas: Canvas, scale: str = "linear") -> None:
    finals = [final for series in canvas.series if (final := series.final_regret.mean()) > 0]
    far_apart = bool(finals) and max(finals) > _FLATTENED * min(finals)
    grid, shown = _draw(canvas, lambda series: series.regret, "regret", scale, "log" if far_apart else scale)
    flawless = len(finals) < len(canvas.series)  # a log axis has no place for a team without regret
    floors: dict[str, Artist] = {}
    for axes, (series, *_) in grid:
        if far_apart and scale == "linear":
            if flawless:
                axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(min(finals))), linscale=0.4)
                number_axis(axes.yaxis)
            axes.set_ylim(-min(finals) / 30 if flawless else min(finals) / 5, 1.5 * max(finals))
        if series.collisions is not None and series.floor.mean() > 0:
            rounds = series.rounds[series.rounds > 1]
            (floors["asymptotic floor"],) = axes.plot(rounds, series.floor.mean() * np.log(rounds), color="grey", lw=1)
    canvas.team_legend(shown, others=floors)


def optimal_play(canvas: Canvas) -> None:
    grid, shown = _draw(canvas, lambda series: series.optimal / series.rounds, "optimal play", "log")
    for axes, _ in grid:
        axes.set_ylim(-0.02, 1.02)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    canvas.team_legend(shown)


def stated(counts: Floats) -> Floats | None:
    """The trials that have a count."""
    known = counts[~np.isnan(counts[:, -1])]
    return known if len(known) else None


def counts(name: str) -> Callable[[Canvas], None]:
    def draw(canvas: Canvas) -> None:
        canvas.team_legend(_draw(canvas, lambda series: stated(getattr(series, name)), name, "log", "symlog")[1])

    return draw


def metric(canvas: Canvas, name: str) -> None:
    canvas.team_legend(_draw(canvas, functools.partial(_recorded, name=name), name, "log")[1])


def _recorded(series: Series, name: str) -> Floats | None:
    if name not in series.metrics:
        return None
    values = series.metrics[name]
    recorded = abs(values) < _DRAWABLE
    with np.errstate(invalid="ignore"):
        means: Floats = np.where(recorded, values, 0).sum(axis=0) / recorded.sum(axis=0)
    return means


def _draw(
    canvas: Canvas, curve: Curve, label: str, x: str, y: str = "linear"
) -> tuple[list[tuple[Axes, list[Series]]], list[str]]:
    """Returns the panels, and the teams that have a curve."""
    grid, shown, top, bottom = canvas.by_point(), set(), 0.0, 0.0
    for axes, teams in grid:
        for series in teams:
            if (values := curve(series)) is None or np.isnan(values).all():
                continue
            shown.add(series.team)
            # A trial counts from the first round at which it has a value.
            columns, style = [column[~np.isnan(column)] for column in values.T], canvas.style(series.team)
            mean = np.array([column.mean() if len(column) else np.nan for column in columns])
            spread = np.array([margin(column) for column in columns])
            low = mean - spread if np.nanmin(values, initial=0) < 0 else np.maximum(mean - spread, 0)
            top, bottom = float(np.nanmax(mean, initial=top)), float(np.nanmin(values, initial=bottom))
            if y == "log" and top > 0:
                least = np.array([column.min(initial=np.inf) for column in columns])
                mean, low = (
                    np.where((mean > 0) | ~mean.any(), mean, np.nan),
                    np.maximum(low, np.maximum(least, mean / 10)),
                )
            axes.plot(
                series.rounds, mean, marker="o" if len(mean) == 1 else "", label=canvas.label(series.team), **style
            )
            axes.fill_between(series.rounds, low, mean + spread, color=style["color"], alpha=0.15, linewidth=0)
    for axes, _ in grid:
        axes.set(xscale=x if axes.lines else "linear", yscale=y if top > 0 else "linear", xlabel="round")
        number_axis(axes.xaxis)
        number_axis(axes.yaxis)
        if x == "linear":
            axes.set_xlim(left=0)
        if y == "symlog":
            axes.set_ylim(-0.15, max(2, 2 * top))
        elif y == "linear" and bottom == 0:
            axes.set_ylim(bottom=0)
    canvas.label_y(literal(label))
    return grid, [team for team in canvas.teams if team in shown] or canvas.teams
