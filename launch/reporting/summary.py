"""The summary table, and the sentence on isolation, shared by the terminal and the page."""

import math
from typing import Any, NamedTuple

import numpy as np

from unspoken.environment.noise import Tails
from unspoken.launch.experiments.sweep import value_text
from unspoken.launch.reporting.statistics import standard_error
from unspoken.launch.storage.results import Results


class Table(NamedTuple):
    """The first `labels` columns hold text, and the others numbers."""

    header: list[str]
    rows: list[list[str]]
    labels: int


def figure_text(value: float) -> str:
    """Three or more significant digits, without an exponent for everyday sizes."""
    if math.isnan(value):
        return "–"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value + 0:.3g}"


def tails_text(tails: Tails) -> str:
    return ", ".join(f"{name} = {value:.4g}" for name, value in tails._asdict().items())


def arms_text(arms: tuple[int | None, ...]) -> str:
    return ",".join("?" if arm is None else str(arm) for arm in arms)


def summary(results: Results) -> Table:
    sweep = results.manifest["sweep"]
    header = ["team", *sweep, "problem", "trials", "regret", "± s.e.", "median", "90%", "optimal", "disagree"]
    rows = []
    for series in results:
        regret, disagreements = series.final_regret, series.disagreements[:, -1]
        stated = disagreements[~np.isnan(disagreements)]
        quantiles = np.interp([0.5, 0.9], np.linspace(0, 1, len(regret)), np.sort(regret))
        figures = (regret.mean(), standard_error(regret), *quantiles)
        rows.append(
            [
                series.team,
                *map(value_text, series.values.values()),
                series.problem,
                f"{len(regret):,}",
                *(figure_text(float(figure)) for figure in figures),
                f"{series.optimal[:, -1].mean() / series.rounds[-1]:.1%}",
                figure_text(float(stated.mean()) if len(stated) else math.nan),
            ]
        )
    return Table(header, rows, 2 + len(sweep))


def aligned(table: Table) -> str:
    """The table as plain lines. Nothing is wrapped or cut, so it is safe to search and to paste."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(table.header, *table.rows, strict=True)]

    def line(cells: list[str]) -> str:
        padding = [" " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True)]
        padded = [
            cell + pad if place < table.labels else pad + cell
            for place, (cell, pad) in enumerate(zip(cells, padding, strict=True))
        ]
        return "  ".join(padded).rstrip()

    return "\n".join(map(line, [table.header, ["─" * width for width in widths], *table.rows]))


def isolation_text(isolation: dict[str, Any] | None) -> str:
    if isolation is None:
        return "No group of trials has finished."
    if not isolation["separate_processes"]:
        return "Not isolated: not every player ran in a process of its own."
    if isolation["landlock"] and isolation["seccomp"]:
        return "Players ran in separate processes, sandboxed by Landlock and seccomp."
    if isolation["landlock"] or isolation["seccomp"]:
        had, lacked = ("Landlock", "seccomp") if isolation["landlock"] else ("seccomp", "Landlock")
        return f"Players ran in separate processes, with only part of the sandbox: {had}, but no {lacked}."
    return "Players ran in separate processes, but with no sandbox."


def plain_summary(results: Results) -> str:
    return f"{results.path} ({results.status})\n{aligned(summary(results))}"
