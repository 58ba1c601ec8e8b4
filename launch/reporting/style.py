"""How figures look. They are drawn without pyplot, so they need no display and change no global state."""

import functools
import math
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axis import Axis
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.ticker import Formatter, FuncFormatter, Locator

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


class _MinorLabels(Formatter):
    """Where a log axis spans little, some of its minor ticks need labels too."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        axis: Any = self.axis
        decades = abs(float(np.log10(np.divide(*axis.get_view_interval()))))
        inches = (axis.axes.bbox.width if axis.axis_name == "x" else 3 * axis.axes.bbox.height) / axis.figure.dpi
        leading = "" if decades > min(1.6, inches) else "25" if decades > min(0.5, inches / 8) else "23456789"
        return short_number(x) if f"{x:e}"[0] in leading else ""


def number_axis(axis: Axis) -> None:
    axis.set_major_formatter(FuncFormatter(short_number))
    if axis.get_scale() == "log":
        axis.set_minor_formatter(_MinorLabels())


class SpacedTicks(Locator):
    """Ticks at these places, less any whose label would touch the one before at the size drawn."""

    def __init__(self, labels: dict[float, str]) -> None:
        self._labels = dict(sorted(labels.items()))

    def __call__(self) -> list[float]:
        axis: Any = self.axis
        character = 0.33 * FontProperties(size=matplotlib.rcParams["xtick.labelsize"]).get_size() * axis.figure.dpi / 72
        kept, edge = [], -math.inf
        for place, label in self._labels.items():
            centre, half = axis.axes.get_xaxis_transform().transform((place, 0))[0], character * (len(label) + 0.7)
            if centre - half > edge:
                kept.append(place)
                edge = centre + half
        return kept
