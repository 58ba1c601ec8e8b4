"""Results as Python programs and notebooks get them: a saved run that can also show itself."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from unspoken.launch.experiments.sweep import point_text
from unspoken.launch.formatting import figure_text
from unspoken.launch.reporting.paper_tables import LATEX, MARKDOWN, paper_table
from unspoken.launch.reporting.statistics import Exponent, exponents, standard_error
from unspoken.launch.reporting.summary import plain_summary
from unspoken.launch.reporting.tuning import choose_point
from unspoken.launch.storage.csv_files import frame
from unspoken.launch.storage.saved_run import SavedRun, load_run
from unspoken.launch.storage.series import Series
from unspoken.protocol.arrays import Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Teams = Sequence[str] | None
Labels = Mapping[str, str] | Sequence[str] | None
Values = Mapping[str, Any] | None


class Results(SavedRun):
    """Iterate for every `Series`, or pick one with `results["team"]` or `results.select`."""

    @classmethod
    def of(cls, run: SavedRun) -> Self:
        return cls(run.path, run.manifest, run.groups, run.truth)

    def frame(self, table: str = "trials") -> Any:
        """A pandas frame with the rows of a CSV file, such as trials.csv or curves.csv."""
        return frame(self, table)

    def figure(
        self,
        name: str = "regret",
        *,
        ax: "Axes | Sequence[Axes] | None" = None,
        teams: Teams = None,
        labels: Labels = None,
        values: Values = None,
        width: float | None = None,
    ) -> "Figure":
        """One of the report's figures, `width` inches wide, or drawn on your own axes, one for each of its panels.

        It shows these `teams`, under `labels` that may hold mathtext, at the sweep points with these `values`.
        """
        from unspoken.launch.reporting.figures import figure

        if width is not None and not (isinstance(width, int | float) and 1 <= width <= 50):
            raise ValueError(f"`width` is a number of inches from 1 to 50, not {width!r}")
        teams, labels = self._chosen(teams, labels)
        return figure(self, name, ax, teams=teams, labels=labels, values=values, width=width)

    def latex(self, *, teams: Teams = None, labels: Labels = None, values: Values = None) -> str:
        """The summary as a `tabular`. Names are escaped, and `labels` are not."""
        return paper_table(self, LATEX, *self._chosen(teams, labels), values)

    def markdown(self, *, teams: Teams = None, labels: Labels = None, values: Values = None) -> str:
        return paper_table(self, MARKDOWN, *self._chosen(teams, labels), values)

    def exponents(self) -> list[Exponent]:
        """For a sweep over `rounds`: each team's fitted exponent of regret."""
        if "rounds" not in self.manifest["sweep"]:
            raise ValueError("an exponent needs a sweep over `rounds`")
        return exponents(self)

    def tune(self, team: str, values: Values = None, *, share: float = 0.5) -> "Tuned":
        """Choose the team's best sweep point on the first `share` of the trials, and report it on the others.

        `values` fix the swept keys that change the game.
        """
        point, chosen_on, others = choose_point(self, team, values, share)
        kept = set(others.tolist())
        held_out = self.only(lambda group, trial: group.point == point and trial in kept)
        return Tuned(held_out[team].values, chosen_on, held_out[team], held_out)

    def _chosen(self, teams: Teams, labels: Labels) -> tuple[list[str], Mapping[str, str]]:
        teams = self.teams if teams is None else [teams] if isinstance(teams, str) else list(teams)
        if labels is None or isinstance(labels, Mapping):
            return teams, labels or {}
        if len(labels := [labels] if isinstance(labels, str) else labels) != len(teams):
            raise ValueError(f"there are {len(labels)} labels for the {len(teams)} teams {teams}")
        return teams, dict(zip(teams, labels, strict=True))

    def __repr__(self) -> str:
        return plain_summary(self)

    def _repr_html_(self) -> str:
        from unspoken.launch.reporting.page import notebook_view

        return notebook_view(self)


class Tuned(NamedTuple):
    """`series` is the team at the point with these `values`, and `results` all teams there, on the held-out trials."""

    values: dict[str, Any]
    chosen_on: Ints
    series: Series
    results: Results

    def __repr__(self) -> str:
        regret = self.series.final_regret
        return (
            f"{point_text(self.values)}, chosen on {len(self.chosen_on):,} trials. "
            f"On {len(regret):,} others its mean regret is "
            f"{figure_text(float(regret.mean()))} ± {figure_text(float(standard_error(regret)))} (s.e.)"
        )


def load(path: str | PathLike[str]) -> Results:
    """Open a results folder. No agent code is run."""
    return Results.of(load_run(Path(path)))
