"""The names of the files that the report writes. Any other file in a results folder's `figures` is the user's."""

from enum import StrEnum

PAGE, MAIN_FIGURE, FIGURES = "report.html", "regret.png", "figures"
FORMATS = ("png", "pdf", "svg")


class FigureKind(StrEnum):
    """A kind is a figure's name, or the pattern of several."""

    SWEEP = "sweep"
    MORE_SWEEP = "sweep-{number}"
    REGRET = "regret"
    REGRET_LOG = "regret-log"
    FINAL_REGRET = "final-regret"
    OPTIMAL_PLAY = "optimal-play"
    DISAGREEMENTS = "disagreements"
    MISCOORDINATION = "miscoordination"
    PULLS = "pulls"
    COLLISIONS = "collisions"
    SHARES = "shares"
    METRIC = "metric-{number}-{name}"


def figure_patterns() -> list[str]:
    return [f"{FIGURES}/{kind.format(number='[0-9]*', name='*')}.{suffix}" for kind in FigureKind for suffix in FORMATS]
