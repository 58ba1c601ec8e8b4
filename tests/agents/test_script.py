"""What a script can pull, what it is told, and when it is resumed."""

from pathlib import Path

import numpy as np
import pytest

from tests.agents.random_games import assert_lockstep_agrees, random_game
from tests.support import LATENT, SMALL, digests, experiment, play, unspoken, write
from unspoken.agents import GroupAgent, Orders, Script, pull, pull_own, round_begins, someone_deviates
from unspoken.agents.estimators import Intervals
from unspoken.environment.world.seeds import player_seed
from unspoken.launch import TeamError, check_agent, run, verify

LISTINGS = Path(__file__).with_name("listings.py")
# The reward of joint arm a is a.
NOISELESS = {"rounds": 40, "trials": 1, "arms": [2, 3], "rewards": {"means": [0, 1, 2, 3, 4, 5], "scale": 0}}


def last(series, name):
    return series.metrics[name][:, 0, -1].tolist()


@pytest.mark.parametrize("lockstep", [False, True])
def test_what_a_pull_shows(lockstep):
    class Mine(Script):
        problem = "B"

        def play(self, state):
            seen = yield pull([4, 1], 3)
            assert (seen.rewards.tolist(), seen.played.tolist(), seen.round) == ([[4, 1]] * 3, [[4, 1]] * 3, 6)
            seen = yield pull(range(3), repeats=[2, 0, 1])
            assert seen.rewards.tolist() == [[0, 0, 2]]
            seen = yield pull_own([1, 0] if self.briefing.player == 0 else 2, 1 + self.briefing.player, rewards=False)
            assert (seen.rewards, seen.played.ravel().tolist()) == (None, [5, 2])
            seen = yield pull([1, 2, 3], until=round_begins(15))
            assert np.array_equal(seen.rewards, [[1, 2, 3], [1, np.nan, np.nan]], equal_nan=True)
            assert (seen.played[1].tolist(), seen.visits) == ([1, -1, -1], 4)
            seen = yield pull(0, 0)
            assert (seen.visits, seen.round) == (0, 15)
            seen = yield from self.signal()
            assert (seen.visits, seen.deviation) == ((1, None) if self.briefing.player else (5, (1, 1.0)))
            self.record("done", seen.round)
            return pull([5, 4])

        def signal(self):
            if self.briefing.player:
                yield pull(0, 4, quiet=True)
                return (yield pull(1, quiet=True))
            return (yield pull(0, quiet=True, until=someone_deviates))

    (series,) = play(experiment(NOISELESS, Mine), in_process=True, lockstep=lockstep)
    assert last(series, "done") == [20, 20]
    assert np.isnan(series.metrics["done"][0, 0]).sum() == 19
    assert series.regret[0, -1] - series.regret[0, 19] == 10


def test_a_problem_that_hides_actions_shows_none_and_own_arms_state_nothing():
    class Mine(Script):
        def play(self, state):
            intervals = Intervals(self, arms=self.briefing.arms[self.briefing.player])
            assert (yield pull_own(0)).played is None
            yield pull_own([0, 1], 2, into=intervals)
            assert (intervals.counts[:2].tolist(), intervals.means[:2].tolist()) == ([2, 2], [0, 4])
            yield pull_own([1, 0, 0], 3, into=intervals, labels=[0, -1, 1])
            self.record("means", intervals.means[0] + 10 * intervals.means[1])
            return pull_own(1)

    (series,) = play(experiment(NOISELESS, Mine), in_process=True)
    assert last(series, "means") == pytest.approx([12 / 5 + 10 * 8 / 5] * 2)
    assert np.isnan(series.disagreements).all()


@pytest.mark.parametrize("seed", range(6))
def test_generators_resume_in_the_order_in_which_their_pulls_ended(seed):
    class Chaotic(Script):
        """Every resumption stirs one generator that all states share, so any change of order changes the play."""

        def __init__(self, briefing):
            self.rng, self.now = np.random.default_rng(briefing.private_seed), 0

        def play(self, state):
            while True:
                arms, times, span = self.rng.integers(self.joint_arms.count, size=2), *self.rng.integers(5, size=2)
                seen = yield pull(arms, times, quiet=span == 2, until=round_begins(self.now + 4 * span))
                assert seen.round >= self.now
                self.now = seen.round
                self.record("state", state)

    game = random_game(seed, latent=True)
    game["latent"]["states"] = 5
    assert_lockstep_agrees(experiment(game, Chaotic, rounds=300), group_size=1 + seed % 2)


@pytest.mark.parametrize("seed", [0, 2, 6])
@pytest.mark.parametrize(
    "estimator",
    [{"gamma": 0.2}, {"estimator": "truncated", "mean_bound": 0.3, "c": 0.05}, {"estimator": "catoni", "gamma": 0.2}],
    ids=["mean", "truncated", "catoni"],
)
def test_an_event_resumes_the_script_exactly_when_it_happens(estimator, seed):
    teams = [
        {
            "name": str(by_event),
            "algorithm": f"{LISTINGS.with_name('events.py')}:Events",
            "params": {"estimator": estimator, "by_event": by_event},
        }
        for by_event in (True, False)
    ]
    awaited, stepped = play(experiment(random_game(seed, latent=True), *teams, rounds=1500, trials=2), in_process=True)
    assert awaited.digests == stepped.digests


