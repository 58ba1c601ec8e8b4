"""Results as Python programs and notebooks get them: a saved run that can also show itself."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from unspoken.launch.reporting.summary import plain_summary
from unspoken.launch.storage.csv_files import frame
from unspoken.launch.storage.saved_run import SavedRun, load_run

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results(SavedRun):
    """Iterate for every `Series`, or pick one with `results["team"]` or `results.select`."""

    @classmethod
    def of(cls, run: SavedRun) -> Self:
        return cls(run.path, run.manifest, run.groups)

    def frame(self, table: str = "trials") -> Any:
        """A pandas frame with the rows of a CSV file, such as trials.csv or curves.csv."""
        return frame(self, table)

    def figure(self, name: str = "regret") -> "Figure":
        """One of the report's figures, to change and save as you like."""
        from unspoken.launch.reporting.figures import figure

        return figure(self, name)

    def __repr__(self) -> str:
        return plain_summary(self)

    def _repr_html_(self) -> str:
        from unspoken.launch.reporting.page import notebook_view

        return notebook_view(self)


def load(path: str | PathLike[str]) -> Results:
    """Open a results folder. No agent code is run."""
    return Results.of(load_run(Path(path)))
