"""Rewards from a CSV file."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pytest

from tests.support import experiment, unspoken, write
from unspoken.launch import InputError, run, verify
from unspoken.launch.experiments import limits
from unspoken.launch.experiments.study import read_study

CLEAN = """\
site,dose,season,gain
Zürich,10,dry,1.5
Zürich,10,wet,2.5
Zürich,2.5,dry,-1
Zürich,2.5,wet,1003.25
Bern,10,dry,0.25
Bern,10,wet,0.75
Bern,2.5,dry,4
Bern,2.5,wet,6
"""
REWARDS = {"data": "data.csv", "reward": "gain", "players": ["site", "dose"]}


def point_of(content, here, **keys):
    (here / "data.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_study(experiment({"rounds": 10, "rewards": REWARDS | keys}, "mucb")).points[0]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1003", "1.003"),
        CLEAN.replace("1003.25", '"1,003.25"'),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("ü", "u\u0308", 1),
        CLEAN.replace("\n", "\n\n,,,\n"),
        f"Gain by site, and dose\n\n{CLEAN}",
        CLEAN.replace(",", " , ").replace("site", "SITE").replace("gain", "Gain"),
        CLEAN.replace("Bern,10,dry", "Bern,10.0,dry").replace("\n", ",\n"),
    ],
)
def test_files_as_people_save_them(content, here):
    point = point_of(content, here)
    assert point.names.arms == [["Bern", "Zürich"], ["2.5", "10"]]
    assert point.game.means.tolist() == [[5, 0.5, 501.125, 2]]
    assert point.game.tails[1:] == (1, 502.125**2)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (CLEAN.replace("0.75", "low"), "line 7: `gain` is 'low', which is not a number"),
        (
            CLEAN.replace("0.75", "n/a"),
            "line 7: `gain` is 'n/a', a missing value. Under [rewards], set missing = \"drop\"",
        ),
        (CLEAN.replace("Bern,10,wet", "Bern,NA,wet"), 'rows (1 of 8), or labels = ["NA"] if it is a real value'),
        (CLEAN.replace("0.75", "75%"), "line 7: `gain` is '75%', and earlier '1.5'. Write all in one unit"),
        (CLEAN.replace("0.75", "TRUE"), "line 7: `gain` is 'TRUE', and earlier '1.5'"),
        ("site,dose,gain\na,1,$2\na,1,€2\n", "line 3: `gain` is '€2', and earlier '$2'"),
        ("site,dose,gain\na,1,$2\na,1,$2k\n", "line 3: `gain` is '$2k', which is not a number"),
        ("site,dose,gain\na,1.1,1\na,1.10,5\n", "line 3: `dose` is '1.10', and earlier '1.1'. Spell them alike"),
        ("site,dose,gain\na,1,1\na,01,5\n", 'set labels = ["01"]'),
        ("site,dose,gain\na,1,(-2)\n", "which is not a number"),
        ('site,dose,gain\na,1,"$1,200"\n', "line 2: `gain` is '$1,200', which can be read two ways"),
        (CLEAN.replace("0.75", "NaN"), "line 7: `gain` is 'NaN'"),
        (CLEAN.replace("0.75", ""), "line 7: `gain` is empty"),
        (CLEAN.replace("0.75", "0,75"), "line 7 has 5 cells, and the header has 4"),
        (CLEAN.replace("Bern,10,wet", ",10,wet"), "line 7: `site` is empty"),
        (CLEAN.replace("Bern,10", "Bern,2.5"), "has no rows for site = Bern, dose = 10"),
        (CLEAN.replace("gain", "gains"), "has no column `gain`. Did you mean `gains`?"),
        (CLEAN.replace("season", "Gain"), "has 2 columns named `gain`"),
        ("site;dose;gain\na;1;1,234\n", "line 2: `gain` is '1,234', which can be read two ways"),
        ("site;dose;gain\na;1;1.234\n", "can be read two ways"),
        (CLEAN.replace("Bern,10,wet", "bern,10,wet"), "line 7: `site` is 'bern', and earlier 'Bern'"),
        ('site,dose,gain,note\na,1,2,"oops\na,1,3,\n', "line 2 opens a quotation"),
        ("site,dose,gain\n", "has a header but no rows"),
        ("", "is empty"),
        (b"PK\x03\x04\x00\x00\x81\x8d", "is not a text file"),
    ],
)
def test_what_cannot_be_read_is_named(content, complaint, here):
    with pytest.raises(InputError, match=r"rewards\.data: data\.csv") as error:
        point_of(content, here)
    assert complaint in str(error.value)


@pytest.mark.parametrize(("decimal", "mean"), [(",", 1.234), (".", 1234)])
def test_the_decimal_mark_can_be_stated(decimal, mean, here):
    assert point_of("site;dose;gain\na;1;1,234\n", here, decimal=decimal).game.means.item() == mean


def test_rewards_are_rows_of_the_joint_arm_in_the_state(here):
    write(here / "data.csv", CLEAN + "Bern,2.5,wet,8\n" * 8)
    source = """
        from collections import Counter
        from unspoken.agents import Agent
        class Counts(Agent):
            groupable = True
            def __init__(self, briefing):
                assert (briefing.states, briefing.clusters, briefing.cluster_means) == (2, None, None)
                self.seen = Counter()
            def act(self, state): return 0
            def observe(self, seen):
                self.seen[name := f"{seen.state} {seen.reward:g}"] += 1
                self.record(name, self.seen[name])
    """
    write(here / "counts.py", source)
    results = run(experiment({"rounds": 2000, "rewards": REWARDS | {"state": "season"}}, "counts.py:Counts"), "out")
    shares = {name: np.mean(values[..., -1]) / 2000 for name, values in results.series[0].metrics.items()}
    assert shares == pytest.approx({"0 4": 1 / 4, "1 6": 1 / 12, "1 8": 2 / 3}, abs=0.025)
    assert "Zürich" in (here / "out" / "report.html").read_text()
    (here / "data.csv").unlink()
    assert verify("out")


def test_long_identifiers_stay_distinct_arms(here):
    point = point_of("site,dose,gain\n23851234567890122,100,1\n23851234567890121,1e2,0\n", here)
    assert point.names.arms == [["23851234567890121", "23851234567890122"], ["100"]]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["TRUE", "FALSE", "true"], [1, 0, 1]),
        (["Yes", "no"], [1, 0]),
        (["$3.50", "$1,200.00", "-$2", "$-3", "($40.50)", "$(7)", "0"], [3.5, 1200, -2, -3, -40.5, -7, 0]),
        (["3,50 €", "1.200,00 €"], [3.5, 1200]),
        (["CHF 1'200.50", "CHF 3"], [1200.5, 3]),
        (["3.5%", "4.1 %", "(2%)"], [3.5, 4.1, -2]),
        (["(40.5)", "2"], [-40.5, 2]),
    ],
)
def test_rewards_as_people_write_them(cells, values, here):
    rows = "".join(f'a,{arm},"{cell}"\n' for arm, cell in enumerate(cells))
    assert point_of(f"site,dose,gain\n{rows}", here).game.means.tolist() == [values]


@pytest.mark.parametrize("label", ["ε", "Δ", "λ", "€", "A→B", "Ã©", "北京"])
def test_short_files_in_utf_8_are_not_garbled(label, here):
    assert point_of(f"site,dose,gain\n{label},1,2\n", here).names.arms[0] == [label]


def test_rows_with_a_missing_value_can_be_dropped_and_are_counted(here):
    content = "site,dose,gain\na,10,1\na,2,2\na,NA,9\na,2,NA\n,2,4\n"
    point = point_of(content, here, missing="drop")
    assert (point.names.arms, point.game.means.tolist()) == ([["a"], ["2", "10"]], [[2, 1]])
    write(here / "game.toml", experiment({"rounds": 10, "rewards": REWARDS | {"missing": "drop"}}, "mucb"))
    assert "Dropped 3 of the rows of data.csv" in unspoken("run", "game.toml", "--out", "out", cwd=here).stderr
    assert "Dropped 3 of the rows of data.csv" in (here / "out" / "report.html").read_text()


def test_a_label_may_look_like_a_missing_value(here):
    point = point_of("site,dose,gain\nNA,1,1\nEU,1,2\nEU,1,NA\n", here, labels=["NA"], missing="drop")
    assert (point.names.arms[0], point.game.means.tolist()) == (["EU", "NA"], [[2, 1]])


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed_files_are_read_up_to_the_limit_on_what_they_expand_to(suffix, here, monkeypatch):
    path, content = here / f"data.csv.{suffix}", (CLEAN + f"{' ' * 1023}\n" * 2**11).encode()
    if suffix == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("data.csv", content)
    else:
        path.write_bytes({"gz": gzip, "bz2": bz2, "xz": lzma}[suffix].compress(content))
    assert point_of("", here, data=path.name).game.means.tolist() == [[5, 0.5, 501.125, 2]]
    monkeypatch.setattr(limits, "DATA_BYTES", 2**20)
    with pytest.raises(InputError, match="is larger than the limit of 1 MB"):
        point_of("", here, data=path.name)
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(InputError, match="cannot be read"):
        point_of("", here, data=path.name)


def test_labels_that_are_equal_as_numbers_can_be_kept_apart(here):
    point = point_of("site,dose,gain\na,1.1,1\na,1.10,5\n", here, labels=["1.10"])
    assert (point.names.arms[1], point.game.means.tolist()) == (["1.1", "1.10"], [[1, 5]])
