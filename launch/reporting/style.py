"""How figures look. They are drawn without pyplot, so they need no display and change no global state."""

import functools
import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

# Okabe and Ito's palette, less its yellow. Dashes and markers tell teams apart in grey, too.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.", ":", (0, (6, 1.5, 1, 1.5, 1, 1.5)))
_MARKERS = "os^Dv<>PX"
_WIDE_FONTS = (
    *("Noto Sans CJK JP", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    *("Arial Unicode MS", "Hiragino Sans GB", "Microsoft YaHei", "Malgun Gothic"),
)
_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "savefig.dpi": 150,
    "svg.fonttype": "none",
    "svg.hashsalt": "unspoken",
}


@functools.cache
def _wide_fonts() -> list[str]:
    """Installed fonts for the Chinese, Japanese and Korean characters that matplotlib's own lacks."""
    installed = {font.name for font in fontManager.ttflist}
    return [name for name in _WIDE_FONTS if name in installed]


@contextmanager
def house_style() -> Iterator[None]:
    with (
        matplotlib.style.context(["default", _STYLE, {"font.family": ["sans-serif", *_wide_fonts()]}]),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def literal(text: str, width: int = 40) -> str:
    """Users' text, wrapped, and kept from being read as mathematics."""
    return textwrap.fill(text, width, max_lines=3, placeholder="…").replace("$", r"\$")


def line_style(team: int) -> dict[str, Any]:
    return {"color": _COLOURS[team % len(_COLOURS)], "linestyle": _DASHES[team % len(_DASHES)]}


def marker(team: int) -> str:
    return _MARKERS[team % len(_MARKERS)]


def short_number(value: float, _: object = None) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if size <= abs(value) < 1e12:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"


NUMBERS = FuncFormatter(short_number)


class NotebookFigure(Figure):
    """Shows in Jupyter even where pyplot has never been imported."""

    def savefig(self, *arguments: Any, **keywords: Any) -> None:
        # matplotlib reads this setting as it saves, which for a user's own call is outside the house style.
        with matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):  # journals refuse Type 3 fonts
            super().savefig(*arguments, **keywords)

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png", dpi=100)
        return image.getvalue()


def panels(titles: Sequence[str], height: float | None = None, share: bool = True) -> tuple[Figure, list[Axes]]:
    """A figure with one panel for each title, up to three in a row."""
    columns = 2 if len(titles) == 4 else min(3, len(titles))
    rows = math.ceil(len(titles) / columns)
    size = (6.8, height or 4.0) if len(titles) == 1 else (3.6 * columns + 0.6, rows * (height or 2.8) + 0.4)
    figure = NotebookFigure(size, layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, sharey=share).flat)
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title("\n".join(literal(part) for part in title.split("\n")))
    for axes in grid[len(titles) :]:
        axes.remove()
    return figure, grid[: len(titles)]


def add_legend(figure: Figure, teams: dict[int, str], markers: bool = False) -> None:
    handles = [Line2D([], [], marker=marker(team) if markers else "", **line_style(team)) for team in teams]
    labels = [literal(name) for name in teams.values()]
    longest = max(len(line) for label in labels for line in label.split("\n"))
    columns = max(1, min(len(labels), int(figure.get_figwidth() / (0.75 + 0.08 * longest))))
    figure.set_figheight(figure.get_figheight() + 0.24 * math.ceil(len(labels) / columns))
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, handlelength=2.6)
