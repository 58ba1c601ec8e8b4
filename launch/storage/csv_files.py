"""The CSV files of a results folder, and the same rows as pandas frames."""

import csv
import hashlib
import io
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from unspoken.launch.errors import suggest
from unspoken.launch.storage.files import atomic_file, file_digest
from unspoken.launch.storage.saved_run import SavedRun
from unspoken.launch.storage.series import Series
from unspoken.protocol.arrays import Floats

Columns = list[Iterable[Any]]
Text = Callable[[str], str]


def as_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", "'")) else text


def _counts(values: Floats) -> list[int | None]:
    return [None if value != value else int(value) for value in values.ravel().tolist()]


def _batches(series: Series) -> Iterator[slice]:
    """A few trials at a time, since a row as Python objects takes many times the room of its numbers."""
    return (slice(start, start + 100) for start in range(0, len(series.trials), 100))


def _grid(series: Series, batch: slice) -> Columns:
    trials = series.trials[batch]
    return [trials.repeat(len(series.rounds)).tolist(), np.tile(series.rounds, len(trials)).tolist()]


def _trials(series: Series, text: Text) -> Iterator[Columns]:
    counts = _counts(series.disagreements[:, -1])
    yield [series.trials.tolist(), series.final_regret.tolist(), counts, series.first_disagreement, series.digests]


def _curves(series: Series, text: Text) -> Iterator[Columns]:
    for batch in _batches(series):
        yield [*_grid(series, batch), series.regret[batch].ravel().tolist()]


def _coordination(series: Series, text: Text) -> Iterator[Columns]:
    for batch in _batches(series):
        yield [*_grid(series, batch), _counts(series.disagreements[batch]), series.optimal[batch].ravel().tolist()]


def _metrics(series: Series, text: Text) -> Iterator[Columns]:
    for name, batch in itertools.product(series.metrics, _batches(series)):
        values = series.metrics[name][:, batch]
        trial, player, place = np.nonzero(~np.isnan(values.transpose(1, 0, 2)))
        where = [series.trials[batch][trial].tolist(), player.tolist(), series.rounds[place].tolist()]
        yield [*where, itertools.repeat(text(name)), values[player, trial, place].tolist()]


def _collisions(series: Series, text: Text) -> Iterator[Columns]:
    for batch in _batches(series):
        yield [*_grid(series, batch), np.asarray(series.collisions)[batch].ravel().tolist()]


def _players(series: Series, text: Text) -> Iterator[Columns]:
    rewards = np.asarray(series.player_rewards)
    trial, player = np.indices(rewards.shape).reshape(2, -1)
    yield [series.trials[trial].tolist(), player.tolist(), rewards.ravel().tolist()]


def _signals(series: Series, text: Text) -> Iterator[Columns]:
    yield [series.trials.tolist(), _counts(series.signals[:, -1]), _counts(series.miscoordination[:, -1])]


_OF_EVERY_GAME = {
    "trials": (("trial", "regret", "disagreements", "first_disagreement", "digest"), _trials),
    "curves": (("trial", "round", "regret"), _curves),
    "coordination": (("trial", "round", "disagreements", "optimal"), _coordination),
    "metrics": (("trial", "player", "round", "name", "value"), _metrics),
}
TABLES = _OF_EVERY_GAME | {
    "collisions": (("trial", "round", "collisions"), _collisions),
    "players": (("trial", "player", "reward"), _players),
    "signals": (("trial", "signals", "miscoordination"), _signals),
}


def _tables_of(results: SavedRun) -> list[str]:
    return [*_OF_EVERY_GAME, *["collisions", "players"] * results.has_collisions, *["signals"] * results.has_signals]


def _rows(results: SavedRun, table: str, text: Text) -> Iterator[tuple[Any, ...]]:
    """The header, then every row. A swept key's column comes last."""
    header, columns_of = TABLES[table]
    yield ("team", *header, *map(text, results.manifest["sweep"]))
    for series in results:
        swept = [itertools.repeat(_cell(value, text)) for value in series.values.values()]
        for columns in columns_of(series, text):
            yield from zip(itertools.repeat(text(series.team)), *columns, *swept, strict=False)


def _cell(value: Any, text: Text) -> Any:
    return text(value) if isinstance(value, str) else json.dumps(value) if isinstance(value, list | dict) else value


def _csv(results: SavedRun, table: str) -> Iterator[bytes]:
    rows = _rows(results, table, as_text)
    while chunk := list(itertools.islice(rows, 10_000)):
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(chunk)
        yield text.getvalue().encode()


def write_tables(results: SavedRun, only_missing: bool = False) -> None:
    for table in _tables_of(results):
        if not (only_missing and (results.path / f"{table}.csv").exists()):
            with atomic_file(results.path / f"{table}.csv") as file:
                file.writelines(_csv(results, table))


def altered_tables(results: SavedRun) -> list[str]:
    """The CSV files that are not what the saved groups give."""
    altered = []
    for table in _tables_of(results):
        expected = hashlib.sha256()
        for chunk in _csv(results, table):
            expected.update(chunk)
        if file_digest(results.path / f"{table}.csv") != expected.hexdigest():
            altered.append(f"{table}.csv")
    return altered


def frame(results: SavedRun, table: str) -> Any:
    if table not in _tables_of(results):
        raise KeyError(f"there is no table {table!r}. {suggest(table, _tables_of(results), 'tables')}")
    try:
        import pandas
    except ImportError:
        raise ImportError("a frame needs pandas: pip install pandas") from None
    rows = _rows(results, table, str)
    header = next(rows)
    return pandas.DataFrame(list(rows), columns=header)
