"""Figures of how trials ended."""

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from unspoken.launch.reporting.canvas import Canvas
from unspoken.launch.reporting.style import number_axis
from unspoken.launch.storage.series import Series
from unspoken.protocol.arrays import Floats

_DOTS = 600
_ROUNDS_TO_READ = 5 * 10**6
_BINS = 10


def spread(canvas: Canvas) -> None:
    marks = {"mean": ("D", 6, "white"), "median": ("|", 20, "black"), "90th percentile": (">", 7, "black")}
    handles = {}
    for axes, teams in canvas.by_point(height=1.2 + 0.42 * len(canvas.teams)):
        for series in teams:
            row, regret = canvas.teams.index(series.team), series.final_regret
            dots, colour = regret[:1000], canvas.style(series.team)["color"]
            offsets = (np.arange(len(dots)) * 0.618 % 1 - 0.5) * 0.5
            axes.plot(dots, row + offsets, "o", color=colour, markersize=3.5, alpha=0.55, mew=0)
            figures = regret.mean(), *np.quantile(regret, [0.5, 0.9])
            for (name, (shape, size, fill)), value in zip(marks.items(), figures, strict=True):
                (handles[name],) = axes.plot(value, row, shape, color="black", markersize=size, markerfacecolor=fill)
        everything = np.concatenate([series.final_regret for series in teams])
        axes.set(xlabel="final regret", xscale="log" if 0 < 20 * everything.min() < everything.max() else "linear")
        number_axis(axes.xaxis)
        axes.set_yticks(range(len(canvas.teams)), [canvas.label(team, 28) for team in canvas.teams])
        axes.set_ylim(len(canvas.teams) - 0.5, -0.5)
    canvas.legend(list(handles.values()), list(handles))


def shares(canvas: Canvas) -> None:
    grid = canvas.by_point()
    for axes, teams in grid:
        for series in teams:
            rewards = -np.sort(-np.asarray(series.player_rewards), axis=1)
            totals, places = rewards.sum(axis=1, keepdims=True), np.arange(1, rewards.shape[1] + 1)
            share = np.divide(rewards, totals, out=np.full(rewards.shape, 1 / len(places)), where=totals > 0)
            axes.plot(places, share.mean(axis=0), marker=canvas.marker(series.team), ms=4, **canvas.style(series.team))
        axes.axhline(1 / len(places), color="grey", linewidth=1)
        axes.set_xlabel("player, by reward")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    for axes, _ in grid:
        axes.set_ylim(bottom=0)
    canvas.label_y("share of the reward")
    canvas.team_legend(canvas.teams, markers=True)


def pulls(canvas: Canvas) -> None:
    grid, most = canvas.by_point(), 1.0
    for axes, teams in grid:
        for series in teams:
            gaps, counts = _gaps_and_pulls(canvas, series)
            if not len(gaps):
                continue
            style, every, most = canvas.style(series.team), -(-len(gaps) // _DOTS), max(most, counts.max())
            axes.plot(gaps[::every], counts[::every], "o", color=style["color"], markersize=2.5, alpha=0.3, mew=0)
            bins = np.unique(
                np.floor(_BINS * np.log(gaps / gaps.min()) / np.log(1.001 * gaps.max() / gaps.min())),
                return_inverse=True,
            )[1]
            means = (np.bincount(bins, values) / np.bincount(bins) for values in (gaps, counts))
            axes.plot(*means, marker=canvas.marker(series.team), markersize=4, **style)
        axes.set(xscale="log" if axes.lines else "linear", yscale="symlog", xlabel="gap to the best mean")
        if axes.lines:
            axes.set_xlim(axes.dataLim.x0 / 1.6, axes.dataLim.x1 * 1.6)
        number_axis(axes.xaxis)
        number_axis(axes.yaxis)
    for axes, _ in grid:
        axes.set_ylim(-0.3, 2 * most)
    canvas.label_y("pulls")
    canvas.team_legend(canvas.teams, markers=True)


def _gaps_and_pulls(canvas: Canvas, series: Series) -> tuple[Floats, Floats]:
    """Of the worse joint arms, in as many trials as the figure needs."""
    truth = canvas.results.truth
    game = truth.game(series.point)
    count = max(1, min(10 * _DOTS // (game.states * game.joint_arms), _ROUNDS_TO_READ // game.rounds, 200))
    trials = series.trials[:count].tolist()
    means = truth.means(series.point, trials)
    gaps = means.max(axis=2, keepdims=True) - means
    counts = truth.pulls(series.point, canvas.results.team_number(series.team), trials)
    return gaps[gaps > 0], counts[gaps > 0].astype(float)
