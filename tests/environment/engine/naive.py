"""The protocol's rules, played round by round in plain Python, and random orders to try them on."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from tests.environment.games import collision_game, make_game
from unspoken.environment.world.nature import Chaser, Cyclic, Uniform
from unspoken.environment.world.noise import Bernoulli, Normal
from unspoken.environment.world.seeds import generator
from unspoken.protocol.orders import ALERT, FOREVER, OPEN, SILENT, STAMP, TIMED, Orders
from unspoken.protocol.problems import COLLISION_PROBLEMS, PROBLEMS


def random_game(rng, rounds, problem):
    law = rng.choice([Normal(), Bernoulli()])
    if problem in COLLISION_PROBLEMS:
        players = int(rng.integers(1, 4))
        return collision_game(rounds, players, players + int(rng.integers(3)), law=law, per_player=rng.random() < 0.5)
    return make_game(
        rounds,
        tuple(rng.integers(1, 4, rng.integers(1, 4)).tolist()),
        law=law,
        latent=True,
        states=int(rng.integers(1, 4)),
        clusters=2,
        assignment="random",
        nature=rng.choice([Uniform(), Cyclic(), Chaser()]),
    )


def random_orders(rng, game, wake):
    """Legal orders for the cells that the round needs, and for some others, lapsed or not."""
    states = np.frombuffer(wake.states, "<i4")
    everywhere, lapsed = np.arange(len(states) * game.states), np.frombuffer(wake.cells, "<i8")
    needed = np.isin(everywhere, lapsed) & (everywhere % game.states == states.repeat(game.states))
    cells = everywhere[needed | (rng.random(len(everywhere)) < np.where(np.isin(everywhere, lapsed), 0.7, 0.05))]
    count, steps, fields = len(cells), rng.integers(1, 5), rng.choice([0, 5, 10])

    def sometimes(chance, values, otherwise):
        return np.where(rng.random(np.shape(values)) < chance, values, otherwise)

    repeats = rng.integers(0, 4, (count, steps))
    repeats[:, 0] += 1
    lows = [-2, 0.1, 0.5, 0.4, 0.9, 0, 0, -1, -0.3, 0]
    highs = [0.2, 0.6, 3, 0.9, 2, 5, 2, 0.3, 1, 1]
    corridors = sometimes(0.6, rng.uniform(lows, highs, (count, steps, 10)), OPEN)
    return Orders(
        cells,
        rng.integers(game.joint_arms, size=(count, steps)),
        repeats,
        visits=sometimes(0.7, rng.integers(1, 25, count), FOREVER),
        until=sometimes(0.5, wake.round + rng.integers(1, 40, count), FOREVER),
        unknown=rng.integers(2 ** len(game.named_arms), size=count),
        mode=rng.integers(3, size=count) + TIMED * rng.integers(2, size=count),
        corridors=corridors[..., :fields] if fields else None,
    )


@dataclass
class Order:
    """`cycle` has a (joint arm, corridor) for each visit, and `sums` a count and a total for each joint arm."""

    cycle: list
    visits: int
    until: int
    unknown: int
    mode: int
    timed: bool
    played: int = 0
    lapsed_at: int | None = None
    sums: dict = field(default_factory=dict)

    @classmethod
    def read(cls, orders, row):
        cycle = []
        for step, repeats in enumerate(orders.repeats[row]):
            if not repeats:
                break
            corridor = [] if orders.corridors is None else orders.corridors[row, step].tolist()
            cycle += [(int(orders.joint_arms[row, step]), [*corridor, *OPEN[len(corridor) :]])] * repeats
        mode = orders.mode[row]
        return cls(cycle, orders.visits[row], orders.until[row], orders.unknown[row], mode % TIMED, mode >= TIMED)

    @property
    def intended(self):
        return self.cycle[self.played % len(self.cycle)][0]

    def leaves_corridor(self, reward):
        low, low_slope, high, high_slope, limit, _, _, low_curve, high_curve, power = self.cycle[
            self.played % len(self.cycle)
        ][1]
        first = next(corridor for joint_arm, corridor in self.cycle if joint_arm == self.intended)
        count, total = self.sums.get(self.intended, first[5:7])
        self.sums[self.intended] = k, total = count + 1, total + reward
        inside = (
            low + low_slope * (k - 1) + low_curve * k**power
            <= total
            <= high + high_slope * (k - 1) + high_curve * k**power
        )
        return not inside or abs(reward) > limit


class NaiveMatch:
    """`calls` are each player's (round, states, {cell: visits}), and `reports` its (key, reward, signal, draw)."""

    def __init__(self, game, problem, seed, trials):
        self.name = problem
        self.game, self.problem, self.trials = game, PROBLEMS[problem], range(trials)
        self.seed, self.means = seed, [game.draw_means(seed, trial) for trial in self.trials]
        self.states = [
            [0]
            if isinstance(game.nature, Chaser)
            else game.nature.draw(generator(seed, "nature", trial, 0), game.states, 0, game.rounds).tolist()
            for trial in self.trials
        ]
        self.visits = [0] * (trials * game.states)
        self.orders = [{} for _ in game.arms]
        self.untold = [set(range(len(self.visits))) for _ in game.arms]
        self.calls, self.reports = ([[] for _ in game.arms] for _ in range(2))
        self.actions, self.disagreements = ([[] for _ in self.trials] for _ in range(2))
        self.regret = [0.0] * trials

    def play(self, replies):
        """`replies` has an iterator of orders for each player."""
        for round in range(self.game.rounds):
            states = [self.states[trial][round] for trial in self.trials]
            for player, orders in enumerate(self.orders):
                for cell, order in orders.items():
                    if order.until <= round:
                        self._lapse(player, cell, round)
                self._call(player, round, states, replies[player])
            for trial, state in enumerate(states):
                self._visit(round, trial, state)

    def _lapse(self, player, cell, round):
        if self.orders[player][cell].lapsed_at is None:
            self.orders[player][cell].lapsed_at = round
            self.untold[player].add(cell)

    def _call(self, player, round, states, replies):
        orders = self.orders[player]
        lapsed = {cell for cell in range(len(self.visits)) if cell not in orders or orders[cell].lapsed_at is not None}
        if needed := lapsed & {trial * self.game.states + state for trial, state in enumerate(states)}:
            listed = {cell: self.visits[cell] for cell in needed | (lapsed & self.untold[player])}
            for cell in listed.keys() & orders.keys():
                listed[cell] += STAMP * orders[cell].lapsed_at * orders[cell].timed
            self.calls[player].append((round, states, listed))
            self.untold[player], reply = set(), next(replies)
            orders |= {int(cell): Order.read(reply, row) for row, cell in enumerate(reply.cells)}

    def _visit(self, round, trial, state):
        cell = trial * self.game.states + state
        orders = [orders[cell] for orders in self.orders]
        self.visits[cell] += 1
        for player, (order, (reward, signal, draw, alarm)) in enumerate(
            zip(orders, self.views(round, trial, state, orders), strict=True)
        ):
            lapses = order.played + 1 == order.visits
            if order.mode != SILENT:
                self.reports[player].append((cell * self.game.joint_arms + order.intended, reward, signal, draw))
                lapses |= order.leaves_corridor(reward) or (order.mode == ALERT and alarm)
            order.played += 1
            if lapses:
                self._lapse(player, cell, round + 1)

    def draw(self, trial, stream, place, mean):
        noise = self.game.law.draw(generator(self.seed, "noise", trial, stream, 0), place + 1)[place]
        return float(noise < mean) if isinstance(self.game.law, Bernoulli) else mean + self.game.scale[0] * noise


