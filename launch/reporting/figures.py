"""The figures of a report, by name."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from unspoken.launch.errors import suggest
from unspoken.launch.experiments.sweep import point_text
from unspoken.launch.reporting.statistics import margin
from unspoken.launch.reporting.style import NUMBERS, add_legend, house_style, line_style, literal, marker, panels
from unspoken.launch.reporting.sweep_figure import sweep_figure, sweep_pages
from unspoken.launch.storage.report_files import FigureKind
from unspoken.launch.storage.saved_run import SavedRun
from unspoken.launch.storage.series import Series
from unspoken.protocol.arrays import Floats, Ints

MAX_PANELS = 12
MAX_METRICS = 12
_DRAWABLE = 1e150  # a larger value stands for infinity, and its square would be
_BAND = "Lines are means over trials, and bands their 95% confidence intervals."
_FLOOR = " The grey line is the asymptotic floor, which a short run can stay below."

Curve = Callable[[Series], Floats | Ints | None]


class Plot(NamedTuple):
    name: str
    title: str
    caption: str
    draw: Callable[[SavedRun], Figure]


def plots(results: SavedRun) -> Iterator[Plot]:
    """Those that these results have something to show in, the main one first."""
    if not results.series:
        return
    for page in range(sweep_pages(results)):
        name, title = (
            (FigureKind.SWEEP, "Final regret over the sweep")
            if page == 0
            else (FigureKind.MORE_SWEEP.format(number=page + 1), "The sweep, continued")
        )
        yield Plot(name, title, "Bars are 95% confidence intervals.", functools.partial(sweep_figure, page=page))
    yield Plot(FigureKind.REGRET, "Regret", _BAND + _FLOOR * any(map(_has_floor, results)), _regret_curves)
    logarithmic = functools.partial(_regret_curves, scale="log")
    yield Plot(FigureKind.REGRET_LOG, "Regret on log axes", f"{_BAND} A slope of 1 is linear regret.", logarithmic)
    spread = (
        "A dot is a trial. With heavy tails the mean can mislead, so the median and 90th percentile are marked too."
    )
    yield Plot(FigureKind.FINAL_REGRET, "The spread of final regret", spread, _spread)
    share = "The share of the rounds so far in which the team played at its best."
    yield Plot(FigureKind.OPTIMAL_PLAY, "Optimal play", share, _optimal_play)
    if any(_disagreements(series) is not None for series in results):
        caption = "Rounds so far in which an arm that one player stated for another was not played, sabotage included."
        draw = functools.partial(_curves, curve=_disagreements, label="disagreements", x="log", y="symlog")
        yield Plot(FigureKind.DISAGREEMENTS, "Disagreements", caption, draw)
    if results.has_collisions:
        caption = "So far, counting each player in each. A rule that talks makes some on purpose."
        draw = functools.partial(
            _curves, curve=lambda series: series.collisions, label="collisions", x="log", y="symlog"
        )
        yield Plot(FigureKind.COLLISIONS, "Collisions", caption, draw)
        caption = "Players are sorted within each trial, from the one who earned most. The grey line is an equal share."
        yield Plot(FigureKind.SHARES, "Each player's share of the reward", caption, _shares)
    names = sorted({name for series in results for name in series.metrics})
    for number, name in enumerate(names[:MAX_METRICS]):
        draw = functools.partial(_curves, curve=functools.partial(_metric, name=name), label=name, x="log")
        caption = "The latest value that agents recorded, averaged over players and trials. Infinite ones are left out."
        slug = re.sub("[^A-Za-z0-9]+", "-", name)[:40].strip("-")
        yield Plot(FigureKind.METRIC.format(number=number, name=slug), f"Recorded: {name}", caption, draw)


def figure(results: SavedRun, name: str) -> Figure:
    known = {plot.name: plot for plot in plots(results)}
    if name not in known:
        raise KeyError(f"these results have no figure {name!r}. {suggest(name, known, 'figures')}")
    with house_style():
        return known[name].draw(results)


def _has_floor(series: Series) -> bool:
    return series.floor is not None and bool(series.floor.mean() > 0)


def _regret_curves(results: SavedRun, scale: str = "linear") -> Figure:
    figure = _curves(results, lambda series: series.regret, "regret", x=scale, y=scale)
    for axes, series in zip(figure.axes, {series.point: series for series in results}.values(), strict=False):
        if _has_floor(series):
            rounds = series.rounds[series.rounds > 1]
            (line,) = axes.plot(rounds, np.mean(np.asarray(series.floor)) * np.log(rounds), color="grey", linewidth=1)
            axes.legend([line], ["asymptotic floor"], loc="upper left", fontsize="small")
    return figure


def _shares(results: SavedRun) -> Figure:
    figure, grid = _by_point(results)
    for axes, teams in grid:
        for series in teams:
            team, rewards = results.teams.index(series.team), -np.sort(-np.asarray(series.player_rewards), axis=1)
            totals, places = rewards.sum(axis=1, keepdims=True), np.arange(1, rewards.shape[1] + 1)
            shares = np.divide(rewards, totals, out=np.full(rewards.shape, 1 / len(places)), where=totals > 0)
            axes.plot(places, shares.mean(axis=0), marker=marker(team), markersize=4, **line_style(team))
        axes.axhline(1 / len(places), color="grey", linewidth=1)
        axes.set_xlabel("player, by reward")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    grid[0][0].set(ylabel="share of the reward", ylim=(0, None))
    add_legend(figure, {results.teams.index(series.team): series.team for series in results}, markers=True)
    return figure


def _disagreements(series: Series) -> Floats | None:
    stated = series.disagreements[~np.isnan(series.disagreements[:, -1])]
    return stated if len(stated) else None


def _metric(series: Series, name: str) -> Floats | None:
    if name not in series.metrics:
        return None
    values = series.metrics[name]
    recorded = abs(values) < _DRAWABLE
    with np.errstate(invalid="ignore"):
        means: Floats = np.where(recorded, values, 0).sum(axis=0) / recorded.sum(axis=0)
    return means


def _by_point(results: SavedRun, height: float | None = None) -> tuple[Figure, list[tuple[Axes, list[Series]]]]:
    points = sorted({series.point for series in results})
    teams = [[series for series in results if series.point == point] for point in points[:MAX_PANELS]]
    figure, grid = panels([point_text(found[0].values, "\n") for found in teams], height)
    if len(points) > MAX_PANELS:
        figure.supxlabel(f"The first {MAX_PANELS} of {len(points)} sweep points")
    return figure, list(zip(grid, teams, strict=True))


def _curves(results: SavedRun, curve: Curve, label: str, x: str = "linear", y: str = "linear") -> Figure:
    figure, grid = _by_point(results)
    shown, top, bottom = {}, 0.0, 0.0
    for axes, teams in grid:
        for series in teams:
            if (values := curve(series)) is None or np.isnan(values).all():
                continue
            team = results.teams.index(series.team)
            shown[team], style = series.team, line_style(team)
            # A trial counts from the first round at which it has a value.
            columns = [column[~np.isnan(column)] for column in values.T]
            mean = np.array([column.mean() if len(column) else np.nan for column in columns])
            spread = np.array([margin(column) for column in columns])
            low = mean - spread if np.nanmin(values, initial=0) < 0 else np.maximum(mean - spread, 0)
            top, bottom = float(np.nanmax(mean, initial=top)), float(np.nanmin(values, initial=bottom))
            if y == "log" and top > 0:
                mean, low = np.where(mean > 0, mean, np.nan), np.maximum(low, mean / 10)
            axes.plot(series.rounds, mean, marker="o" if len(mean) == 1 else "", **style)
            axes.fill_between(series.rounds, low, mean + spread, color=style["color"], alpha=0.15, linewidth=0)
    for axes, _ in grid:
        axes.set(xscale=x if axes.lines else "linear", yscale=y if top > 0 else "linear", xlabel="round")
        axes.xaxis.set_major_formatter(NUMBERS)
        axes.yaxis.set_major_formatter(NUMBERS)
        if x == "linear":
            axes.set_xlim(left=0)
        if axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            axes.set_ylabel(literal(label))
    if y == "symlog":
        grid[0][0].set_ylim(-0.15, max(2, 2 * top))
    elif y == "linear" and bottom == 0:
        grid[0][0].set_ylim(bottom=0)
    add_legend(figure, shown or dict(enumerate(results.teams)))
    return figure


def _optimal_play(results: SavedRun) -> Figure:
    def share(series: Series) -> Floats:
        return series.optimal / series.rounds

    figure = _curves(results, share, "optimal play", x="log")
    for axes in figure.axes:
        axes.set_ylim(-0.02, 1.02)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _spread(results: SavedRun) -> Figure:
    figure, grid = _by_point(results, height=1.2 + 0.42 * len(results.teams))
    marks = {"mean": ("D", 6, "white"), "median": ("|", 20, "black"), "90th percentile": (">", 7, "black")}
    handles = {}
    for axes, teams in grid:
        for series in teams:
            team, regret = results.teams.index(series.team), series.final_regret
            dots = regret[:1000]
            offsets = (np.arange(len(dots)) * 0.618 % 1 - 0.5) * 0.5
            axes.plot(dots, team + offsets, "o", color=line_style(team)["color"], markersize=3.5, alpha=0.55, mew=0)
            for (name, (shape, size, fill)), value in zip(
                marks.items(), (regret.mean(), *np.quantile(regret, [0.5, 0.9])), strict=True
            ):
                (handles[name],) = axes.plot(value, team, shape, color="black", markersize=size, markerfacecolor=fill)
        everything = np.concatenate([series.final_regret for series in teams])
        axes.set(xlabel="final regret", xscale="log" if 0 < 20 * everything.min() < everything.max() else "linear")
        axes.xaxis.set_major_formatter(NUMBERS)
        axes.set_yticks(range(len(results.teams)), [literal(team, 28) for team in results.teams])
        axes.set_ylim(len(results.teams) - 0.5, -0.5)
    figure.legend(handles.values(), handles.keys(), loc="outside upper center", ncols=3)
    return figure
