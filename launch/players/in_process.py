"""A player inside this process, for a debugger. It is not isolated at all."""

import os
import random
from collections import deque
from contextlib import chdir, nullcontext
from typing import Any, Self

import numpy as np

from unspoken.agents.runtime.player import Player
from unspoken.launch.players.roster import Member
from unspoken.protocol.briefing import unpack_briefings
from unspoken.protocol.messages import VERSION, Ready, Start, Wake, decode, encode, expect

_Generators = tuple[Any, Any]


def _swap_generators(states: _Generators | None) -> _Generators:
    current: _Generators = random.getstate(), np.random.get_state(legacy=False)
    if "key" in (inner := current[1]["state"]):
        inner["key"] = inner["key"].tolist()  # numpy reads a list back five times faster
    if states:
        random.setstate(states[0])
        np.random.set_state(states[1])
    return current


class InProcessPlayer:
    """A `Link` that carries the same messages as a real one."""

    log = b""

    def __init__(self, member: Member) -> None:
        self._member, self._replies = member, deque[bytes]()
        self._player: Player | None = None
        self._generators: _Generators | None = None

    def send(self, data: bytes) -> None:
        message = decode(data)
        if self._player is None:
            assert self._member.code is not None
            briefings = unpack_briefings(expect(message, Start))
            self._player = Player(briefings, self._member.code, self._member.params)
            self._replies.append(encode(Ready(VERSION, "")))
        elif self._member.code and self._member.code.is_built_in:
            self._replies.append(self._player.answer(expect(message, Wake)))
        else:
            # Each player keeps its own global generators and folder, as it would in a process of its own.
            outside, folder = _swap_generators(self._generators), self._member.folder
            with chdir(folder) if folder and os.path.isdir(folder) else nullcontext():
                self._replies.append(self._player.answer(expect(message, Wake)))
            self._generators = _swap_generators(outside)

    def receive(self) -> bytes:
        return self._replies.popleft()

    def connected(self) -> None:
        """There is no socket."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._player:
            self._player.close()
