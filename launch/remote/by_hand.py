"""A person in a seat. They are asked as a plain `Agent` is, and so are told just what one would be."""

from collections.abc import Callable

from unspoken.agents import Agent, Briefing
from unspoken.agents.runtime.adapters.plain import PlainAdapter
from unspoken.protocol.briefing import unpack_briefings
from unspoken.protocol.messages import VERSION, ProtocolError, Ready, Reply, Start, Wake, decode, encode, expect

Person = Callable[[Briefing, Callable[[], None]], Agent]
"""Makes a trial's agent. That calls the second argument while it waits, and lets what it raises pass."""


class HandLink:
    """Answers a group's game messages, as a `PlayerProcess` does."""

    log = b""

    def __init__(self, person: Person, while_waiting: Callable[[], None]) -> None:
        self._person, self._while_waiting = person, while_waiting
        self._adapter: PlainAdapter | None = None
        self._message, self._rounds = b"", 0

    def send(self, data: bytes) -> None:
        self._message = data

    def receive(self) -> bytes:
        if self._adapter is None:
            briefing, *others = unpack_briefings(expect(decode(self._message), Start))
            if others:
                raise ProtocolError("it gave a person several trials at once")
            self._adapter = PlainAdapter([briefing], lambda _: self._person(briefing, self._while_waiting))
            self._rounds = briefing.rounds
            return encode(Ready(VERSION, "process"))
        wake = expect(decode(self._message), Wake)
        self._adapter.learn(wake)
        orders = self._adapter.order(wake) if wake.cells and wake.round < self._rounds else (1, b"", b"")
        return encode(Reply(*orders, "", b""))

    def connected(self) -> None:
        """There is no socket."""

    def end(self, gracefully: bool) -> None:
        """There is no process."""
