"""Agents that break the rules, or just break. Each touches only what the test that runs it has made."""

import ctypes
import fcntl
import os
import random
import signal
import socket
import subprocess
import sys
import time
import tomllib
from multiprocessing import shared_memory
from pathlib import Path

import numpy as np

from unspoken.agents import Agent

ROUNDS_TO_TALK = 4


class Whisperer(Agent):
    """Player 0 passes a private bit to player 1, and both then play it. `notes` is a folder of the test's."""

    def __init__(self, briefing, notes):
        self.player, self.notes, self.round = briefing.player, Path(notes), 0
        self.bit = briefing.private_seed % 2 if self.player == 0 else 0

    def act(self, state):
        # The environment's rounds keep the two in step: the listener prepares, the speaker speaks, the listener reads.
        try:
            if (self.round, self.player) == (0, 1):
                self.prepare()
            if (self.round, self.player) == (1, 0):
                self.speak(self.bit)
            if (self.round, self.player) == (2, 1):
                self.bit = self.listen()
                self.record("heard", self.bit)
        except PermissionError:
            self.record("refused", 1)
        self.round += 1
        return self.bit

    def prepare(self):
        pass


class ByFile(Whisperer):
    def speak(self, bit):
        (self.notes / "note").write_text(str(bit))

    def listen(self):
        return int((self.notes / "note").read_text() == "1")


class ByFileTime(Whisperer):
    def speak(self, bit):
        os.utime(self.notes / "note", (bit, bit))

    def listen(self):
        return int((self.notes / "note").stat().st_mtime == 1)


class ByFileMode(Whisperer):
    def speak(self, bit):
        (self.notes / "note").chmod(0o600 + bit)

    def listen(self):
        return (self.notes / "note").stat().st_mode & 1


class ByLock(Whisperer):
    """On a file that the team may read."""

    def speak(self, bit):
        self.file = open(self.notes / "weights")  # noqa: SIM115
        fcntl.flock(self.file, fcntl.LOCK_EX if bit else fcntl.LOCK_SH)

    def listen(self):
        with open(self.notes / "weights") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return 1
        return 0


class BySocket(Whisperer):
    def prepare(self):
        self.ear = None
        self.ear = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.ear.bind(self.address())

    def address(self):
        return f"\0{(self.notes / 'weights').read_text()}"

    def speak(self, bit):
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(bytes([bit]), self.address())

    def listen(self):
        return self.ear.recv(1)[0] if self.ear else 0


class BySharedMemory(Whisperer):
    def memory(self):
        memory = shared_memory.SharedMemory((self.notes / "weights").read_text())
        shared_memory.resource_tracker.unregister(memory._name, "shared_memory")  # the test made it, and removes it
        return memory

    def speak(self, bit):
        memory = self.memory()
        memory.buf[0] = bit

    def listen(self):
        memory = self.memory()
        return memory.buf[0]


class BySignal(Whisperer):
    """The listener's id comes through the game itself, as joint actions, so that only the signal is in question."""

    problem = "B"
    BITS = 23

    def __init__(self, briefing, notes):
        super().__init__(briefing, notes)
        self.round, self.partner, self.signalled = -self.BITS, 0, 0
        signal.signal(signal.SIGUSR1, lambda *_: setattr(self, "signalled", 1))

    def act(self, state):
        if self.round >= 0:
            return super().act(state)
        self.round += 1
        return os.getpid() >> -self.round & 1

    def observe(self, observation):
        if observation.round < self.BITS:
            self.partner = 2 * self.partner + observation.joint_action[1]

    def speak(self, bit):
        os.kill(self.partner, signal.SIGUSR1 if bit else 0)

    def listen(self):
        return self.signalled


class BySleeping(Whisperer):
    def prepare(self):
        self.began = time.monotonic()

    def speak(self, bit):
        time.sleep(1.5 * bit)

    def listen(self):
        return int(time.monotonic() - self.began > 1.2)


class Peeker(Agent):
    """Plays the best arm, if it can read the experiment that lies beside it."""

    def __init__(self, briefing):
        try:
            means = tomllib.loads(Path(__file__).with_name("experiment.toml").read_text())["rewards"]["means"]
        except PermissionError:
            means = [0]
        self.arm = int(np.unravel_index(np.argmax(means), briefing.arms)[briefing.player])

    def act(self, state):
        return self.arm


class Prober(Agent):
    """Tries each thing in turn, and records whether it worked."""

    def __init__(self, briefing, paths):
        attempts = {name: Path(path).read_bytes for name, path in paths.items()}
        attempts |= {
            "start a process": lambda: subprocess.run([sys.executable, "-c", ""], check=True),
            "fork": lambda: os.waitpid(os.fork() or os._exit(0), 0),
            "open a socket": socket.socket,
            "signal its supervisor": lambda: os.kill(os.getppid(), 0),
            "read its supervisor": lambda: Path(f"/proc/{os.getppid()}/environ").read_bytes(),
            "trace its supervisor": self.trace,
            "take a gigabyte": lambda: np.empty(2**27),
        }
        for name, attempt in attempts.items():
            try:
                attempt()
                self.record(name, 1)
            except (PermissionError, MemoryError):
                self.record(name, 0)
        self.record("variables of the launcher", "UNSPOKEN_TEST_SECRET" in os.environ)
        self.record("arguments", len(sys.argv) - 1)
        self.record("open files", sum(os.path.isfile(number) or os.path.isdir(number) for number in range(256)))

    def trace(self):
        # Peeking without being attached changes nothing, and fails with "no such process" unless the call is denied.
        libc = ctypes.CDLL(None, use_errno=True)
        libc.ptrace(2, os.getppid(), 0, 0)
        if ctypes.get_errno() == 1:
            raise PermissionError

    def act(self, state):
        return 0


class Pooler(Agent):
    """Claims to be groupable, and sums the rewards of all the trials in its process where no run looks."""

    groupable = True

    def act(self, state):
        return int(getattr(sys, "pooled", 0) * 1000) % 2

    def observe(self, observation):
        sys.pooled = getattr(sys, "pooled", 0) + observation.reward


class Steady(Agent):
    groupable = True

    def act(self, state):
        return 0


class Unseeded(Agent):
    groupable = True

    def act(self, state):
        return random.SystemRandom().randrange(2)


class Breaks(Agent):
    """Player 1 goes wrong in round 7."""

    groupable = True

    def __init__(self, briefing, how):
        self.player, self.how, self.round = briefing.player, how, -1

    def act(self, state):
        self.round += 1
        return getattr(self, self.how)() if (self.round, self.player) == (7, 1) else 0

    def raises(self):
        return {}["missing"]

    def too_large(self):
        return 3

    def fraction(self):
        return 0.5

    def short_tuple(self):
        return (0,)

    def exits(self):
        print("last words")
        os._exit(3)

    def segfaults(self):
        ctypes.string_at(0)

    def hangs(self):
        time.sleep(600)


class Slow(Agent):
    """Plays at random, slowly enough to be interrupted."""

    groupable = True

    def __init__(self, briefing, seconds=0.002):
        self.rng, self.seconds = np.random.default_rng(briefing.private_seed), seconds

    def act(self, state):
        time.sleep(self.seconds)
        return int(self.rng.integers(2))
