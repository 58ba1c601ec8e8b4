"""A `VectorAgent` plays each trial as it would alone, and its mistakes are named."""

import numpy as np
import pytest

from tests.support import LATENT, SMALL, experiment, play, unspoken, write
from unspoken.agents import Agent, TrialRandom, VectorAgent
from unspoken.launch import TeamError, check_agent, run

SOURCE = """
import numpy as np
from unspoken.agents import VectorAgent

class Mine(VectorAgent):
    def act(self, states):
        arms = self.random.integers(self.joint_arms.count)
        return arms
"""


def test_it_plays_and_records_as_a_plain_agent_does():
    class Rows(VectorAgent):
        def __init__(self, briefing):
            self.last = np.zeros(len(self.trials))

        def act(self, states):
            return (self.round + states + (self.last > 0.5)) % self.joint_arms.count

        def observe(self, seen):
            self.last = seen.rewards
            self.record("last", self.last)

    class Plain(Agent):
        groupable, round, last = True, 0, 0

        def act(self, state):
            return divmod((self.round + state + (self.last > 0.5)) % 4, 2)

        def observe(self, observation):
            self.round, self.last = self.round + 1, observation.reward
            self.record("last", self.last)

    rows, plain = play(experiment(LATENT, Rows, Plain, rounds=200), in_process=True)
    assert rows.digests == plain.digests
    assert np.array_equal(rows.metrics["last"], plain.metrics["last"])


def test_its_random_choices_are_uniform_and_each_trials_own():
    alone, among = TrialRandom([7]), TrialRandom([5, 7])
    chosen = [among.choice([[1, 1, 1], [1, 0, 1]])[1] for _ in range(2000)]
    assert chosen == [alone.choice([[1, 0, 1]])[0] for _ in range(2000)]
    assert np.bincount(chosen) == pytest.approx([1000, 0, 1000], abs=80)


@pytest.mark.parametrize(
    ("returned", "complaint"),
    [
        ("arms * 0.5", "must return an integer for each of 3 trials, and it returned float64"),
        ("0", r"of shape \(\)"),
        ("arms + 6", "illegal arm"),
        ("arms + self.briefing.private_seed % 1", "`private_seed` differs between trials"),
    ],
)
def test_mistakes_are_named(returned, complaint, here):
    write(here / "mine.py", SOURCE.replace("return arms", f"return {returned}"))
    with pytest.raises(TeamError, match=complaint):
        play(experiment(SMALL, "mine.py:Mine"), in_process=True)


def test_the_check_and_the_debugger_take_one(here):
    write(here / "mine.py", SOURCE)
    check_agent("mine.py:Mine", collisions=True, rounds=50)
    run(experiment(SMALL, "mine.py:Mine"), "out", report=False)
    finished = unspoken("trace", "out", "--rounds", "5:6", "--player", 0, "--pdb", cwd=here, input="p self.round\nc\n")
    assert ")act()" in finished.stdout
