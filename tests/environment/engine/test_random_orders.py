"""The compiled rules play random orders as a naive simulator does, and no reply makes them leave their tables."""

import functools
from collections import Counter

import numba
import numpy as np
import pytest

from tests.environment.engine.naive import NaiveCollisions, NaiveTable, random_game, random_orders
from tests.environment.games import drive, reply
from unspoken.environment.engine import place_orders, play_rounds, rules
from unspoken.environment.engine.compile_rules import register_rules
from unspoken.environment.match import Match
from unspoken.protocol.messages import ProtocolError
from unspoken.protocol.orders import FOREVER, HEAD
from unspoken.protocol.problems import COLLISION_PROBLEMS, PROBLEMS

AWKWARD_INTEGERS = [-(2**63), -(2**32), -1, 0, 1, 2, 3, 8, 9, 26, 27, FOREVER, 2**31, 2**32, 2**32 + 1, 2**63 - 1]
AWKWARD_NUMBERS = [np.nan, np.inf, -np.inf, -1, 0, 2, 1e308, -1e308, 5e-324]


def reports_in(wake):
    signals = dict(np.frombuffer(wake.differences, "<i4").reshape(-1, 2))
    draws = dict(zip(signals, np.frombuffer(wake.draws), strict=False))
    visits = enumerate(zip(np.frombuffer(wake.keys, "<i4"), np.frombuffer(wake.rewards), strict=True))
    return [(key, reward, signals.get(place), draws.get(place)) for place, (key, reward) in visits]


def call_in(wake):
    cells, visits = (np.frombuffer(field, "<i8").tolist() for field in (wake.cells, wake.visits))
    return wake.round, np.frombuffer(wake.states, "<i4").tolist(), dict(zip(cells, visits, strict=True))


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("seed", range(10))
def test_they_agree_with_a_naive_simulator(problem, seed):
    rng = np.random.default_rng([seed, *problem.encode()])
    game, trials, blocks = random_game(rng, 120, problem), int(rng.integers(1, 4)), []
    match = Match(game, problem, str(seed), range(trials), on_block=blocks.append)
    given = [[] for _ in game.arms]

    def answer(player, wake):
        given[player].append(random_orders(rng, game, wake))
        return given[player][-1]

    wakes = drive(match, [functools.partial(answer, player) for player in range(game.players)])
    naive, outcome = (
        (NaiveCollisions if problem in COLLISION_PROBLEMS else NaiveTable)(game, problem, str(seed), trials),
        match.outcome(),
    )
    naive.play(list(map(iter, given)))
    assert [[call_in(wake) for wake in own if wake.states] for own in wakes] == naive.calls
    assert [[report for wake in own for report in reports_in(wake)] for own in wakes] == naive.reports
    assert blocks[0].actions.tolist() == naive.actions
    assert outcome.regret[:, -1].tolist() == pytest.approx(naive.regret, abs=1e-10)
    assert outcome.disagreements[:, -1].tolist() == list(map(len, naive.disagreements))
    assert outcome.first_disagreement == [min(rounds, default=None) for rounds in naive.disagreements]


def corrupted(rng, legal):
    """A few numbers are replaced, and now and then a length or the count of steps."""
    orders, corridors = np.frombuffer(legal.orders, "<i8").copy(), np.frombuffer(legal.corridors).copy()
    for values, awkward in ((orders, AWKWARD_INTEGERS), (corridors, AWKWARD_NUMBERS)):
        if len(values):
            places = rng.integers(len(values), size=rng.integers(3))
            values[places] = rng.choice(awkward, len(places))
    changed = legal._replace(orders=orders.tobytes(), corridors=corridors.tobytes())
    row = 8 * (HEAD + 2 * legal.steps)
    changes = {"steps": int(rng.integers(-1, 12))}, {"orders": rng.bytes(row)}, {"orders": changed.orders[row:]}
    return changed._replace(**rng.choice(changes)) if rng.random() < 0.2 else changed


def play_corrupted(seed):
    """How a match ends in which some replies are corrupt."""
    rng = np.random.default_rng(seed)
    game = random_game(rng, 40, problem := rng.choice(list(PROBLEMS)))
    match = Match(game, problem, "seed", range(rng.integers(1, 4)), watched=bool(seed % 2))
    try:
        while not match.finished:
            for player, wake in match.advance():
                if wake.states:
                    legal = reply(random_orders(rng, game, wake))
                    match.accept(player, wake, corrupted(rng, legal) if rng.random() < 0.3 else legal)
    except ProtocolError as error:
        return str(error).partition(" (cell")[0]
    return "played"


def test_no_reply_takes_them_out_of_bounds(monkeypatch):
    register_rules(boundscheck=True, error_model="numpy")
    play, place = map(numba.njit(boundscheck=True, error_model="numpy"), (play_rounds.play, place_orders.place))

    class CheckedRules:
        def __init__(self, world, book):
            self.tables, self.play = (world, book), functools.partial(play, world, book)

        def place(self, slot, count, steps, fields, orders, corridors):
            rows = np.frombuffer(orders, "<i8").reshape(count, HEAD + 2 * steps)
            return place(*self.tables, slot, rows, np.frombuffer(corridors).reshape(count, steps, fields))

    shipped = [play_corrupted(seed) for seed in range(100)]
    monkeypatch.setattr(rules, "BoundRules", CheckedRules)
    endings = [play_corrupted(seed) for seed in range(600)]
    assert endings[:100] == shipped
    assert Counter(endings).keys() >= {*place_orders.FAULTS.values(), "played"}

    monkeypatch.setattr(rules, "_widened", lambda table, steps: table)  # so the checks are really on
    with pytest.raises(IndexError):
        list(map(play_corrupted, range(10)))
