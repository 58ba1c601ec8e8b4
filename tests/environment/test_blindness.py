"""The messages that a player receives do not depend on anything that it may not see."""

import zlib

import numpy as np
import pytest

from tests.environment.games import column, drive, make_game
from unspoken.environment import draws
from unspoken.environment.match import Match
from unspoken.environment.world.information import Information, brief
from unspoken.environment.world.noise import Tails
from unspoken.protocol import problems
from unspoken.protocol.joint_arms import JointArms
from unspoken.protocol.messages import Wake, encode
from unspoken.protocol.orders import COUNT, FOREVER, OPEN, STAMP, TIMED, Orders

PROBLEMS = ["A", "B", "C", "full"]
ARMS, STATES, TRIALS, STEPS = (2, 3, 2), 3, [0, 1], 3
JOINT = JointArms(ARMS)


def random_terms(rng, wake, cells, joint_arms, repeats):
    corridors = np.tile(OPEN, (len(cells), STEPS, 1))
    corridors[..., 0], corridors[..., 2] = -rng.exponential(4, (2, len(cells), STEPS)) * [[[1]], [[-1]]]
    corridors[..., 1] = corridors[..., 3] = 0.5
    corridors[..., COUNT:] = rng.random((len(cells), STEPS, 5)) * [4, 2, -1, 1, 1] * (rng.random() < 0.5)
    until = np.where(rng.random(len(cells)) < 0.3, wake.round + rng.integers(1, 40, len(cells)), FOREVER)
    visits, unknown, mode = rng.integers([[1], [0], [0]], [[30], [8], [3]], (3, len(cells)))
    return Orders(cells, joint_arms, repeats, visits, until, unknown, mode + TIMED * rng.integers(2), corridors)


def subject(seed):
    """A player whose orders are a chaotic function of all that it has received, so that any difference grows."""
    history = seed

    def answer(wake):
        nonlocal history
        history = zlib.crc32(encode(wake), history)
        rng, cells = np.random.default_rng(history), np.frombuffer(wake.cells, "<i8")
        return random_terms(rng, wake, cells, *rng.integers([[[0]], [[1]]], [[[12]], [[4]]], (2, len(cells), STEPS)))

    return answer


def partner(player, arms_seed, terms_seed):
    """Its arm on each visit follows from one seed, and the terms of its orders from another."""
    cycles, rng = (
        np.random.default_rng([arms_seed, player]).integers(ARMS[player], size=(6, STEPS)),
        np.random.default_rng(terms_seed),
    )

    def answer(wake):
        cells, visits = np.frombuffer(wake.cells, "<i8"), np.frombuffer(wake.visits, "<i8") % STAMP
        own = cycles[cells[:, None], (visits[:, None] + np.arange(STEPS)) % STEPS]
        guesses = rng.integers(12, size=own.shape)
        return random_terms(rng, wake, cells, JOINT.deviate(guesses, player, own - JOINT.part(guesses, player)), 1)

    return answer


def received(problem, seed, variant, monkeypatch):
    """What player 0 receives. The variant changes all that the problem hides from it."""
    rng, hides_actions = np.random.default_rng(seed), problem in ("A", "C")
    means = rng.random((2, 12))
    if hides_actions:  # the others' arms must then leave its rewards alone
        means = means[:, :2].repeat(6, axis=1)
    assignment = np.array([0, 1, 1])
    if variant:  # the same world, with its clusters named otherwise and one more that no state has
        means, assignment = np.vstack([means[::-1], rng.random(12)]), 1 - assignment
    game = make_game(300, ARMS, means, latent=True, states=STATES, clusters=len(means), assignment=assignment)

    def generator(key, *path):
        private = path[0] == "noise" and path[2] != 0
        return real_generator(f"{key} {variant}" if private else key, *path)

    real_generator = draws.generator
    with monkeypatch.context() as patch:
        patch.setattr(draws, "generator", generator)
        patch.setattr("unspoken.environment.match._REPORTS_PER_WAKE", 3)  # so that a short game fills some wakes
        patch.setattr("unspoken.environment.match._REPORTS_PER_CHECK", 2)
        partners = [partner(player, seed + variant * hides_actions, [seed, variant, player]) for player in (1, 2)]
        return drive(Match(game, problem, str(seed), TRIALS), [subject(seed), *partners])


def is_blind(problem, seed, monkeypatch):
    one, other = (received(problem, seed, variant, monkeypatch) for variant in (0, 1))
    assert one[1] != other[1], "the variants must differ for the other players"
    return one[0] == other[0]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("problem", PROBLEMS)
def test_other_players_orders_and_private_rewards_change_no_message(problem, seed, monkeypatch):
    assert is_blind(problem, seed, monkeypatch)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_it_would_notice_players_being_woken_together(problem, monkeypatch):
    advance = Match.advance

    def leaky(match):
        wakes = advance(match)
        return wakes if not wakes or wakes[0][0] == 0 else [(0, Wake(match.round, *[b""] * 6)), *wakes]

    monkeypatch.setattr(Match, "advance", leaky)
    assert not is_blind(problem, 0, monkeypatch)


@pytest.mark.parametrize("problem", ["A", "C"])
def test_it_would_notice_joint_actions_being_shown(problem, monkeypatch):
    monkeypatch.setitem(problems.PROBLEMS, problem, problems.PROBLEMS[problem]._replace(shows_actions=True))
    assert not is_blind(problem, 0, monkeypatch)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_rewards_are_common_or_independent(problem):
    players = [lambda wake: Orders(np.array([0]), np.array([0]))] * 2
    first, second = (
        column(wakes, "rewards", "<f8") for wakes in drive(Match(make_game(2000), problem, "seed", [0]), players)
    )
    assert np.corrcoef(first, second)[0, 1] == pytest.approx(int(problem in ("A", "full")), abs=0.1)


def test_a_briefing_does_not_depend_on_hidden_means_or_clusters():
    information = Information("A", Tails(1, 1, 1), "means")
    assert brief(make_game(means=np.zeros((1, 6))), information, "7", 0) == brief(make_game(), information, "7", 0)
    first, second = brief(make_game(), information, "7", 0)
    assert first.shared_seed == second.shared_seed
    assert len({7, first.shared_seed, first.private_seed, second.private_seed}) == 4


@pytest.mark.parametrize(("knows", "error"), [("means", 0), ("means", 0.05), ("count", 0), ("nothing", 0)])
def test_what_a_team_knows(knows, error):
    game = make_game(arms=(20, 20), latent=True, states=9, clusters=4)
    first, second = brief(game, Information("A", Tails(1, 1, 1), {"error": error} if error else knows), "7", 0)
    assert first.clusters == (None if knows == "nothing" else 4)
    if knows == "means":
        assert np.array_equal(first.cluster_means, second.cluster_means)
        assert (first.cluster_means - game.draw_means("7", 0)).std() == pytest.approx(error, rel=0.1)
    else:
        assert first.cluster_means is None
