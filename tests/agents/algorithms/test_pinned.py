"""A built-in's name keeps its digests, or stored runs could no longer be verified.

`pinned.txt` has some of the lines that `tests.agents.algorithms.pinned` printed under 7e79b89.
"""

from pathlib import Path

import pytest

from tests.agents.algorithms.pinned import fingerprints, random_experiment

PINNED = {
    int(seed): rest for seed, *rest in map(str.split, Path(__file__).with_name("pinned.txt").read_text().splitlines())
}


@pytest.mark.parametrize("seed", PINNED)
def test_the_built_ins_play_as_they_did_when_released(seed):
    names = [team["name"] for team in random_experiment(seed)["team"]]
    assert dict(zip(names, fingerprints(seed), strict=True)) == dict(zip(names, PINNED[seed], strict=True))
