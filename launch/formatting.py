"""Numbers, arms and tables as text."""

import math
from typing import NamedTuple

from unspoken.protocol.problems import COLLISION_PROBLEMS, PROBLEMS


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


def problem_text(name: str) -> str:
    """What a problem shows, for a room."""
    problem = PROBLEMS[name]
    if name in COLLISION_PROBLEMS:
        seen = ["its collisions"] * problem.shows_collisions + ["its arm's draw"] * problem.shows_draws
        return f"{name.capitalize()}: a shared arm pays nobody. Each sees {' and '.join(seen) or 'only its reward'}."
    reward = "all get the same reward" if problem.common_reward else "each gets its own reward"
    return f"Problem {name}: {reward}, and {'all see' if problem.shows_actions else 'nobody sees'} the others' picks."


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
