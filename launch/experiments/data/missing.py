"""Rows of data in which a value is missing."""

import itertools
from collections.abc import Collection, Sequence

from unspoken.launch.errors import InputError
from unspoken.launch.experiments.data.rows import Columns

MISSING = ("NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NULL", "null", "\\N")
"""How R, pandas, spreadsheets and databases write a missing value."""
_MISSING_REWARDS = {"", ".", "?", "none", *map(str.casefold, MISSING)}  # these could be nothing else


def complete_rows(columns: Columns, names: Sequence[str], drop: bool, labels: Collection[str]) -> Columns:
    """The first column holds the rewards. In the others, `labels` are real values, however they look."""
    rewards, *keys = columns.cells
    holes = [{cell for cell in set(rewards) if cell.casefold() in _MISSING_REWARDS}]
    holes += [{"", *MISSING}.difference(labels).intersection(cells) for cells in keys]
    if not any(holes):
        return columns
    kept = [not any(map(set.__contains__, holes, row)) for row in zip(*columns.cells, strict=True)]
    if not drop:
        row = kept.index(False)
        place, cell = next(
            (place, cells[row]) for place, cells in enumerate(columns.cells) if cells[row] in holes[place]
        )
        label = f', or labels = ["{cell}"] if it is a real value' if place and cell else ""
        raise InputError(
            f"line {columns.lines[row]}: `{names[place]}` is {repr(cell) if cell else 'empty'}, a missing value. "
            f'Under [rewards], set missing = "drop" to leave out such rows '
            f"({kept.count(False):,} of {len(kept):,}){label}"
        )
    if not any(kept):
        raise InputError("has a missing value in every row")
    cells = [list(itertools.compress(column, kept)) for column in columns.cells]
    return Columns(cells, list(itertools.compress(columns.lines, kept)), columns.delimiter)