MISTAKE = """
from unspoken.agents import *
from unspoken.agents.estimators import *

class Mine(Script):
    def play(self, state):
        yield pull(0)
        {line}
"""


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("yield 3", "`play` yielded 3, which is not a pull. Write yield pull(...)"),
        ("yield self.play(state)", "Write `yield from`"),
        ("yield pull(6)", "`play` pulls 6, but the joint arms are the integers 0 to 5"),
        ("yield pull_own([0, -1])", "`play` pulls -1, but player 0's own arms are the integers 0 to 1"),
        ("yield pull(0.5)", "arms must be an integer or a flat list of integers, not 0.5"),
        ("yield pull([[0, 1], [2]])", "a flat list of integers"),
        ("yield pull((1, 2))", "self.joint_arms.join"),
        ("yield pull([])", "needs at least one arm"),
        ("yield pull(0, 2.5)", "`times` must be a whole number"),
        ("yield pull([0, 1], repeats=[1, 2, 3])", "of unequal length: 2 arms, and 3 repeats"),
        ("yield pull(0, until=100)", "`until` takes events, such as round_begins(100)"),
        ("yield pull(0, until=someone_deviates)", 'cannot be seen in problem C. Use "B"'),
        ("yield from pull(0)", "a pull takes a plain `yield`"),
        ("yield pull(0, until=Intervals(self).overtaken(0))", "Give that as `into`"),
        ("yield pull(0, into=[])", "`into` takes an estimator"),
        ("while True: yield pull(0, 0)", "pull after pull that plays nothing"),
        ("pull(1)", "`play` ended with nothing in state 0"),
        ("return 9", "`play` returns 9"),
    ],
)
def test_mistakes_are_named_in_the_authors_terms(line, complaint, here):
    write(here / "mine.py", MISTAKE.format(line=line))
    with pytest.raises(TeamError, match="player 0 failed in round 1 of trial 0") as error:
        play(experiment(NOISELESS, "mine.py:Mine"), in_process=True)
    assert complaint in str(error.value)
    assert "unspoken" not in str(error.value).replace(str(here), "")
    assert (line in str(error.value)) == ("yield" in line)


def test_a_forgotten_yield_is_named():
    class Mine(Script):
        def play(self, state):
            pull(0, 5)

    with pytest.raises(TeamError, match="`play` has no `yield`"):
        play(experiment(NOISELESS, Mine), in_process=True)


def test_an_estimator_that_another_state_is_feeding_cannot_be_read():
    class Mine(Script):
        def play(self, state):
            vars(self).setdefault("first", intervals := Intervals(self))
            yield pull(0, 1000 if state == 0 else 1, into=intervals)
            return self.first.upper.argmax()

    with pytest.raises(TeamError, match="another state's pull is still feeding this Intervals"):
        play(experiment(LATENT, Mine, rounds=50), in_process=True)


def test_a_grouped_agents_cycles_of_unequal_length_are_named():
    class Mine(GroupAgent):
        def observe(self, seen):
            pass

        def decide(self, request):
            return Orders(request.cells, [[0, 1], [0], [1]])

    with pytest.raises(TeamError, match="Where cycles are of unequal length, pad"):
        play(experiment(SMALL, Mine), in_process=True)


def test_scripts_that_share_state_between_trials_are_stopped():
    class Mine(Script):
        pulls = 0

        def play(self, state):
            Mine.pulls += (yield pull(0)).visits
            return 0

    with pytest.raises(TeamError, match=r"changes `Mine.pulls`.*groupable = False"):
        play(experiment(SMALL, Mine))


def test_a_listing_is_checked_verified_and_debugged(here):
    write(here / "mine.py", LISTINGS.read_text())
    check_agent("mine.py:PhasedElimination", latent=True, rounds=300)
    results = run(experiment(SMALL, "mine.py:PhasedElimination", rounds=5000), "out", report=False)
    assert results.series[0].optimal[:, -1].min() > 2500
    assert verify(results)
    typed = "p f'{times=}'\nn\np seen.rewards.shape\nc\n"
    shown = unspoken("trace", "out", "--rounds", "14:30", "--player", 0, "--pdb", cwd=here, input=typed).stdout
    assert all(text in shown for text in ("-> seen = yield pull(active, times)", "times=2", "(2, ")), shown


@pytest.mark.parametrize("name", ["mrucb-intervals", "Multiple_K_MDSEE", "pooled-betting"])
def test_a_copy_of_a_built_in_plays_as_it_does(name, here):
    assert unspoken("init", "--from", name, cwd=here).returncode == 0
    copy, original = digests(play(here / "experiment.toml", rounds=3000, trials=2)).values()
    assert copy == original


def test_a_broken_promise_to_stay_in_step_names_its_trial_and_round():
    class Strays(Script):
        problem, in_step = "A", True

        def __init__(self, briefing, seed):
            self.strays = briefing.shared_seed == seed

        def play(self, state):
            yield pull(0, 70 if self.strays else 20)
            yield pull(self.briefing.player * self.strays, 20)
            return 0

    team = {"algorithm": Strays, "params": {"seed": player_seed("1", "shared", 2)}}
    with pytest.raises(TeamError, match="player 1 failed in round 70 of trial 2: it and player 0 chose differently, a"):
        play(experiment(SMALL, team), in_process=True)
