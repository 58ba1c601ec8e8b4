"""In a collision game a player's messages depend neither on what its sensing hides, nor on who else is there."""

import zlib

import numpy as np
import pytest

from tests.environment.engine.naive import random_orders
from tests.environment.games import collision_game, drive
from unspoken.environment.match import Match
from unspoken.environment.server import starts
from unspoken.environment.world.information import Information
from unspoken.environment.world.noise import Bernoulli, Normal, Tails
from unspoken.protocol import problems
from unspoken.protocol.briefing import unpack_briefings
from unspoken.protocol.messages import encode
from unspoken.protocol.orders import Orders

SENSING, ROUNDS = list(problems.COLLISION_PROBLEMS), 200
# The subject uses the first three arms. Arm 0 never pays, so on it only a collision's flag could show.
MEANS, OWN_ARMS = np.array([[0.0, 0.5, 0.8, 0.4, 0.6, 0.3]]), 3


def subject(game, seed):
    """Its orders are a chaotic function of all that it has received, so that any difference grows."""
    history = seed

    def answer(wake):
        nonlocal history
        history = zlib.crc32(encode(wake), history)
        orders = random_orders(np.random.default_rng(history), game, wake)
        return orders._replace(joint_arms=orders.joint_arms % OWN_ARMS)

    return answer


def other(arms, rng):
    """It plays these arms, under orders of random lengths and modes."""

    def answer(wake):
        ahead = np.resize(arms[wake.round :], (2, 20))[:1].repeat(2, axis=0)
        return Orders(np.arange(2), ahead, visits=int(rng.integers(1, 20)), mode=int(rng.integers(2)))

    return answer


def received(problem, seed, crowd, place, law, unseen_changes):
    """The subject's wakes, as player `place` among a `crowd` of others who between them visit the same own arms."""
    visited, rng = np.random.default_rng(seed).integers(6, size=ROUNDS), np.random.default_rng([seed, crowd])
    if unseen_changes:
        visited = np.where(np.isin(visited, [1, 2]), visited, rng.choice([0, 4], ROUNDS))
    means = MEANS.copy()
    means[0, OWN_ARMS:] = rng.random(3)
    elsewhere = rng.integers(OWN_ARMS, 6, (crowd, ROUNDS))
    visitors = (np.arange(crowd)[:, None] == rng.integers(crowd, size=ROUNDS)) | (rng.random((crowd, ROUNDS)) < 0.3)
    game = collision_game(ROUNDS, crowd + 1, 6, means, law=law, shuffle=False)
    players = [other(arms, rng) for arms in np.where(visitors & (visited < OWN_ARMS), visited, elsewhere)]
    players.insert(place, subject(game, seed))
    return drive(Match(game, problem, str(seed), [0, 1]), players)[place]


def is_blind(problem, seed, law, unseen_changes=False):
    one, another = (received(problem, seed, *seating, law, unseen_changes) for seating in ((1, 0), (4, 3)))
    return one == another


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("problem", SENSING)
def test_wakes_tell_neither_a_players_number_nor_how_many_collide(problem, seed):
    assert is_blind(problem, seed, [Bernoulli(), Normal()][seed % 2])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("problem", SENSING)
def test_a_collision_on_a_draw_of_0_shows_only_where_all_are_sensed(problem, seed):
    assert is_blind(problem, seed, Bernoulli(), unseen_changes=True) == (problem in ("statistic-sensing", "no-sensing"))


@pytest.mark.parametrize("problem", SENSING)
def test_a_lost_draw_shows_only_where_draws_do(problem):
    def wakes(mean):
        players = [lambda wake: Orders(np.array([0]), np.array([0]))] * 2
        return drive(Match(collision_game(means=np.full((1, 3), mean)), problem, "seed", [0]), players)

    assert (wakes(0.2) == wakes(0.9)) == (problem in ("collision-sensing", "no-sensing"))


@pytest.mark.parametrize(
    ("knows", "players", "ranks"), [("nothing", None, [None] * 3), ("players", 3, [None] * 3), ("rank", 3, [0, 1, 2])]
)
def test_what_a_briefing_tells(knows, players, ranks):
    information = Information("full-sensing", Tails(1, 1, 1), knows)
    few, many = (starts(collision_game(players=count, arms=5), information, "7", [0, 1]) for count in (3, 5))
    briefings = [unpack_briefings(start)[0] for start in few]
    assert [(one.player, one.arms, one.players, one.rank) for one in briefings] == [
        (0, (5,), players, rank) for rank in ranks
    ]
    assert [one.shared_seed is None for one in briefings] == [knows != "rank"] * 3
    assert len({one.private_seed for one in briefings}) == 3
    alike = len({start._replace(private_seeds=b"") for start in (*few, *many)})
    assert alike == {"nothing": 1, "players": 2, "rank": 8}[knows]


def test_the_size_of_a_group_does_not_tell_how_many_players_there_are():
    assert (
        len({collision_game(players=count, arms=50, per_player=True).block_bytes("no-sensing") for count in (2, 50)})
        == 1
    )
