"""The best assignment of players to arms. It defines regret, and some players work it out from their estimates."""

import numpy as np

from unspoken.protocol.arrays import Floats, Ints


def best_matching(values: Floats) -> Ints:
    """Each player's arm, all distinct, with the largest total. `values` is (players, arms), with no more players.

    It is the Hungarian method: each player in turn joins by a cheapest path of exchanges.
    """
    players, arms = values.shape
    prices, owners, chosen = np.zeros(arms), np.full(arms, -1), np.full(players, -1)
    for joining in range(players):
        costs, takers, reached = prices - values[joining], np.full(arms, joining), np.zeros(arms, bool)
        while (owner := owners[arm := np.where(reached, np.inf, costs).argmin()]) >= 0:
            reached[arm] = True
            moving = prices - values[owner]
            through = costs[arm] + moving - moving[arm]
            cheaper = (through < costs) & ~reached
            costs[cheaper], takers[cheaper] = through[cheaper], owner
        prices[reached] += costs[arm] - costs[reached]
        while arm >= 0:
            owners[arm] = taker = takers[arm]
            chosen[taker], arm = arm, chosen[taker]
    return chosen
