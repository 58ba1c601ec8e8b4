"""The two ways in which a command fails."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input, found before anything was played or changed. Exit status 2."""


class RunError(RuntimeError):
    """A run or a verification failed. Exit status 1."""


class SettingError(InputError):
    """Bad input under one key of an experiment. The reader adds the file's name."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")
        self.key, self.problem = key, problem


def suggest(word: object, choices: Iterable[str], noun: str = "choices") -> str:
    """The nearest choice, if one is near, and then all of them."""
    choices = list(choices)
    folded = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(word).lower(), folded, 1)
    listed = ", ".join(choices[:40]) + (", ..." if len(choices) > 40 else "")
    return "".join(f"Did you mean `{folded[near]}`? " for near in nearest) + f"The {noun} are: {listed}"
