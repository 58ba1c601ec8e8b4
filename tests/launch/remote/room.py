"""A served run with its seats as real processes, and a faulty relay between them on loopback."""

import contextlib
import json
import random
import socket
import subprocess
import threading
import time

from tests.support import COMMAND, wait_for, write


class Table(contextlib.ExitStack):
    """Every process that it starts is ended when it closes."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self._started = folder, 0

    def start(self, *arguments, prefix=(), program=COMMAND):
        self._started += 1
        log = self.folder / f"process-{self._started}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*prefix, *program, *map(str, arguments)], cwd=self.folder, stdout=output, stderr=output
            )
        process.output = log.read_text
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def serve(self, settings, *arguments, out="out", prefix=()):
        write(self.folder / "game.toml", settings)
        return self.ready(self.start("serve", "game.toml", "--out", out, "--no-report", *arguments, prefix=prefix))

    def ready(self, server):
        wait_for(lambda: "unspoken play" in server.output() or server.poll() is not None)
        assert server.poll() is None, server.output()
        return server

    def play(self, player, *arguments, prefix=(), **changes):
        """With `changes`, from an altered copy of the seat file."""
        path = self.folder / "seats" / f"player-{player}.seat"
        if changes:
            path = write(self.folder / f"altered-{self._started}.seat", json.dumps(self.seat(player) | changes))
        return self.start("play", path, *arguments, prefix=prefix)

    def seat(self, player):
        return json.loads((self.folder / "seats" / f"player-{player}.seat").read_text())


def succeed(*processes, seconds=100):
    assert [process.wait(seconds) for process in processes] == [0] * len(processes), [one.output() for one in processes]


class Relay(contextlib.ExitStack):
    """Forwards TCP to a port on loopback. Each chunk is delayed, and with some chance dropped or repeated."""

    def __init__(self, address, delay=0.0, fault_chance=0.0, seed=0):
        super().__init__()
        self._port, self._delay, self._chance = int(address.rpartition(":")[2]), delay, fault_chance
        self._rng, self.faults = random.Random(seed), 0
        listener = self._adopt(socket.create_server(("127.0.0.1", 0)))
        self.address = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def _adopt(self, connection):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.callback(_hang_up, connection)
        return connection

    def _accept(self, listener):
        with contextlib.suppress(OSError):
            while True:
                near, far = (
                    self._adopt(listener.accept()[0]),
                    self._adopt(socket.create_connection(("127.0.0.1", self._port))),
                )
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._forward, args=ends, daemon=True).start()

    def _forward(self, source, target):
        with contextlib.suppress(OSError):
            while chunk := source.recv(2**20):
                copies = self._rng.choice([0, 2]) if self._rng.random() < self._chance else 1
                self.faults += copies != 1
                time.sleep(self._delay)
                target.sendall(chunk * copies)
        _hang_up(target)


def _hang_up(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
