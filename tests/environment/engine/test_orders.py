"""Each way in which a standing order lapses, and each way in which it can be illegal."""

import numpy as np
import pytest

from tests.environment.games import column, drive, make_game, reply
from unspoken.environment.match import Match
from unspoken.environment.world.nature import Cyclic
from unspoken.protocol.messages import ProtocolError
from unspoken.protocol.orders import ALERT, OBSERVE, SILENT, STAMP, TIMED, Orders, open_corridors

CELL = np.array([0])
# Without noise, the reward of joint arm a is a.
GAME = make_game(rounds=30, means=np.arange(6.0)[None], scale=0)


def asked_at(first, second=Orders(CELL, np.array([0]), unknown=1), problem="A"):  # noqa: B008
    """The rounds at which player 0 is asked for an order, if both players always give the same one."""
    wakes = drive(Match(GAME, problem, "seed", [0]), [lambda wake: first, lambda wake: second])
    return [wake.round for wake in wakes[0] if wake.cells]


def test_after_a_number_of_visits():
    assert asked_at(Orders(CELL, np.array([3]), visits=12)) == [0, 12, 24]


def test_at_a_given_round():
    players = [lambda wake: Orders(CELL, np.array([0]), until=2 * wake.round + 3)] * 2
    assert [wake.round for wake in drive(Match(GAME, "A", "seed", [0]), players)[0] if wake.cells] == [0, 3, 9, 21]


@pytest.mark.parametrize(
    ("corridor", "period"),
    [([-np.inf, 0, 10, 1, np.inf], 5), ([0, 4, np.inf, 0, np.inf], 5), ([-np.inf, 0, np.inf, 0, 2.9], 1)],
)
def test_on_leaving_a_corridor(corridor, period):
    assert asked_at(Orders(CELL, np.array([3]), corridors=np.array([corridor]))) == list(range(0, 30, period))


@pytest.mark.parametrize(
    ("corridor", "period"),
    [
        # From 3 rewards that sum to 20: 20 + 3j < 5k − 2√k first at j = 6, where k = 3 + j.
        ([5, 5, np.inf, 0, np.inf, 3, 20, -2, 0, 0.5], 6),
        # 3k > 12√k first at k = 17.
        ([-np.inf, 0, 0, 0, np.inf, 0, 0, 0, 12, 0.5], 17),
        # 3k > 30 − 6√k first at k = 6.
        ([-np.inf, 0, 30, 0, np.inf, 0, 0, 0, -6, 0.5], 6),
    ],
)
def test_on_leaving_a_curved_corridor(corridor, period):
    assert asked_at(Orders(CELL, np.array([3]), corridors=np.array([corridor]))) == list(range(0, 30, period))


def test_a_timed_order_is_told_when_it_lapsed_even_at_the_end():
    game = make_game(rounds=12, latent=True, states=3, nature=Cyclic())

    def player(wake):
        cells = np.frombuffer(wake.cells, "<i8")
        return Orders(cells, np.zeros_like(cells), visits=2, mode=SILENT + TIMED * (cells > 0))

    wakes = drive(Match(game, "A", "seed", [0]), [player] * 2)[0][1:]
    told = [(wake.round, [divmod(entry, STAMP) for entry in column([wake], "visits", "<i8")]) for wake in wakes]
    assert told == [(6, [(0, 2), (5, 2), (6, 2)]), (12, [(11, 4), (12, 4)])]


def test_steps_with_the_same_joint_arm_share_one_sum():
    corridors = open_corridors(1, 3)
    corridors[0, 2, 2] = 11  # passed by the fourth reward of 3, on the sixth visit
    assert asked_at(Orders(CELL, np.array([[3, 0, 3]]), corridors=corridors))[:2] == [0, 6]


@pytest.mark.parametrize(
    ("problem", "mode", "unknown", "expected"),
    [
        ("B", ALERT, 0, [0, 10, 20]),
        ("full", ALERT, 0, [0, 10, 20]),
        ("B", ALERT, 2, [0]),
        ("B", OBSERVE, 0, [0]),
        ("A", ALERT, 0, [0]),
        ("C", ALERT, 0, [0]),
    ],
)
def test_on_a_surprise_only_where_it_can_be_seen(problem, mode, unknown, expected):
    partner = Orders(CELL, np.array([[0, 1]]), np.array([[9, 1]]), unknown=1)
    assert asked_at(Orders(CELL, np.array([0]), unknown=unknown, mode=mode), partner, problem) == expected


def test_a_cycle_plays_only_its_owners_coordinate():
    first = Orders(CELL, np.array([[5, 2, 4]]), np.array([[2, 1, 0]]))
    match = Match(GAME, "B", "seed", [0])
    wakes = drive(match, [lambda wake: first, lambda wake: Orders(CELL, np.array([1]), unknown=1, mode=SILENT)])
    assert column(wakes[0], "rewards", "<f8").tolist() == [4, 4, 1] * 10
    assert column(wakes[0], "keys", "<i4").tolist() == [5, 5, 2] * 10
    assert not column(wakes[1], "rewards", "<f8").size
    outcome = match.outcome()
    assert (outcome.regret[0, -1], outcome.disagreements[0, -1], outcome.first_disagreement) == (60, 30, [0])


@pytest.mark.parametrize(
    ("orders", "complaint"),
    [
        (None, "was not given"),
        (Orders(np.array([1]), np.array([0])), "does not have"),
        (Orders(np.array([-1]), np.array([0])), "does not have"),
        (Orders(CELL, np.array([6])), "illegal joint arm"),
        (Orders(CELL, np.array([[0, -1]])), "illegal joint arm"),
        (Orders(CELL, np.array([0]), repeats=0), "no repeats"),
        (Orders(CELL, np.array([0]), visits=0), "before it could play"),
        (Orders(CELL, np.array([0]), until=0), "before it could play"),
        (Orders(CELL, np.array([0]), mode=3), "illegal mode"),
        (Orders(CELL, np.array([0]), unknown=4), "mask"),
        (Orders(CELL, np.array([0]), corridors=np.full((1, 5), np.nan)), "NaN"),
        (Orders(CELL, np.array([0]), corridors=np.zeros((1, 4))), "wrong length"),
    ],
)
def test_illegal_orders_are_protocol_errors(orders, complaint):
    match = Match(GAME, "A", "seed", [0])
    player, wake = match.advance()[0]
    with pytest.raises(ProtocolError, match=complaint):
        match.accept(player, wake, reply(orders))
