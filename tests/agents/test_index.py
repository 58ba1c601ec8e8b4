"""An `Index` plays as the same formula does round by round, or is refused."""

from pathlib import Path

import numpy as np
import pytest

from tests.agents.random_games import assert_lockstep_agrees, random_game
from tests.support import SMALL, experiment, play, unspoken, write
from unspoken.agents import Index
from unspoken.launch import TeamError, check_agent, run

LISTINGS = Path(__file__).with_name("listings.py")


@pytest.mark.parametrize(
    ("rule", "seed"),
    [
        *((rule, seed) for rule in ("AnytimeUCB", "MOSS", "Greedy", "Seeded") for seed in range(6)),
        ("KLUCB", 6),
        ("KLUCB", 13),
    ],
)
def test_it_plays_as_a_plain_agent_does(rule, seed):
    problem = "AAC"[seed % 3]
    teams = {"algorithm": f"{LISTINGS}:{rule}"}, {"algorithm": f"{LISTINGS}:Plainly", "params": {"rule": rule}}
    settings = experiment(
        random_game(seed, latent=seed % 2), *(team | {"problem": problem} for team in teams), trials=2
    )
    index, plain = play(settings, in_process=True)
    assert index.digests == plain.digests


def test_it_is_asked_in_few_rounds(traffic):
    play(experiment(SMALL, f"{LISTINGS}:AnytimeUCB", rounds=100_000, trials=1), in_process=True)
    assert traffic.requests < 410


@pytest.mark.parametrize(
    ("formula", "complaint"),
    [
        ("-means", "must not fall as `means` rise"),
        ("means - 2 * (means % 1e-5) + 1 / counts", "must not fall as `means` rise"),
        ("means + 1 / visits", "must not fall as `visits` rise"),
        ("means + 1e-3 * counts", "must not rise with `counts`"),
        ("means + (visits == 777) / counts", "must not fall as `visits` rise, but index("),
        ("means - 9 * (counts == 333)", "must not rise with `counts`"),
        ("means + np.sqrt(np.log(counts.sum()) / counts)", "depends on other elements"),
        ("means / means.max() + 1 / counts", "depends on other elements"),
        ("means + self.rng.random(means.shape) / counts", "on chance"),
        ("means + np.sqrt(-counts)", "is NaN"),
        ("means.argmax()", "must return a number for each element"),
    ],
)
def test_what_is_no_index_is_refused(formula, complaint):
    class Mine(Index):
        def __init__(self, briefing, formula):
            self.formula, self.rng = formula, np.random.default_rng(0)

        def index(self, means, counts, visits):
            return eval(self.formula, {"np": np}, locals())

    with pytest.raises(TeamError) as error:
        play(experiment(SMALL, {"algorithm": Mine, "params": {"formula": formula}}, rounds=2000), in_process=True)
    assert complaint in str(error.value)


def test_the_check_and_the_debugger_take_an_index(here):
    check_agent(f"{LISTINGS}:AnytimeUCB", rounds=200)
    write(here / "mine.py", LISTINGS.read_text())
    run(experiment(SMALL, "mine.py:AnytimeUCB"), "out", report=False)
    finished = unspoken(
        "trace", "out", "--rounds", "50:52", "--player", 0, "--pdb", cwd=here, input="p counts.sum()\nc\n"
    )
    assert ")index()" in finished.stdout


class Private(Index):
    def index(self, means, counts, visits):
        return means + (1 + self.briefing.player) / np.sqrt(counts)


class Declared(Private):
    in_step = False


def test_an_index_that_differs_between_players_must_say_so():
    with pytest.raises(TeamError, match=r"player 1 failed .* player 0 chose differently.* set in_step = False"):
        play(experiment(SMALL, Private), in_process=True)
    assert_lockstep_agrees(experiment(SMALL, Declared), group_size=3)
