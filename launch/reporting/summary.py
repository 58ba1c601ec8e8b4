"""The summary table, and the sentence on isolation, shared by the terminal and the page."""

import math
from typing import Any

import numpy as np

from unspoken.environment.world.noise import Tails
from unspoken.launch.experiments.sweep import value_text
from unspoken.launch.formatting import TextTable, aligned, figure_text
from unspoken.launch.reporting.paper_tables import exponent_text
from unspoken.launch.reporting.statistics import exponents, standard_error
from unspoken.launch.storage.saved_run import SavedRun


def tails_text(tails: Tails) -> str:
    return ", ".join(f"{name} = {value:.4g}" for name, value in tails._asdict().items())


def summary(results: SavedRun) -> TextTable:
    sweep, signals = results.manifest["sweep"], results.has_signals
    header = ["team", *sweep, "problem", "trials", "regret", "± s.e.", "median", "90%", "optimal"]
    header += ["collisions" if results.has_collisions else "disagree", *["signals"] * signals]
    rows = []
    for series in results:
        regret, counts = (
            series.final_regret,
            (series.disagreements if series.collisions is None else series.collisions)[:, -1],
        )
        stated = counts[~np.isnan(counts)]
        quantiles = np.quantile(regret, [0.5, 0.9])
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
                *[figure_text(float(series.signals[:, -1].mean()))] * signals,
            ]
        )
    return TextTable(header, rows, 2 + len(sweep))


def growth(results: SavedRun) -> TextTable:
    """It has no rows unless `rounds` is swept."""
    others = [key for key in results.manifest["sweep"] if key != "rounds"]
    rows = [[fit.team, *map(value_text, fit.values.values()), exponent_text(*fit[2:])] for fit in exponents(results)]
    return TextTable(["team", *others, "exponent of regret in the rounds (95% interval)"], rows, 2 + len(others))


def isolation_text(isolation: dict[str, Any] | None) -> str:
    if isolation is None:
        return "No group of trials has finished."
    if people := isolation.get("by_hand"):
        seats = f"Seat {people[0]} was" if len(people) == 1 else f"Seats {', '.join(map(str, people))} were"
        return f"{seats} played by hand, so these are not the algorithms' own results."
    if not isolation["separate_processes"]:
        return "Not isolated: not every player ran in a process of its own."
    if isolation["landlock"] and isolation["seccomp"]:
        return "Players ran in separate processes, sandboxed by Landlock and seccomp."
    if isolation["landlock"] or isolation["seccomp"]:
        had, lacked = ("Landlock", "seccomp") if isolation["landlock"] else ("seccomp", "Landlock")
        return f"Players ran in separate processes, with only part of the sandbox: {had}, but no {lacked}."
    return "Players ran in separate processes, but with no sandbox."


def plain_summary(results: SavedRun) -> str:
    return f"{results.path} ({results.status})\n{aligned(summary(results))}"
