"""A live screen in a terminal, and plain log lines elsewhere. Both go to standard error."""

import sys
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from unspoken.launch.cli.output import note, printable

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

_BRAILLE_DOTS = ((0x40, 0x04, 0x02, 0x01), (0x80, 0x20, 0x10, 0x08))  # left and right columns, from the bottom up


class Screen(ABC):
    def __init__(self) -> None:
        self.events: deque[str] = deque(maxlen=50)
        self._live: Live | None = None

    @abstractmethod
    def draw(self, width: int, height: int) -> "RenderableType":
        """Called from another thread, several times a second."""

    @property
    def is_live(self) -> bool:
        return self._live is not None

    def show(self) -> None:
        if sys.stderr.isatty() and not self._live:
            from rich.console import Console
            from rich.live import Live

            console = Console(stderr=True, markup=False, highlight=False, emoji=False)
            self._live = Live(
                console=console,
                get_renderable=lambda: self.draw(*console.size),
                refresh_per_second=8,
                redirect_stdout=False,
                vertical_overflow="crop",
            )
            self._live.start()

    def hide(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def log(self, text: str) -> None:
        self.events.append(printable(text).partition("\n")[0])
        if not self._live:
            note(f"{time.strftime('%H:%M:%S')} {text}")


def chart(
    curves: Sequence[Sequence[tuple[int, float]]], horizon: int, width: int, height: int
) -> list[list[tuple[str, int]]]:
    """Rising curves in Braille dots, over rounds 0 to `horizon`. A cell names the last curve to cross it, or -1."""
    import numpy as np

    cells, top = [[(0x2800, -1)] * width for _ in range(height)], max((points[-1][1] for points in curves), default=0)
    for owner, points in enumerate(curves):
        rounds, values = np.array([(0, 0.0), *points]).T
        columns = np.arange(int((2 * width - 1) * rounds[-1] / horizon) + 1)
        curve = np.interp(columns * horizon / (2 * width - 1), rounds, values)
        levels = (curve / (top or 1) * (4 * height - 1)).round().astype(int).tolist()
        for column, (previous, level) in enumerate(zip([0, *levels], levels, strict=False)):
            for dot in range(min(previous + 1, level), level + 1):
                row = cells[height - 1 - dot // 4]
                row[column // 2] = row[column // 2][0] | _BRAILLE_DOTS[column % 2][dot % 4], owner
    return [[(chr(dots), owner) for dots, owner in row] for row in cells]
