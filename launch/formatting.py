"""Numbers, arms and tables as text."""

import math
from typing import NamedTuple


class TextTable(NamedTuple):
    """The first `labels` columns hold text, and the others numbers."""

    header: list[str]
    rows: list[list[str]]
    labels: int


def figure_text(value: float) -> str:
    """Three or more significant digits, without an exponent for everyday sizes."""
    if math.isnan(value):
        return "–"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value + 0:.3g}"


def arms_text(arms: tuple[int | None, ...]) -> str:
    return ",".join("?" if arm is None else str(arm) for arm in arms)


def aligned(table: TextTable) -> str:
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
