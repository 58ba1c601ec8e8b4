import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from unspoken.protocol.matching import best_matching


@pytest.mark.parametrize("seed", range(40))
def test_its_total_is_the_largest(seed):
    rng = np.random.default_rng(seed)
    players = int(rng.integers(1, 12))
    values = rng.random((players, players + int(rng.integers(4)))).round(1 if seed % 2 else 12)
    arms = best_matching(values)
    assert len(set(arms)) == players
    assert values[np.arange(players), arms].sum() == pytest.approx(values[linear_sum_assignment(values, True)].sum())
