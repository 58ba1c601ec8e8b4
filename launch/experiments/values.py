"""Marks for the schema's types: pydantic's constraints, lenient as to spelling, that say what would be right."""

import os
import reprlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from types import FunctionType
from typing import Any

from annotated_types import GroupedMetadata, Interval, MinLen, Predicate
from pydantic import Discriminator, Strict, Tag, ValidationError, WrapValidator

from unspoken.launch.errors import suggest
from unspoken.launch.experiments import limits

# The forms by which the members of a union are told apart.
SINGLE, LIST, LISTS, TABLE, SEQUENCE, CLASS, FUNCTION, REFERENCE = TAGS = [
    Tag(f"<{form}>") for form in ("single", "list", "lists", "table", "sequence", "class", "function", "reference")
]


def plain(value: Any) -> Any:
    """Numpy's arrays and scalars, tuples and ranges, as the lists and numbers that TOML would give."""
    if isinstance(value, tuple | range):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value


def shown(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else reprlib.repr(value)


class Checked(GroupedMetadata):
    """Tidies a value, and checks its type and `constraints`. `complain` words a fault, unless that is in an entry."""

    def __init__(
        self, complain: Callable[[Any], str], *constraints: object, tidy: Callable[[Any], Any] = plain
    ) -> None:
        self._complain, self._constraints, self._tidy = complain, constraints, tidy

    def __iter__(self) -> Iterator[object]:
        return iter((*self._constraints, WrapValidator(self._check)))

    def _check(self, value: Any, handler: Callable[[Any], Any]) -> Any:
        try:
            return handler(self._tidy(value := plain(value)))
        except ValidationError as failure:
            if all(error["loc"] and error["type"] == "value_error" for error in failure.errors()):
                raise
            raise ValueError(self._complain(value)) from None


def must_be(what: str) -> Callable[[Any], str]:
    return lambda value: f"must be {what}, not {shown(value)}"


def number(low: float = -limits.MAGNITUDE, high: float = limits.MAGNITUDE) -> Checked:
    return Checked(must_be(f"a number from {low:g} to {high:g}"), Strict(), Interval(ge=low, le=high), tidy=_unquoted)


def whole(low: int, high: int) -> Checked:
    complain, bounds = must_be(f"a whole number from {low:,} to {high:,}"), Interval(ge=low, le=high)
    return Checked(complain, Strict(), bounds, tidy=lambda value: as_whole(_unquoted(value)))


def spelt(choices: Collection[str]) -> Callable[[Any], Any]:
    """Gives a choice its own spelling, whatever the letter case."""
    folded = {name.lower(): name for name in choices}
    return lambda value: folded.get(value.strip().lower(), value) if isinstance(value, str) else value


def choice(choices: Collection[str], noun: str = "choices") -> Checked:
    return Checked(lambda value: f"{shown(value)} is not known. {suggest(value, choices, noun)}", tidy=spelt(choices))


def one_line() -> Checked:
    def tidy(value: Any) -> Any:
        return str(value).strip() if isinstance(value, str | os.PathLike) else value

    def is_printable(text: str) -> bool:  # joiners belong to emoji, and to scripts such as Persian
        return text.replace("\u200c", "").replace("\u200d", "").isprintable()

    return Checked(must_be("one line of text, in quotes"), Strict(), MinLen(1), Predicate(is_printable), tidy=tidy)


def such_as(example: str) -> Checked:
    """For a list."""
    return Checked(must_be(f"a list such as {example}"), Strict(), MinLen(1))


def form(example: str) -> Checked:
    """For an inline table."""
    return Checked(lambda keys: f"must have the form {example}, and has the keys {', '.join(map(str, keys)) or 'none'}")


def either(*tags: Tag) -> Discriminator:
    """Picks a union's member by the value's form, or else the first, so that only one complaint is heard."""

    def pick(value: Any) -> str:
        return next((tag for tag in _forms(plain(value)) if tag in tags), tags[0]).tag

    return Discriminator(pick)


def _forms(value: Any) -> list[Tag]:
    if isinstance(value, dict):
        return [SEQUENCE, TABLE] if "sequence" in value else [TABLE]
    if isinstance(value, list):
        return [LISTS, LIST] if value and isinstance(plain(value[0]), list) else [LIST]
    if isinstance(value, type | FunctionType):
        return [CLASS if isinstance(value, type) else FUNCTION]
    return [REFERENCE] if isinstance(value, str) and ":" in value else []


def as_whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _unquoted(value: Any) -> Any:
    with suppress(ValueError):
        return float(value) if isinstance(value, str) else value
    return value
