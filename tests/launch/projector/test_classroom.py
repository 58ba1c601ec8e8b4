"""The lesson of the bundled `classroom` experiment."""

import numpy as np

from tests.support import play


def test_it_holds_for_the_shipped_seed_and_for_nearly_all_others():
    same, apart, sabotage, schedule = results = list(play("classroom", trials=150, in_process=True))
    regrets = [series.final_regret for series in results]
    late = [series.regret[:, -1] - series.regret[:, np.searchsorted(series.rounds, 350)] for series in results]
    lessons = [
        (same.disagreements[:, -1] == 0) & (late[0] < 2),
        (apart.miscoordination[:, -1] > 200) & (late[1] > 10),
        (sabotage.signals[:, -1] == 15) & (sabotage.miscoordination[:, -1] == 0) & (late[2] == 0),
        (schedule.optimal[:, -1] > 200) & (late[3] == 0),
        regrets[1] > 1.6 * np.max([regrets[0], *regrets[2:]], axis=0),
    ]
    assert np.all(lessons, axis=0)[0]
    assert np.all(lessons, axis=0).mean() >= 0.94  # 143 of 150 today
