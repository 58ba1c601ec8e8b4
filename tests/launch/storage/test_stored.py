"""Results that a release stored must open, whole, in every later one. `stored` has samples of each format."""

import csv
import shutil
import tomllib
from pathlib import Path

import pytest

from tests.support import digests, play
from unspoken.launch import load, resume, verify
from unspoken.launch.storage.csv_files import altered_tables


@pytest.mark.parametrize(
    "archive", sorted(Path(__file__).with_name("stored").glob("*.zip")), ids=lambda path: path.stem
)
def test_stored_results_open_and_verify(archive, here):
    shutil.unpack_archive(archive, here)
    results = load(archive.stem)
    written = list(csv.DictReader((results.path / "trials.csv").read_text().splitlines()))
    assert [row["digest"] for row in written] == [digest for series in results for digest in series.digests]
    assert not altered_tables(results)
    for series in results:
        gaps = series.means.max(axis=2, keepdims=True) - series.means
        assert (gaps * series.pulls).sum(axis=(1, 2)) == pytest.approx(series.final_regret)
    assert verify(results)


def test_a_stored_sweep_keeps_the_briefings_that_it_was_played_with(here):
    shutil.unpack_archive(Path(__file__).with_name("stored") / "format-1-tails.zip", here)
    results = resume("format-1-tails", trials=3, report=False)
    settings = tomllib.loads((results.path / "experiment.toml").read_text()) | {"sweep": {}}
    told, today = (
        settings | {"rewards": settings["rewards"] | {"shape": 2.5} | stated} for stated in ({"epsilon": 1}, {})
    )
    assert digests(results)[1, "mrucb-a"] == digests(play(told))[0, "mrucb-a"] != digests(play(today))[0, "mrucb-a"]
    assert verify(results)
