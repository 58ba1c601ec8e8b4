"""The information models: the one place that says what each problem reveals."""

from typing import Literal, NamedTuple


class Problem(NamedTuple):
    common_reward: bool
    shows_actions: bool


ProblemName = Literal["A", "B", "C", "full"]
PROBLEMS = {
    "A": Problem(common_reward=True, shows_actions=False),
    "B": Problem(common_reward=False, shows_actions=True),
    "C": Problem(common_reward=False, shows_actions=False),
    "full": Problem(common_reward=True, shows_actions=True),
}


def problem_named(name: object) -> str | None:
    """The problem's own spelling, whatever the letter case of `name`."""
    return next((problem for problem in PROBLEMS if problem.lower() == str(name).lower()), None)
