"""Finds named columns in a CSV file. The header is the first line that holds all of their names."""

import csv
import io
import itertools
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from unspoken.launch.errors import InputError, suggest

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 100


class Columns(NamedTuple):
    """`cells` has a list for each name asked for, and `lines` each row's line in the file."""

    cells: list[list[str]]
    lines: list[int]
    delimiter: str


def read_columns(text: str, names: Sequence[str]) -> Columns:
    delimiter, header_line, header = _find_header(text, names)
    folded = [_fold(cell) for cell in header]
    for name in names:
        if _fold(name) not in folded:
            raise InputError(
                f"has no column `{name}`. {suggest(name, filter(None, map(str.strip, header)), 'columns')}"
            )
        if folded.count(_fold(name)) > 1:
            raise InputError(f"has {folded.count(_fold(name))} columns named `{name}`; rename all but one")
    places = [folded.index(_fold(name)) for name in names]
    width, needed = max(place for place, cell in enumerate(folded) if cell) + 1, max(places) + 1
    columns = Columns([[] for _ in names], [], delimiter)
    previous, unbalanced = 0, text.count('"') % 2
    for line, row in _rows(text, delimiter):
        if unbalanced and line > previous + 1:
            raise InputError(f"line {previous + 1} opens a quotation that swallows the lines after it")
        previous = line
        if line <= header_line or not "".join(row).strip():
            continue
        if len(row) < needed or (len(row) > width and "".join(row[width:]).strip()):
            cause = "; a decimal comma or a name with a comma needs quotes" if len(row) > width else ""
            raise InputError(f"line {line} has {len(row)} cells, and the header has {width}{cause}")
        columns.lines.append(line)
        for cells, place in zip(columns.cells, places, strict=True):
            cells.append(row[place])
    if not columns.lines:
        raise InputError("has a header but no rows")
    for cells in columns.cells:
        tidied = {cell: _tidy(cell) for cell in set(cells)}
        cells[:] = map(tidied.__getitem__, cells)
    return columns


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def _fold(name: str) -> str:
    return _tidy(name).casefold()


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            yield reader.line_num, row
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is not valid CSV: {error}") from None


def _find_header(text: str, names: Sequence[str]) -> tuple[str, int, list[str]]:
    wanted = set(map(_fold, names))
    candidates = [
        (delimiter, line, row)
        for delimiter in _DELIMITERS
        for line, row in itertools.islice(_rows(text[: 2**17 - 1], delimiter), _LINES_ABOVE_HEADER)
    ]
    if not candidates:
        raise InputError("is empty")
    return max(candidates, key=lambda found: (len(wanted.intersection(map(_fold, found[2]))), len(found[2]) > 1))
