"""Rewards resampled from the rows of a CSV file."""

import math
import re
from collections.abc import Callable
from decimal import Context, Decimal
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unspoken.environment.world.noise import Resampled
from unspoken.launch.errors import InputError
from unspoken.launch.experiments import limits
from unspoken.launch.experiments.data.amounts import MixedUnitsError, read_amounts
from unspoken.launch.experiments.data.missing import MISSING, complete_rows
from unspoken.launch.experiments.data.numbers import AmbiguousNumberError, NotNumberError, read_numbers
from unspoken.launch.experiments.data.rows import Columns, read_columns
from unspoken.launch.experiments.text_files import read_text
from unspoken.protocol.arrays import Floats, Ints

_EXACT = Context(prec=1000)  # long identifiers must not be rounded into one arm


class Data(NamedTuple):
    """`arms` names each player's arms. The law's clusters are the states. `dropped` counts incomplete rows."""

    arms: list[list[str]]
    states: list[str] | None
    law: Resampled
    dropped: int


def read_data(
    path: Path,
    reward: str,
    players: tuple[str, ...],
    state: str | None,
    decimal: str | None,
    drop: bool,
    real: tuple[str, ...] | None,
) -> Data:
    """`real` are labels that only look like missing values or numbers.

    None is for a stored run that says nothing of them, in which no label was missing and equal numbers were one arm.
    """
    keys = [state, *players] if state else list(players)
    if len({name.casefold() for name in (reward, *keys)}) <= len(keys):
        raise InputError("is asked for the same column twice; the reward, the state and each player need their own")
    written = read_columns(read_text(path, limits.DATA_BYTES), [reward, *keys])
    columns = complete_rows(written, [reward, *keys], drop, MISSING if real is None else real)
    rewards = _rewards(columns, reward, decimal)
    labels, codes = zip(
        *(_levels(columns, place, name, decimal, real) for place, name in enumerate(keys, 1)), strict=True
    )
    shape = tuple(map(len, labels))
    sizes = ", ".join(f"`{name}` has {size:,} values" for name, size in zip(keys, shape, strict=True))
    if math.prod(shape[bool(state) :]) > limits.JOINT_ARMS or len(players) > limits.PLAYERS:
        raise InputError(f"gives more than {limits.JOINT_ARMS:,} joint arms or {limits.PLAYERS} players: {sizes}")
    if state and (shape[0] > limits.CLUSTERS or math.prod(shape) > limits.CLUSTER_ARMS):
        raise InputError(
            f"gives more than {limits.CLUSTERS:,} states or {limits.CLUSTER_ARMS:,} tables' cells: {sizes}"
        )

    places = np.ravel_multi_index(codes, shape)
    counts = np.bincount(places, minlength=math.prod(shape))
    if not counts.all():
        missing = np.unravel_index(counts.argmin(), shape)
        named = ", ".join(f"{name} = {names[code]}" for name, names, code in zip(keys, labels, missing, strict=True))
        others = f", or for {more:,} other joint arms" if (more := (counts == 0).sum() - 1) else ""
        raise InputError(f"has no rows for {named}{others}. Every joint arm needs one ({sizes})")
    # Sorted within each joint arm, so that the order of the rows does not matter.
    values, starts = rewards[np.lexsort((rewards, places))], counts.cumsum() - counts
    table = (shape[0] if state else 1, -1)
    law, dropped = Resampled(values, starts.reshape(table), counts.reshape(table)), len(written.lines) - len(rewards)
    return Data(list(labels[bool(state) :]), labels[0] if state else None, law, dropped)


def _where(columns: Columns, place: int, name: str, cell: str) -> str:
    return f"line {columns.lines[columns.cells[place].index(cell)]}: `{name}` is {cell[:40]!r}"


def _numbers(
    read: Callable[..., dict[str, Decimal]], columns: Columns, place: int, name: str, decimal: str | None
) -> dict[str, Decimal]:
    try:
        return read(columns.cells[place], decimal, columns.delimiter)
    except AmbiguousNumberError as error:
        where = _where(columns, place, name, error.args[0])
        raise InputError(f'{where}, which can be read two ways. Set decimal = "." or "," under [rewards]') from None


def _rewards(columns: Columns, name: str, decimal: str | None) -> Floats:
    try:
        numbers = {cell: float(value) for cell, value in _numbers(read_amounts, columns, 0, name, decimal).items()}
    except NotNumberError as error:
        raise InputError(f"{_where(columns, 0, name, error.args[0])}, which is not a number like the others") from None
    except MixedUnitsError as error:
        cell, earlier = error.args
        raise InputError(
            f"{_where(columns, 0, name, cell)}, and earlier {earlier[:40]!r}. Write all in one unit"
        ) from None
    for cell, value in numbers.items():
        if abs(value) > limits.MAGNITUDE:
            raise InputError(f"{_where(columns, 0, name, cell)}, and the limit is ±{limits.MAGNITUDE:g}")
    return np.array([numbers[cell] for cell in columns.cells[0]])


def _levels(
    columns: Columns, place: int, name: str, decimal: str | None, real: tuple[str, ...] | None
) -> tuple[list[str], Ints]:
    """A column's values, sorted as numbers if all are, and each row's place among them."""
    cells = columns.cells[place]
    try:
        if real and not set(real).isdisjoint(cells):
            raise NotNumberError
        numbers = _numbers(read_numbers, columns, place, name, decimal)
        if real is not None:
            _check_spellings(columns, place, name, numbers)
        labels = {
            cell: f"{_EXACT.normalize(_EXACT.plus(value)):f}"
            for cell, value in sorted(numbers.items(), key=lambda entry: entry[1])
        }
    except NotNumberError:
        labels, spellings = {cell: cell for cell in sorted(set(cells))}, dict[str, str]()
        for cell in dict.fromkeys(cells):
            if (other := spellings.setdefault(cell.casefold(), cell)) != cell:
                where = _where(columns, place, name, cell)
                raise InputError(f"{where}, and earlier {other!r}. Spell them alike, or rename one") from None
    codes = {label: code for code, label in enumerate(dict.fromkeys(labels.values()))}
    return list(codes), np.array([codes[labels[cell]] for cell in cells])


def _check_spellings(columns: Columns, place: int, name: str, numbers: dict[str, Decimal]) -> None:
    """10 and 10.0 are one dose, but 1.1 and 1.10 may be two versions, and 1 and 01 two codes."""
    first: dict[Decimal, str] = {}
    for cell, value in numbers.items():
        other = first.setdefault(value, cell)
        padded = any(re.match(r"0\d", spelling) for spelling in (cell, other))
        if other != cell and (padded or value != value.to_integral_value()):
            raise InputError(
                f"{_where(columns, place, name, cell)}, and earlier {other!r}. Spell them alike, or if they are two "
                f'arms, set labels = ["{cell}"] under [rewards]'
            )
