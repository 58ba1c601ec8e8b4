"""What the product is timed against. Usage: python -m tests.benchmarks.baselines NAME TRIALS ROUNDS

Each prints trial-rounds a second for three players, counting its loop alone: not its start-up, nor any compiling.
"""

import math
import subprocess
import sys
import tempfile
import time

import numpy as np

STATES, CLUSTERS, JOINT_ARMS, NOISE = 50, 4, 27, 0.2
WIDTH = 4 * math.log(10**6)
ASSIGNMENT = np.minimum(np.arange(STATES) // (STATES // CLUSTERS), CLUSTERS - 1)


def _probes(rng, trials):
    """Each cluster's mean and gap on each cluster's best arm, and the first cluster that has the same best arm."""
    means = rng.random((trials, CLUSTERS, JOINT_ARMS))
    best = means.argmax(2)
    probed = np.take_along_axis(means, best[:, None, :].repeat(CLUSTERS, 1), 2)
    return probed, means.max(2)[:, :, None] - probed, (best[:, :, None] == best[:, None, :]).argmax(2)


def numpy_loop(trials, rounds):
    """Multiple-K-Intervals-A on Figure 1: one process, one table for all players, numpy over trials."""
    rng, rows = np.random.default_rng(0), np.arange(trials)
    probed, gaps, slot = _probes(rng, trials)
    count, total = np.zeros((2, trials * STATES, CLUSTERS))
    counts, totals, tables = count.ravel(), total.ravel(), probed.reshape(-1, CLUSTERS)
    alive, turn, regret = np.full(trials * STATES, 15), np.full(trials * STATES, 3), np.zeros(trials)
    several = np.array([bits.bit_count() > 1 for bits in range(16)])
    after = np.array(
        [[next((c % 4 for c in range(p + 1, p + 5) if bits >> c % 4 & 1), 0) for p in range(4)] for bits in range(16)]
    )
    start = time.perf_counter()
    for _ in range(rounds):
        state = rng.integers(STATES, size=trials)
        row = rows * STATES + state
        bits, pulls, sums = alive[row], count.take(row, 0), total.take(row, 0)
        tested, radius = after[bits, turn[row]], np.sqrt(WIDTH * pulls)
        while (
            fails := (np.abs(sums - pulls * tables.take(rows * 4 + tested, 0)) > radius).any(1) & several[bits]
        ).any():
            bits = np.where(fails, bits & ~(1 << tested), bits)
            tested = np.where(fails, after[bits, tested], tested)
        alive[row], turn[row] = bits, tested
        arm, truth = slot[rows, tested], ASSIGNMENT[state]
        counts[row * 4 + arm] += 1
        totals[row * 4 + arm] += probed[rows, truth, arm] + NOISE * rng.standard_normal(trials)
        regret += gaps[rows, truth, arm]
    return time.perf_counter() - start


def _index_script(trials, rounds, choose):
    """A researcher's own script for one rule: one table for all players, and numpy over trials."""
    rng = np.random.default_rng(0)
    means, firsts = rng.random(trials * JOINT_ARMS), np.arange(trials) * JOINT_ARMS
    gaps = (means.reshape(trials, -1).max(axis=1, keepdims=True) - means.reshape(trials, -1)).ravel()
    counts, totals, regret = np.ones(len(means)), means + NOISE * rng.standard_normal(len(means)), np.zeros(trials)
    start = time.perf_counter()
    for visits in range(JOINT_ARMS, JOINT_ARMS + rounds):
        keys = firsts + choose(totals / counts, counts, visits, rng).reshape(trials, -1).argmax(axis=1)
        counts[keys] += 1
        totals[keys] += means[keys] + NOISE * rng.standard_normal(trials)
        regret += gaps[keys]
    return time.perf_counter() - start


def ucb_script(trials, rounds):
    return _index_script(
        trials, rounds, lambda means, counts, visits, rng: means + NOISE * np.sqrt(2 * math.log(visits + 1) / counts)
    )


def thompson_script(trials, rounds):
    return _index_script(
        trials, rounds, lambda means, counts, _, rng: means + NOISE * rng.standard_normal(len(means)) / np.sqrt(counts)
    )


def limit(trials, rounds):
    """The same as one compiled loop, with no isolation."""
    import numba

    @numba.njit
    def play(rng, rounds, probed, gaps, slot):
        count, total = np.zeros((STATES, CLUSTERS)), np.zeros((STATES, CLUSTERS))
        alive, left, turn, regret = (
            np.ones((STATES, CLUSTERS), np.bool_),
            np.full(STATES, CLUSTERS),
            np.full(STATES, 3),
            0.0,
        )
        for _ in range(rounds):
            state = int(rng.random() * STATES)
            tested = turn[state]
            while True:
                tested = (tested + 1) % CLUSTERS
                if not alive[state, tested]:
                    continue
                fails = False
                for arm in range(CLUSTERS if left[state] > 1 else 0):
                    fails |= (total[state, arm] - count[state, arm] * probed[tested, arm]) ** 2 > WIDTH * count[
                        state, arm
                    ]
                if not fails:
                    break
                alive[state, tested], left[state] = False, left[state] - 1
            turn[state], arm, truth = tested, slot[tested], ASSIGNMENT[state]
            count[state, arm] += 1
            total[state, arm] += probed[truth, arm] + NOISE * rng.standard_normal()
            regret += gaps[truth, arm]
        return regret

    rng = np.random.default_rng(0)
    worlds = list(zip(*_probes(rng, trials), strict=True))
    play(rng, 1, *worlds[0])
    start = time.perf_counter()
    for world in worlds:
        play(rng, rounds, *world)
    return time.perf_counter() - start


def wire_floor(trials, rounds):
    """Three processes that only answer: one ZeroMQ exchange a round for all trials, and no work."""
    import msgpack
    import zmq

    with tempfile.TemporaryDirectory() as folder, zmq.Context() as context:
        sockets = [context.socket(zmq.PAIR) for _ in range(3)]
        for index, socket in enumerate(sockets):
            socket.bind(f"ipc://{folder}/{index}")
        players = [
            subprocess.Popen([sys.executable, __file__, "echo", f"ipc://{folder}/{index}", str(trials)])
            for index in range(3)
        ]
        rewards = np.zeros(trials)
        for now in range(rounds):
            for socket in sockets:
                msgpack.unpackb(socket.recv())
            if now == 0:
                start = time.perf_counter()
            for socket in sockets:
                socket.send(msgpack.packb((now < rounds - 1, rewards.tobytes())))
        seconds = time.perf_counter() - start
        for player, socket in zip(players, sockets, strict=True):
            player.wait()
            socket.close()
    return seconds


def _echo(address, trials):
    import msgpack
    import zmq

    socket, going = zmq.Context().socket(zmq.PAIR), True
    socket.connect(address)
    while going:
        socket.send(msgpack.packb((0, bytes(trials))))
        going, _ = msgpack.unpackb(socket.recv())


def pettingzoo_loop(trials, rounds):
    """A minimal ParallelEnv for problem A, and three UCB players with their own tables, in one process."""
    from pettingzoo import ParallelEnv

    class Bandit(ParallelEnv):
        possible_agents = ("0", "1", "2")

        def reset(self, seed=None, options=None):
            self.rng, self.agents = np.random.default_rng(seed), list(self.possible_agents)
            self.means = self.rng.random((3, 3, 3))
            return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

        def step(self, actions):
            reward = self.means[tuple(actions.values())] + NOISE * self.rng.standard_normal()
            return (
                *(dict.fromkeys(self.agents, value) for value in (0, reward, False, False)),
                {agent: {} for agent in self.agents},
            )

    env, start = Bandit(), time.perf_counter()
    for trial in range(trials):
        env.reset(trial)
        tables = [([0] * JOINT_ARMS, [0.0] * JOINT_ARMS, np.full(JOINT_ARMS, np.inf)) for _ in env.agents]
        for _ in range(rounds):
            choices = [int(upper.argmax()) for _, _, upper in tables]
            rewards = env.step(
                {agent: arm // stride % 3 for agent, arm, stride in zip(env.agents, choices, (9, 3, 1), strict=True)}
            )[1]
            for (pulls, totals, upper), arm, reward in zip(tables, choices, rewards.values(), strict=True):
                pulls[arm], totals[arm] = pulls[arm] + 1, totals[arm] + reward
                upper[arm] = totals[arm] / pulls[arm] + NOISE * math.sqrt(WIDTH / pulls[arm])
    return time.perf_counter() - start


def async_vector_env(trials, rounds):
    """Gymnasium's AsyncVectorEnv with three workers that do nothing. A step stands for one round of all trials."""
    import gymnasium

    class Idle(gymnasium.Env):
        observation_space = action_space = gymnasium.spaces.Box(0, 1, (trials,))

        def reset(self, seed=None, options=None):
            return np.zeros(trials, np.float32), {}

        def step(self, action):
            return action, 0.0, False, False, {}

    env, actions = gymnasium.vector.AsyncVectorEnv([Idle] * 3), np.zeros((3, trials), np.float32)
    env.reset()
    start = time.perf_counter()
    for _ in range(rounds):
        env.step(actions)
    seconds = time.perf_counter() - start
    env.close()
    return seconds


if __name__ == "__main__":
    name, first, second = sys.argv[1:]
    if name == "echo":
        _echo(first, int(second))
    else:
        print(int(first) * int(second) / globals()[name](int(first), int(second)))
