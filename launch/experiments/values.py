"""Checks on single values of an experiment. Each returns the value in its plain form, or says what would be right."""

import math
import reprlib
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

from unspoken.launch.errors import suggest
from unspoken.launch.experiments import limits

Check = Callable[[Any], Any]


def plain(value: Any) -> Any:
    """Numpy's arrays and scalars, tuples and ranges, as the lists and numbers that TOML would give."""
    if isinstance(value, tuple | range):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value


def shown(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else reprlib.repr(value)


def number(low: float = -limits.MAGNITUDE, high: float = limits.MAGNITUDE) -> Check:
    def check(value: Any) -> float:
        value = _unquoted(value)
        if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
            raise ValueError(f"must be a number from {low:g} to {high:g}, not {shown(value)}")
        return float(value)

    return check


def whole(low: int, high: int) -> Check:
    def check(value: Any) -> int:
        value = _unquoted(value)
        if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high or value % 1:
            raise ValueError(f"must be a whole number from {low:,} to {high:,}, not {shown(value)}")
        return int(value)

    return check


def choice(choices: Collection[str], noun: str = "choices") -> Check:
    def check(value: Any) -> str:
        for name in choices:
            if isinstance(value, str) and name.lower() == value.strip().lower():
                return name
        raise ValueError(f"{shown(value)} is not known. {suggest(value, choices, noun)}")

    return check


def text(value: Any) -> str:
    if hasattr(value, "__fspath__"):
        value = str(value)
    if not isinstance(value, str) or not value.strip() or not value.strip().isprintable():
        raise ValueError(f"must be one line of text, in quotes, not {shown(value)}")
    return value.strip()


def each(check: Check, example: str) -> Check:
    def check_all(value: Any) -> list[Any]:
        value = plain(value)
        if not isinstance(value, list) or not value:
            raise ValueError(f"must be a list such as {example}, not {shown(value)}")
        return [_within(f"entry {index}", check, item) for index, item in enumerate(value)]

    return check_all


def table(value: Any, example: str, **checks: Check) -> dict[str, Any]:
    """An inline table with exactly these keys."""
    if value.keys() != checks.keys():
        raise ValueError(f"must have the form {example}, and has the keys {', '.join(map(str, value)) or 'none'}")
    return {key: _within(f"`{key}`", check, value[key]) for key, check in checks.items()}


def _within(where: str, check: Check, value: Any) -> Any:
    try:
        return check(plain(value))
    except ValueError as error:
        raise ValueError(f"{where} {error}") from None


def _unquoted(value: Any) -> Any:
    value = plain(value)
    with suppress(ValueError):
        if isinstance(value, str) and math.isfinite(float(value)):
            return float(value)
    return value
