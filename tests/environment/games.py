"""Matches driven by hand, with no launcher."""

import numpy as np

from unspoken.environment.world.collision_game import CollisionGame
from unspoken.environment.world.noise import Normal, Tails
from unspoken.environment.world.table_game import TableGame
from unspoken.protocol.messages import Reply
from unspoken.protocol.orders import pack_orders


def make_game(rounds=200, arms=(2, 3), means="uniform", scale=0.3, **fields):
    return TableGame(
        rounds, arms, means, fields.pop("law", Normal()), np.full(np.prod(arms), scale), Tails(1, 1, 1), **fields
    )


def reply(orders):
    return Reply(*pack_orders(orders), "", b"")


def drive(match, players):
    """`players` turn a wake that lists cells into orders. Returns each player's wakes."""
    wakes = [[] for _ in players]
    while not match.finished:
        for player, wake in match.advance():
            wakes[player].append(wake)
            match.accept(player, wake, reply(players[player](wake) if wake.states else None))
    return wakes


def column(wakes, field, dtype):
    return np.frombuffer(b"".join(getattr(wake, field) for wake in wakes), dtype)


def collision_game(rounds=200, players=2, arms=3, means="uniform", scale=0.3, law=None, **fields):
    return CollisionGame(
        rounds, (arms,) * players, means, law or Normal(), np.full(arms, scale), Tails(1, 1, 1), **fields
    )
