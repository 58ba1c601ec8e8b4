"""Reads a column of numbers as spreadsheets write them, and refuses to guess between 1,234 and 1.234."""

import re
from collections.abc import Iterable
from decimal import Decimal


class NotNumberError(ValueError):
    """Its argument is the cell that is no number."""


class AmbiguousNumberError(ValueError):
    """Its argument is a cell that reads differently under the two decimal marks."""


def _pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{grouping} '’\u00a0\u202f]\d{{3}})+|\d+)"
    return re.compile(rf"[-+−]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d{{1,3}})?", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_SPACERS = dict.fromkeys(map(ord, " '’\u00a0\u202f")) | {ord("−"): "-"}
_PLAIN = {".": _SPACERS | {ord(","): None}, ",": _SPACERS | {ord("."): None, ord(","): "."}}


def read_numbers(cells: Iterable[str], decimal: str | None, delimiter: str) -> dict[str, Decimal]:
    """The exact value of each distinct cell. One decimal mark must fit the whole column."""
    distinct = list(dict.fromkeys(cells))
    readings, misfits = [], []
    for mark in decimal or ".,":
        matches = _PATTERNS[mark].fullmatch
        misfit = next((place for place, cell in enumerate(distinct) if not matches(cell)), None)
        if misfit is None:
            readings.append({cell: Decimal(cell.translate(_PLAIN[mark])) for cell in distinct})
        else:
            misfits.append(misfit)
    if not readings:
        raise NotNumberError(distinct[max(misfits)])
    for cell in distinct if len(readings) > 1 else ():
        # Where commas separate the fields, a point is a decimal point.
        if readings[0][cell] != readings[1][cell] and (delimiter == ";" or "," in cell):
            raise AmbiguousNumberError(cell)
    return readings[0]
