"""Where a figure is drawn: on panels of its own, or on a user's axes. It knows which teams to show, and as what."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from unspoken.launch.reporting.style import line_style, literal, marker
from unspoken.launch.reporting.wording import point_words
from unspoken.launch.storage.saved_run import SavedRun
from unspoken.launch.storage.series import Series

MAX_PANELS = 12
_PANEL_INCHES, _LEAST_PANEL_INCHES = 3.6, 2.2


class PaperFigure(Figure):
    """Shows in Jupyter even where pyplot has never been imported, and embeds its fonts as journals want them."""

    def savefig(self, *arguments: Any, **keywords: Any) -> None:
        # matplotlib reads this setting as it saves, which for a user's own call is outside the house style.
        with matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*arguments, **keywords)

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png", dpi=100)
        return image.getvalue()


class _LegendFitter(ConstrainedLayoutEngine):
    """Gives the legend as many columns as fit, whatever size the figure has been given since."""

    def __init__(self, figure: Figure, handles: Sequence[Artist], labels: Sequence[str]) -> None:
        super().__init__()
        self._entries, self._width = (handles, labels), 0.0
        self.legend = self._legend(figure, 1)
        self._fit(figure)

    def execute(self, fig: Figure) -> Any:
        if self._width != fig.get_figwidth() and self.legend in fig.legends:
            self._fit(fig)
        return super().execute(fig)

    def _legend(self, figure: Figure, columns: int) -> Any:
        narrow: dict[str, Any] = {"fontsize": 8, "columnspacing": 1} if figure.get_figwidth() < 4.5 else {}
        return figure.legend(
            self._entries[0],
            self._entries[1],
            loc="outside upper center",
            ncols=columns,
            handlelength=2.6,
            frameon=False,
            **narrow,
        )

    def _fit(self, figure: Figure) -> None:
        self._width, count = figure.get_figwidth(), len(self._entries[0])
        for columns in sorted(
            {math.ceil(count / rows) for rows in range(1, count + 1) if count / rows <= 8}, reverse=True
        ):
            self.legend.remove()
            self.legend = self._legend(figure, columns)
            if self.legend.get_window_extent().width <= 0.97 * figure.bbox.width:
                return


class Canvas:
    """`labels` are drawn as they are, so they may hold mathtext. Names from the results never do."""

    def __init__(
        self,
        results: SavedRun,
        axes: Axes | Sequence[Axes] | None = None,
        teams: Sequence[str] | None = None,
        labels: Mapping[str, str] | None = None,
        values: Mapping[str, Any] | None = None,
        width: float | None = None,
    ) -> None:
        self.results, self._labels, self._width = results, labels or {}, width
        self.teams, points = list(results.teams if teams is None else teams), set(results.points_with(values))
        for team in (*self.teams, *self._labels):
            results.team_number(team)
        self.series = [
            series for team in self.teams for series in results if series.team == team and series.point in points
        ]
        if not self.series:
            raise ValueError("no finished trials have those teams and values")
        one_point = len({series.point for series in results}) == 1 < len(results.manifest["points"])
        self.free_keys = [key for key in results.manifest["sweep"] if key not in (values or {}) and not one_point]
        self._given: list[Axes] | None = None if axes is None else list(np.ravel(np.array(axes, object)))
        self.figure: Figure
        self._grid: list[Axes] = []

    def style(self, team: str) -> dict[str, Any]:
        """A team looks the same in every figure, whoever else is shown."""
        return line_style(self.results.team_number(team))

    def marker(self, team: str) -> str:
        return marker(self.results.team_number(team))

    def label(self, team: str, width: int = 40) -> str:
        return self._labels[team] if team in self._labels else literal(team, width)

    def by_point(self, height: float | None = None) -> list[tuple[Axes, list[Series]]]:
        """A panel for each sweep point, with its series."""
        points = sorted({series.point for series in self.series})
        shown = [[series for series in self.series if series.point == point] for point in points[:MAX_PANELS]]
        grid = self.panels(
            [point_words({key: found[0].values[key] for key in self.free_keys}) for found in shown], height
        )
        if len(points) > MAX_PANELS:
            self.remark(f"The first {MAX_PANELS} of {len(points)} sweep points")
        return list(zip(grid, shown, strict=True))

    def panels(self, titles: Sequence[str], height: float | None = None) -> list[Axes]:
        if self._given is not None and len(self._given) != len(titles):
            advice = f"Give that many, or fix some of {self.free_keys} with `values`" if len(titles) > 1 else "Give one"
            raise ValueError(f"this figure has {len(titles)} panels, and `ax` has {len(self._given)} axes. {advice}")
        self._grid = self._given or self._own_panels(len(titles), height)
        self.figure = self._grid[0].get_figure(root=True)  # type: ignore[assignment]
        for axes, title in zip(self._grid, titles, strict=True):
            if title:
                axes.set_title("\n".join(map(literal, title.split("\n"))))
        return self._grid

    def _own_panels(self, count: int, height: float | None) -> list[Axes]:
        columns = 2 if count == 4 else min(3, count)
        width = self._width or (6.8 if count == 1 else _PANEL_INCHES * columns + 0.6)
        columns = max(1, min(columns, int(width / _LEAST_PANEL_INCHES)))
        rows, each = math.ceil(count / columns), height or min(4.0 if count == 1 else 2.8, 0.72 * width / columns + 0.2)
        figure = PaperFigure((width, rows * each + 0.4 * (count > 1)), layout="constrained")
        grid = list(figure.subplots(rows, columns, squeeze=False, sharey=True).flat)
        for axes in grid[count:]:
            axes.remove()
        return grid[:count]

    def label_y(self, text: str) -> None:
        for axes in self._grid:
            if axes is self._grid[0] or (place := axes.get_subplotspec()) is None or place.is_first_col():
                axes.set_ylabel(text)

    def remark(self, text: str) -> None:
        if self._given is None:
            self.figure.supxlabel(text)

    def team_legend(
        self,
        teams: Sequence[str],
        markers: bool = False,
        lines: bool = True,
        others: Mapping[str, Artist] | None = None,
    ) -> None:
        handles: dict[str, Artist] = {}
        for team in teams:
            style: dict[str, Any] = self.style(team) | ({} if lines else {"linestyle": ""})
            handles[team] = Line2D([], [], marker=self.marker(team) if markers else "", **style)
        self.legend(
            [*handles.values(), *(others or {}).values()], [*(self.label(team, 32) for team in teams), *(others or {})]
        )

    def legend(self, handles: Sequence[Artist], labels: Sequence[str]) -> None:
        if self._given:
            self._grid[0].legend(handles, labels, fontsize="small", edgecolor="none", framealpha=0.8, handlelength=2.6)
            return
        self.figure.set_layout_engine(fitter := _LegendFitter(self.figure, handles, labels))
        self.figure.set_figheight(
            self.figure.get_figheight() + fitter.legend.get_window_extent().height / self.figure.dpi
        )
