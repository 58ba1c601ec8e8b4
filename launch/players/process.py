"""A freshly started player process, and the link to it."""

import os
import pickle
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import zmq

from unspoken.agents.runtime.setup import Confinement, Inspection, Setup
from unspoken.launch.options import Options
from unspoken.launch.players.access import readable
from unspoken.launch.players.interpreters import interpreter
from unspoken.launch.players.log import BoundedLog
from unspoken.launch.players.roster import Member
from unspoken.launch.usercode.installed import import_path
from unspoken.protocol.link import LinkError, pair_socket

_TICK = 0.1  # seconds between checks that the player is alive


class StoppedError(Exception):
    """The run is over, and its unfinished groups are dropped."""


def check_stop(stop: threading.Event | None) -> None:
    if stop and stop.is_set():
        raise StoppedError


def kill_group(leader: "subprocess.Popen[bytes]") -> None:
    """End a process that leads a process group, and whatever it has started."""
    with suppress(OSError):
        os.killpg(leader.pid, signal.SIGKILL) if hasattr(os, "killpg") else leader.kill()


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    with suppress(ValueError):
        return f"was killed by {signal.Signals(-status).name}"
    return f"was killed by signal {-status}"


class PlayerProcess:
    """A `Link`. Leaving its block ends the process; `log` then holds what that printed.

    A supervisor that is not the main thread hears of Ctrl-C through `stop`, and its player does not hear of it at all.
    """

    def __init__(
        self,
        member: Member,
        files: Collection[str],
        hidden: Collection[Path],
        options: Options,
        *,
        inspect: Inspection | None = None,
        replaying: bool = False,
        pause_at: int | None = None,
        watch_sharing: bool = True,
        while_waiting: Callable[[], None] = lambda: None,
        stop: threading.Event | None = None,
    ) -> None:
        assert member.code is not None
        self.log, self._while_waiting, self._stop = b"", while_waiting, stop
        self._grace = 0.0 if options.sandbox else 30.0
        self._deadline = options.deadline if pause_at is None else float("inf")
        with ExitStack() as stack:
            self._socket = stack.enter_context(pair_socket(zmq.Context.instance()))
            self._socket.rcvtimeo = self._socket.sndtimeo = int(_TICK * 1000)
            self._rendezvous = stack.enter_context(ExitStack())
            address, keys = self._bind()
            path = import_path()
            again = bool(inspect) or (replaying and pause_at is None)
            self._process = interpreter(path, pause_at is None, own_group=bool(stop) or again, again=again)
            self._log = BoundedLog(self._process.stdout) if self._process.stdout else None
            stack.push(self._end)
            confinement = None
            if options.sandbox:
                allowed, listable = readable(tuple(path), frozenset(hidden), not member.code.is_built_in)
                confinement = Confinement([*allowed, *files], listable, options.memory)
            setup = Setup(
                address, keys, member.code, member.params, member.folder, confinement, inspect, pause_at, watch_sharing
            )
            self.type(pickle.dumps(setup))
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._resources.__exit__(*error)

    def type(self, data: bytes) -> None:
        """Write to the player's standard input."""
        assert self._process.stdin
        with suppress(OSError, ValueError):  # a dead player is reported by its link
            self._process.stdin.write(data)
            self._process.stdin.flush()

    def end_input(self) -> None:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def send(self, data: bytes) -> None:
        waited = 0.0
        while True:
            try:
                self._socket.send(data)
                return
            except zmq.Again:
                waited = self._check(waited)

    def receive(self) -> bytes:
        waited = 0.0
        while True:
            try:
                return self._socket.recv()
            except zmq.Again:
                waited = self._check(waited)

    def connected(self) -> None:
        """Remove the socket's file, once the player has answered."""
        self._rendezvous.close()

    def _bind(self) -> tuple[str, tuple[bytes, bytes, bytes] | None]:
        if zmq.has("ipc"):
            file = os.path.join(self._rendezvous.enter_context(tempfile.TemporaryDirectory(prefix="unspoken-")), "link")
            if len(os.fsencode(file)) < zmq.IPC_PATH_MAX_LEN:
                self._socket.bind(f"ipc://{file}")
                return f"ipc://{file}", None
        # Any local user can reach a TCP port, but only this player learns the key that the handshake needs.
        server_key, self._socket.curve_secretkey = zmq.curve_keypair()
        self._socket.curve_server = True
        self._socket.bind("tcp://127.0.0.1:*")
        return self._socket.getsockopt_string(zmq.LAST_ENDPOINT), (server_key, *zmq.curve_keypair())

    def _check(self, waited: float) -> float:
        # Ticks are counted, and the clock is not read, so that a laptop's sleep is no player's fault.
        self._while_waiting()
        check_stop(self._stop)
        status = self._process.poll()
        if status is not None and not self._socket.poll(int(_TICK * 1000)):
            printed = self._log.read()[-1500:].decode(errors="replace").strip() if self._log else ""
            raise LinkError(describe_exit(status) + (f", after printing:\n{printed}" if printed else ""))
        if waited >= self._deadline:
            raise LinkError(f"did not answer within {self._deadline:g} seconds (--deadline allows more)")
        return waited + _TICK

    def end(self, gracefully: bool) -> None:
        self._grace *= gracefully
        self._resources.close()

    def _end(self, error: object, *_: object) -> None:
        # Outside the sandbox a profiler may be writing its report as the player exits.
        for _tick in range(0 if error else int(self._grace / _TICK)):
            with suppress(subprocess.TimeoutExpired):
                if (self._stop and self._stop.is_set()) or self._process.wait(_TICK) is not None:
                    break
        if self._stop:
            kill_group(self._process)
        self._process.kill()
        self._process.wait()
        self.end_input()
        self.log = self._log.read() if self._log else b""
