"""The information models: the one place that says what each problem reveals."""

from typing import Literal, NamedTuple


class Problem(NamedTuple):
    """A player that is shown its arm's draw, and not collisions, learns of those in which the draw is not 0."""

    common_reward: bool = False
    shows_actions: bool = False
    shows_collisions: bool = False
    shows_draws: bool = False

    @property
    def senses(self) -> bool:
        """Whether a player can learn of collisions."""
        return self.shows_collisions or self.shows_draws


ProblemName = Literal["A", "B", "C", "full", "full-sensing", "collision-sensing", "statistic-sensing", "no-sensing"]
TABLE_PROBLEMS = {
    "A": Problem(common_reward=True),
    "B": Problem(shows_actions=True),
    "C": Problem(),
    "full": Problem(common_reward=True, shows_actions=True),
}
COLLISION_PROBLEMS = {
    "full-sensing": Problem(shows_collisions=True, shows_draws=True),
    "collision-sensing": Problem(shows_collisions=True),
    "statistic-sensing": Problem(shows_draws=True),
    "no-sensing": Problem(),
}
PROBLEMS = TABLE_PROBLEMS | COLLISION_PROBLEMS


def problem_named(name: object) -> str | None:
    """The problem's own spelling, whatever the letter case of `name`."""
    return next((problem for problem in PROBLEMS if problem.lower() == str(name).lower()), None)
