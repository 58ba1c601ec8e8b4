"""Reads a column of rewards: plain numbers, yes and no, or amounts in one currency or in percent."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from unspoken.launch.experiments.data.numbers import AmbiguousNumberError, NotNumberError, read_numbers

_TRUTHS = dict.fromkeys(("true", "t", "yes", "y"), 1) | dict.fromkeys(("false", "f", "no", "n"), 0)
_AMOUNT = re.compile(r"([-+−]?) ?([^-+−\d.,() ]*) ?(\(?)([-+−]?[\d.,](?:.*[\d.,])?)(\)?) ?([^\d.,() ]*)")
_WRITTEN_UNIT = re.compile(r"%|[A-Z]{3}|kr|zł|Kč|Ft")


class MixedUnitsError(ValueError):
    """Its arguments are a cell, and an earlier one in another unit."""


def read_amounts(cells: Iterable[str], decimal: str | None, delimiter: str) -> dict[str, Decimal]:
    """The value of each distinct cell, in the column's own unit: 3.5% is 3.5."""
    distinct = list(dict.fromkeys(cells))
    try:
        return read_numbers(distinct, decimal, delimiter)
    except NotNumberError:
        bare = _without_units(distinct)
    try:
        numbers = read_numbers(bare.values(), decimal, delimiter)
    except (NotNumberError, AmbiguousNumberError) as error:
        raise type(error)(next(cell for cell, number in bare.items() if number == error.args[0])) from None
    return {cell: numbers[number] for cell, number in bare.items()}


def _without_units(cells: list[str]) -> dict[str, str]:
    bare, examples = {}, dict[str, str]()
    for cell in cells:
        bare[cell], unit = _split(cell)
        if unit or cell.strip("0.,"):  # a bare zero fits any unit
            examples.setdefault(unit, cell)
        if len(examples) > 1:
            raise MixedUnitsError(cell, next(iter(examples.values())))
    return bare


def _split(cell: str) -> tuple[str, str]:
    """The number and its unit. Accountants write a loss in brackets."""
    if cell.casefold() in _TRUTHS:
        return str(_TRUTHS[cell.casefold()]), "yes or no"
    bracketed = cell.startswith("(") and cell.endswith(")")
    if not (match := _AMOUNT.fullmatch(cell[1:-1].strip() if bracketed else cell)):
        raise NotNumberError(cell)
    sign, before, opening, number, closing, after = match.groups()
    if bool(opening) != bool(closing) or (before and after) or not _is_unit(before + after):
        raise NotNumberError(cell)
    return "-" * (bracketed + bool(opening)) + sign + number, before + after


def _is_unit(text: str) -> bool:
    symbol = bool(text) and unicodedata.category(text[-1]) == "Sc" and re.fullmatch("[A-Z]{0,3}", text[:-1])
    return bool(not text or symbol or _WRITTEN_UNIT.fullmatch(text))
