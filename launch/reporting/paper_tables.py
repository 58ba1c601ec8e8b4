"""The summary as a table for a paper, in LaTeX or Markdown."""

import itertools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from unspoken.launch.experiments.sweep import value_text
from unspoken.launch.formatting import TextTable, figure_text
from unspoken.launch.reporting.statistics import clear_winner, exponents, standard_error
from unspoken.launch.reporting.wording import key_words
from unspoken.launch.storage.saved_run import SavedRun
from unspoken.protocol.arrays import Floats

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    **{character: f"{{{character}}}" for character in "[]*"},  # after \\ they would be read as its options
}


class Markup(NamedTuple):
    escape: Callable[[str], str]
    bold: str
    plus_minus: str
    lay_out: Callable[[TextTable], str]


def _tabular(table: TextTable) -> str:
    header, *rows = (" & ".join(cells) + r" \\" for cells in (table.header, *table.rows))
    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    return "\n".join(
        [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""]
    )


def _pipes(table: TextTable) -> str:
    rule = [":--"] * table.labels + ["--:"] * (len(table.header) - table.labels)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (table.header, rule, *table.rows))


LATEX = Markup(
    lambda text: text.translate(str.maketrans(_LATEX)).replace("–", "--"), r"\textbf{%s}", r" $\pm$ ", _tabular
)
MARKDOWN = Markup(lambda text: re.sub(r"[][\\`*_|<>&~$#!@:]", r"\\\g<0>", text), "**%s**", " ± ", _pipes)


def paper_table(
    results: SavedRun, markup: Markup, teams: Sequence[str], labels: Mapping[str, str], values: Mapping[str, Any] | None
) -> str:
    """`labels` are written as they are. The best is in bold only if it beats every other team shown at its point."""
    points, escape = set(results.points_with(values)), markup.escape
    keys = [key for key in results.manifest["sweep"] if key not in (values or {})]
    for team in (*teams, *labels):
        results.team_number(team)
    shown = sorted(
        (one for one in results if one.team in teams and one.point in points),
        key=lambda one: (one.point, teams.index(one.team)),
    )
    fits = {(fit.team, repr(fit.values)): fit for fit in exponents(results)}
    longest = max((series.rounds[-1] for series in shown), default=0)
    rows = []
    for _, group in itertools.groupby(shown, lambda series: series.point):
        winner = clear_winner(at_point := list(group))
        for series in at_point:
            regret = series.final_regret
            mean, error, *quantiles = _rounded(regret)
            mean = (markup.bold % mean if series is winner else mean) + (markup.plus_minus + error) * (len(regret) > 1)
            row = [
                labels.get(series.team, escape(series.team)),
                *(escape(value_text(series.values[key])) for key in keys),
            ]
            row += [
                series.problem,
                f"{len(regret):,}",
                mean,
                *quantiles,
            ]
            if fits:
                fit = fits.get(
                    (series.team, repr({key: value for key, value in series.values.items() if key != "rounds"}))
                )
                row.append(escape(exponent_text(*fit[2:])) if fit and series.rounds[-1] == longest else "")
            rows.append(row)
    header = ["team", *map(key_words, keys), "problem", "trials", "regret", "median", "90%", *["exponent"] * bool(fits)]
    return markup.lay_out(TextTable([*map(escape, header)], rows, 2 + len(keys)))


def _rounded(regret: Floats) -> list[str]:
    """The mean, its standard error, the median and the 90th percentile, to the error's second digit."""
    error = float(standard_error(regret))
    figures = [float(regret.mean()), error, *np.quantile(regret, [0.5, 0.9]).tolist()]
    if not error > 1e-6 * figures[0]:
        return [figure_text(figure) for figure in (figures[0], 0, *figures[2:])]
    return [f"{figure:,.{max(0, 1 - math.floor(math.log10(error)))}f}" for figure in figures]


def exponent_text(exponent: float, low: float, high: float) -> str:
    if math.isnan(exponent):
        return "–"
    return f"{exponent:z.2f}" + ("" if math.isnan(low) else f" ({low:z.2f} to {high:z.2f})")
