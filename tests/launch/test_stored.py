"""Results that a release stored must open, whole, in every later one. `stored` has a folder for each format."""

import csv
import shutil
from pathlib import Path

import pytest

from unspoken.launch import load, verify
from unspoken.launch.storage.tables import altered_tables


@pytest.mark.parametrize(
    "archive", sorted(Path(__file__).with_name("stored").glob("*.zip")), ids=lambda path: path.stem
)
def test_stored_results_open_and_verify(archive, here):
    shutil.unpack_archive(archive, here)
    results = load(archive.stem)
    written = list(csv.DictReader((results.path / "trials.csv").read_text().splitlines()))
    assert [row["digest"] for row in written] == [digest for series in results for digest in series.digests]
    assert not altered_tables(results)
    assert verify(results)