class NaiveTable(NaiveMatch):
    def views(self, round, trial, state, orders):
        """For each player: its reward, the signal and the lost draw that it is shown, and whether an alert is due."""
        game, shows = self.game, self.problem.shows_actions
        intentions = [np.unravel_index(order.intended, game.arms) for order in orders]
        arms = [intention[player] for player, intention in enumerate(intentions)]
        played, means = (
            int(np.ravel_multi_index(arms, game.arms)),
            self.means[trial][game.draw_assignment(self.seed, trial)[state]],
        )
        self.regret[trial] += means.max() - means[played]
        self.actions[trial].append([played])
        if isinstance(game.nature, Chaser):
            self.states[trial].append((state + int(means[played] == means.max())) % game.states)
        surprises = [
            any(intention[other] != arm for other, arm in enumerate(arms) if not order.unknown >> other & 1)
            for order, intention in zip(orders, intentions, strict=True)
        ]
        self.disagreements[trial] += [round] * any(surprises)
        for player, order in enumerate(orders):
            reward = self.draw(trial, 0 if self.problem.common_reward else player, round, means[played])
            yield reward, played if shows and played != order.intended else None, None, shows and surprises[player]


class NaiveCollisions(NaiveMatch):
    def views(self, round, trial, state, orders):
        game, arms = self.game, [order.intended for order in orders]
        means = np.broadcast_to(self.means[trial], (game.players, game.joint_arms))
        best = max(
            sum(means[each] for each in enumerate(chosen))
            for chosen in itertools.permutations(range(game.joint_arms), game.players)
        )
        self.regret[trial] += best - sum(means[player, arm] for player, arm in enumerate(arms) if arms.count(arm) == 1)
        self.actions[trial].append(arms)
        for player, arm in enumerate(arms):
            stream, place = (player, round) if game.per_player else (0, round * game.joint_arms + arm)
            draw, collided = self.draw(trial, stream, place, means[player, arm]), arms.count(arm) > 1
            seen = (
                collided
                and {"full": True, "collision": True, "statistic": draw != 0, "no": False}[self.name.split("-")[0]]
            )
            yield (
                0.0 if collided else draw,
                1 if seen else None,
                draw if seen and self.name != "collision-sensing" else None,
                seen,
            )
