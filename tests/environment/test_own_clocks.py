"""A team in step gives each trial its own clock. That changes no action, and shows no player anything more."""

import numpy as np
import pytest

from tests.environment.games import drive, make_game, reply
from tests.environment.test_blindness import ARMS, STATES, STEPS, random_terms, subject
from unspoken.environment.in_step import OutOfStepError
from unspoken.environment.match import Match
from unspoken.environment.server import PlayerError, Watcher, serve
from unspoken.environment.world.nature import Chaser, Uniform
from unspoken.protocol.messages import decode, encode
from unspoken.protocol.orders import FOREVER, Orders

TRIALS = range(4)


@pytest.fixture(autouse=True)
def small_wakes(monkeypatch):
    monkeypatch.setattr("unspoken.environment.match._REPORTS_PER_WAKE", 3)
    monkeypatch.setattr("unspoken.environment.match._REPORTS_PER_CHECK", 2)


def match_of(seed, in_step=True, relabelled=False):
    means, assignment = np.random.default_rng(seed).random((2, 12)), np.array([0, 1, 1])
    if relabelled:  # the same world, with its clusters named otherwise
        means, assignment = means[::-1], 1 - assignment
    latent = {"states": STATES, "clusters": 2, "assignment": assignment, "nature": [Uniform, Chaser][seed % 2]()}
    game = make_game(1500, ARMS, means, latent=True, **latent)
    return Match(game, ["A", "full"][seed // 2 % 2], str(seed), TRIALS, in_step=in_step)


def rounds_of(wake):
    return np.frombuffer(wake.clocks, "<i8") if wake.clocks else np.full(len(TRIALS), wake.round)


def by_cell(wake):
    """Each order follows from its cell and that one's visits, whichever wake lists it."""
    parts = []
    for cell, stamp in zip(*(np.frombuffer(field, "<i8").tolist() for field in (wake.cells, wake.visits)), strict=True):
        rng = np.random.default_rng([cell, stamp])
        arms, repeats = rng.integers([[[0]], [[1]]], [[[12]], [[4]]], (2, 1, STEPS))
        parts.append(random_terms(rng, wake, np.array([cell]), arms, repeats)._replace(until=[FOREVER]))
    return Orders(*map(np.concatenate, zip(*parts, strict=True)))


def chaotic(seed):
    """As the subject of the other tests, with deadlines that count from each trial's own clock."""
    answer = subject(seed)
    return lambda wake: (orders := answer(wake))._replace(
        until=orders.until + rounds_of(wake)[orders.cells // STATES] - wake.round
    )


@pytest.mark.parametrize("seed", range(4))
def test_no_message_depends_on_the_hidden_world_or_comes_ahead_of_its_round(seed):
    one, other = (drive(match_of(seed, relabelled=way), [chaotic(seed) for _ in ARMS]) for way in (False, True))
    assert one[0] == other[0] == one[1]
    assert any(np.ptp(rounds_of(wake)) > 3 for wake in one[0])
    told = np.zeros(len(TRIALS), int)
    for wake in one[0]:
        told += np.bincount(np.frombuffer(wake.keys, "<i4") // (12 * STATES), minlength=len(TRIALS))
        assert (told <= rounds_of(wake)).all()


@pytest.mark.parametrize("field", ["visits", "until", "mode", "joint_arms", "corridors"])
@pytest.mark.parametrize("seed", range(2))
def test_a_partner_who_orders_otherwise_ends_the_team_before_any_message_differs(seed, field):
    faithful = drive(match_of(seed), [chaotic(seed) for _ in ARMS])[0]
    match, players, received = match_of(seed), [chaotic(seed) for _ in ARMS], []

    def play():
        while not match.finished:
            for player, wake in match.advance():
                received.extend([wake] * (player == 0))
                orders = players[player](wake) if wake.states else None
                if orders and player == 2 and len(received) > 30:
                    value = getattr(orders, field)
                    orders = orders._replace(**{field: value * 1.01 if field == "corridors" else value ^ 1})
                match.accept(player, wake, reply(orders))

    with pytest.raises(OutOfStepError):
        play()
    assert len(received) > 30
    assert received == faithful[: len(received)]


class StrayingLink:
    """A player who follows `answer` until it has had `faithful_for` wakes."""

    def __init__(self, answer, faithful_for):
        self.wakes, self._answer, self._faithful_for = [], answer, faithful_for

    def send(self, data):
        self.wakes.append(decode(data))

    def receive(self):
        orders = self._answer(self.wakes[-1]) if self.wakes[-1].states else None
        if orders and len(self.wakes) > self._faithful_for:
            orders = orders._replace(visits=orders.visits + 1)
        return encode(reply(orders))


@pytest.mark.parametrize("straying", range(3))
def test_play_goes_on_by_the_first_reply_but_nobody_hears_of_it_before_all_agree(straying):
    faithful = drive(match_of(0), [chaotic(0) for _ in ARMS])[0]
    first_astray = next(number for number in range(30, 99) if faithful[number].states)
    links = [StrayingLink(chaotic(0), 30 if player == straying else FOREVER) for player in range(3)]
    with pytest.raises(PlayerError, match="it and player 0 chose differently in state") as raised:
        serve(match_of(0), links, Watcher())
    assert all(link.wakes == faithful[: first_astray + 1] for link in links)
    assert raised.value.round == rounds_of(faithful[first_astray])[raised.value.trial]


@pytest.mark.parametrize("seed", range(2))
def test_trials_come_out_as_on_a_common_clock(seed):
    own, common = matches = match_of(seed), match_of(seed, in_step=False)
    for match in matches:
        drive(match, [by_cell] * len(ARMS))
    assert own.outcome().digests == common.outcome().digests
    assert np.array_equal(own.outcome().regret, common.outcome().regret)
