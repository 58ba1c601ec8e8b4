"""The figures of a report, by name."""

import functools
import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from unspoken.launch.errors import suggest
from unspoken.launch.reporting import curves, trial_figures
from unspoken.launch.reporting.canvas import Canvas
from unspoken.launch.reporting.style import house_style
from unspoken.launch.reporting.sweep_figure import sweep_figure, sweep_pages
from unspoken.launch.storage.report_files import FigureKind
from unspoken.launch.storage.saved_run import SavedRun

MAX_METRICS = 12
_BAND = "Lines are means over trials, and bands their 95% confidence intervals."
_FLOOR = " The grey line is the asymptotic floor, which a short run can stay below."


class Plot(NamedTuple):
    name: str
    title: str
    caption: str
    draw: Callable[[Canvas], None]


def plots(results: SavedRun) -> Iterator[Plot]:
    """Those that these results have something to show in, the main one first."""
    if not results.series:
        return
    for page in range(sweep_pages(Canvas(results))):
        name = FigureKind.MORE_SWEEP.format(number=page + 1) if page else FigureKind.SWEEP
        title = "The sweep, continued" if page else "Final regret over the sweep"
        caption = "Bars are 95% confidence intervals: Student's, or on a log axis the bootstrap's."
        yield Plot(name, title, caption, functools.partial(sweep_figure, page=page))
    yield Plot(FigureKind.REGRET, "Regret", _BAND + _FLOOR * results.has_collisions, curves.regret)
    logarithmic = functools.partial(curves.regret, scale="log")
    yield Plot(FigureKind.REGRET_LOG, "Regret on log axes", f"{_BAND} A slope of 1 is linear regret.", logarithmic)
    caption = (
        "A dot is a trial. With heavy tails the mean can mislead, so the median and 90th percentile are marked too."
    )
    yield Plot(FigureKind.FINAL_REGRET, "The spread of final regret", caption, trial_figures.spread)
    caption = "The share of the rounds so far in which the team played at its best."
    yield Plot(FigureKind.OPTIMAL_PLAY, "Optimal play", caption, curves.optimal_play)
    if any(curves.stated(series.disagreements) is not None for series in results):
        caption = "Rounds so far in which an arm that one player stated for another was not played, signals included."
        yield Plot(FigureKind.DISAGREEMENTS, "Disagreements", caption, curves.counts("disagreements"))
        if results.has_signals:
            caption = "The disagreements that no player meant as a signal."
            yield Plot(FigureKind.MISCOORDINATION, "Miscoordination", caption, curves.counts("miscoordination"))
    if results.has_collisions:
        caption = "So far, counting each player in each. A rule that talks makes some on purpose."
        yield Plot(FigureKind.COLLISIONS, "Collisions", caption, curves.counts("collisions"))
        caption = "Players are sorted within each trial, from the one who earned most. The grey line is an equal share."
        yield Plot(FigureKind.SHARES, "Each player's share of the reward", caption, trial_figures.shares)
    else:
        caption = "A dot is a joint arm other than the best, in one state of one of the first trials. Lines join means."
        yield Plot(FigureKind.PULLS, "Pulls against gaps", caption, trial_figures.pulls)
    names = sorted({name for series in results for name in series.metrics})
    for number, name in enumerate(names[:MAX_METRICS]):
        caption = "The latest value that agents recorded, averaged over players and trials. Infinite ones are left out."
        slug = re.sub("[^A-Za-z0-9]+", "-", name)[:40].strip("-")
        draw = functools.partial(curves.metric, name=name)
        yield Plot(FigureKind.METRIC.format(number=number, name=slug), f"Recorded: {name}", caption, draw)


def figure(results: SavedRun, name: str, axes: Any = None, **choices: Any) -> Figure:
    """`choices` are those of a `Canvas`. A user's own `axes` keep the user's style."""
    known = {str(plot.name): plot for plot in plots(results)}
    if name not in known:
        raise KeyError(f"these results have no figure {name!r}. {suggest(name, known, 'figures')}")
    with house_style() if axes is None else nullcontext():
        known[name].draw(canvas := Canvas(results, axes, **choices))
    return canvas.figure
